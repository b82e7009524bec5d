// The peer of both sweeps: hiredis, with nothing around it.

#ifndef ONCE_BENCH_COMMON_RAW_REDIS_H_
#define ONCE_BENCH_COMMON_RAW_REDIS_H_

#include <hiredis.h>
#include <openssl/ssl.h>

#include <array>
#include <cstddef>
#include <memory>
#include <string_view>

#include "measure.h"
#include "remote/reply.h"

namespace once::bench {

// A connection to a port of 127.0.0.1 or a Unix socket, for one thread at a time. Any failure ends
// the program.
class RawRedis {
 public:
  explicit RawRedis(int port, bool tls = false) : context_(redisConnect("127.0.0.1", port)) {
    Expect(context_ != nullptr && context_->err == 0, "connecting");
    if (!tls) return;
    SSL_CTX* const settings = SSL_CTX_new(TLS_client_method());
    tls_.reset(SSL_new(settings));
    SSL_CTX_free(settings);
    Expect(SSL_set_fd(tls_.get(), context_->fd) == 1 && SSL_connect(tls_.get()) == 1, "TLS");
  }
  explicit RawRedis(const char* socket) : context_(redisConnectUnix(socket)) {
    Expect(context_ != nullptr && context_->err == 0, "connecting");
  }

  remote::Reply Call(const auto&... words) {
    std::array starts = {std::string_view(words).data()...};
    const std::array sizes = {std::string_view(words).size()...};
    remote::Reply reply(static_cast<redisReply*>(
        tls_ == nullptr
            ? redisCommandArgv(context_.get(), sizeof...(words), starts.data(), sizes.data())
            : CallOverTls(sizeof...(words), starts.data(), sizes.data())));
    Expect(context_->err == 0 && reply.error().empty(), starts[0]);
    return reply;
  }

 private:
  struct Free {
    void operator()(redisContext* context) const { redisFree(context); }
    void operator()(SSL* session) const { SSL_free(session); }
  };

  // Debian's hiredis has no TLS, so its formatter and its reader stand around OpenSSL.
  void* CallOverTls(int count, const char** starts, const std::size_t* sizes) {
    char* command = nullptr;
    const int size = static_cast<int>(redisFormatCommandArgv(&command, count, starts, sizes));
    Expect(SSL_write(tls_.get(), command, size) == size, "writing");
    redisFreeCommand(command);
    void* reply = nullptr;
    for (std::array<char, 16 << 10> buffer; reply == nullptr;) {
      const int read = SSL_read(tls_.get(), buffer.data(), buffer.size());
      Expect(read > 0 && redisReaderFeed(context_->reader, buffer.data(), read) == REDIS_OK &&
                 redisReaderGetReply(context_->reader, &reply) == REDIS_OK,
             "reading");
    }
    return reply;
  }

  std::unique_ptr<redisContext, Free> context_;
  std::unique_ptr<SSL, Free> tls_;
};

}  // namespace once::bench

#endif  // ONCE_BENCH_COMMON_RAW_REDIS_H_
