// Bytes to and from a server, in the clear or over TLS.
//
// hiredis connects, but its own writes raise SIGPIPE when the server has gone, and a library may
// not change how its process handles signals. So this file sends and receives the bytes. It uses
// OpenSSL directly, since neither Debian 12 nor conda-forge builds hiredis with TLS.

#ifndef ONCE_REMOTE_STREAM_H_
#define ONCE_REMOTE_STREAM_H_

#include <openssl/types.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "once/remote.h"
#include "remote/url.h"

struct redisContext;  // NOLINT(readability-identifier-naming)

namespace once::remote {

// Whom to trust and what to present. Safe from any thread.
using TlsContext = std::shared_ptr<SSL_CTX>;
absl::StatusOr<TlsContext> MakeTlsContext(const RemoteOptions& options);

struct FreeTlsSession {
  void operator()(SSL* session) const;
};
using TlsSession = std::unique_ptr<SSL, FreeTlsSession>;

// Waits for a reply without sleeping, while that pays.
// A server on the same machine answers so soon that waking the caller is much of the wait. A
// distant server, or one that needs this CPU, answers too late for spinning to help. So each failed
// spin doubles the number of waits that skip spinning.
// For one thread at a time.
class Spin {
 public:
  // Calls `ready` until it is true, and says whether it was. It may give up without a call.
  bool Until(auto ready) {
    if (skips_left_ > 0) {
      --skips_left_;
      return false;
    }
    const auto end = std::chrono::steady_clock::now() + kLimit;
    while (!ready()) {
      if (std::chrono::steady_clock::now() < end) continue;
      skips_left_ = skips_;
      skips_ = std::min(2 * skips_ + 1, kMostSkips);
      return false;
    }
    // The count falls slowly, since a failed spin costs several times what a good one saves.
    skips_ -= (skips_ + 7) / 8;
    return true;
  }

 private:
  static constexpr std::chrono::microseconds kLimit{50};
  static constexpr int kMostSkips = 1024;

  int skips_ = 0;  // How many waits will skip spinning after the next failed spin.
  int skips_left_ = 0;
};

using Clock = std::chrono::steady_clock;

// For one thread at a time. Each call fails once the server has been silent for the timeout, and
// after any failure the stream is useless.
class Stream {
 public:
  // `tls` may be null.
  static absl::StatusOr<Stream> Open(const Address& address, std::chrono::milliseconds timeout,
                                     SSL_CTX* tls);
  // Takes over a Unix socket that is connected, and blocks.
  static absl::StatusOr<Stream> Adopt(int socket, std::chrono::milliseconds timeout);

  absl::Status Write(std::string_view bytes);

  // Waits for at least one byte, and returns how many it read.
  absl::StatusOr<std::size_t> Read(std::span<char> buffer);

  // Whether `Read` may keep its CPU busy for a moment before it sleeps.
  void set_may_spin(bool may) { may_spin_ = may; }

  // Whether the server has neither closed the stream nor sent anything that is still unread.
  [[nodiscard]] bool Quiet() const;

  // Whether a call has failed because the server was silent. It may yet read what was sent.
  [[nodiscard]] bool timed_out() const { return timed_out_; }

 private:
  struct Close {
    void operator()(redisContext* context) const;
  };

  Stream(redisContext* context, std::chrono::milliseconds timeout)
      : context_(context), timeout_(timeout) {}

  // Gives the socket its timeouts, if it has connected.
  absl::Status SetUp();
  absl::Status WriteSocket(std::string_view bytes);
  absl::StatusOr<std::size_t> ReadSocket(std::span<char> buffer);
  // Judges a socket call, begun at `began`, that set `errno` while it waited for the poll event
  // `awaited`. OK means to repeat the call.
  absl::Status AfterFailure(Clock::time_point began, std::int16_t awaited);
  // Repeats an OpenSSL call, moving bytes for it, until it succeeds.
  absl::StatusOr<std::size_t> DriveTls(absl::FunctionRef<int()> call);

  std::unique_ptr<redisContext, Close> context_;
  std::chrono::milliseconds timeout_;
  TlsSession tls_;
  Spin spin_;
  bool may_spin_ = false;
  bool timed_out_ = false;
};

// Whether `Stream::Open` failed because the host has no server on that port.
bool NothingListens(const absl::Status& failure);

}  // namespace once::remote

#endif  // ONCE_REMOTE_STREAM_H_
