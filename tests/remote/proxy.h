// A loopback proxy that loses what a test tells it to.

#ifndef ONCE_TESTS_REMOTE_PROXY_H_
#define ONCE_TESTS_REMOTE_PROXY_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace once {

class Proxy {
 public:
  enum class Fault : std::uint8_t {
    kNone,
    kLoseCommand,  // Hangs up, and the server never sees it.
    kLoseReply,    // Hangs up once the server has answered.
    kSwallow,      // Neither passes it on nor hangs up.
  };

  explicit Proxy(std::uint16_t server_port);
  ~Proxy();

  [[nodiscard]] std::string url(const std::string& scheme = "redis") const;

  // Strikes the next packet from a client that contains `text`, after calling `before`.
  void Strike(std::string text, Fault fault, std::function<void()> before = [] {});
  // How many packets from clients have contained the text of the last `Strike`.
  [[nodiscard]] int matches() const { return matches_; }
  // The packet that was struck last.
  [[nodiscard]] std::string struck();
  [[nodiscard]] int connections() const { return connections_; }

  // Closes every connection, as a restart or an idle timeout would.
  void HangUp();

  // While it is set, each connection is closed as soon as its client sends anything.
  void set_down(bool down) { down_ = down; }

 private:
  void Relay(int client, int server);
  Fault Judge(const std::string& packet);

  const int listener_;
  std::uint16_t port_ = 0;
  std::atomic<int> matches_ = 0;
  std::atomic<int> connections_ = 0;
  std::atomic<bool> down_ = false;

  std::mutex mutex_;
  std::string text_;
  std::string struck_;
  Fault fault_ = Fault::kNone;
  std::function<void()> before_;
  std::vector<int> sockets_;
  std::vector<std::jthread> relays_;
  std::jthread acceptor_;
};

}  // namespace once

#endif  // ONCE_TESTS_REMOTE_PROXY_H_
