// A blocking RESP connection to a server on loopback. Every failure throws.

#ifndef ONCE_BENCH_COMMON_RESP_LOAD_LINK_H_
#define ONCE_BENCH_COMMON_RESP_LOAD_LINK_H_

#include <openssl/types.h>

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace once::bench {

using Words = std::initializer_list<std::string_view>;

void AppendBulk(std::string& out, std::string_view bytes);
void AppendCommand(std::string& out, Words words);

class Link {
 public:
  // The server is the benchmark's own, so its certificate is not checked.
  Link(int port, bool tls);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  int fd() const { return fd_; }

  void Send(std::string_view bytes);
  // Waits for at least one byte. `buffer` must hold a TLS record, or epoll would miss the rest.
  std::string_view Receive(std::span<char> buffer);

  // For replies that are not known in advance. A view lasts until the next call.
  void Ask(Words words);
  size_t ReadCount(char type);
  std::string_view ReadBulk();

 private:
  std::string_view ReadLine();
  void ReadMore();

  const int fd_;
  std::unique_ptr<SSL, void (*)(SSL*)> tls_;
  std::string input_;
  size_t taken_ = 0;
};

}  // namespace once::bench

#endif  // ONCE_BENCH_COMMON_RESP_LOAD_LINK_H_
