// A connected socket that never blocks, with or without TLS.

#ifndef ONCE_SERVER_STREAM_H_
#define ONCE_SERVER_STREAM_H_

#include <openssl/types.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/descriptor.h"
#include "once/server.h"

namespace once::server {

using internal::Descriptor;

struct FreeTls {
  void operator()(SSL_CTX* context) const;
  void operator()(SSL* session) const;
};
using TlsContext = std::unique_ptr<SSL_CTX, FreeTls>;
using TlsSession = std::unique_ptr<SSL, FreeTls>;

// Makes OpenSSL's context, which is null if the options have no TLS port. An error names the
// setting at fault.
absl::StatusOr<TlsContext> MakeTlsContext(const TlsOptions& options);

// A buffer this large holds any TLS record, so that no input hides in OpenSSL, out of epoll's
// sight.
inline constexpr size_t kMinReadBytes = 16 << 10;

// A new connection, with its socket set not to block.
struct Arrival {
  Descriptor socket;
  bool tls = false;
  std::string address;
  std::string local_address;
};

struct Transfer {
  enum Result { kOk, kEnded, kFailed };

  // With kOk, 0 means "try again when the socket is ready".
  size_t bytes = 0;
  Result result = kOk;
};

// Whether the peer has closed or reset the connection, or ended its output. From any thread.
bool HasHungUp(int socket);

class Stream {
 public:
  // `tls` is null for plain text. The handshake happens within the first calls of Read.
  Stream(Descriptor socket, SSL_CTX* tls);

  int fd() const { return socket_.get(); }

  // Plain text takes one system call. `buffer` has at least kMinReadBytes.
  Transfer Read(std::span<char> buffer);
  // After a short write, the next must begin with all of the bytes that were not taken.
  // With `more`, the end of the bytes may wait for the next call.
  Transfer Write(std::string_view bytes, bool more);

  bool handshaking() const;
  // Whether Read can go on only when the socket is writable, as happens in a handshake.
  bool read_needs_write() const { return read_needs_write_; }

  // Whether the peer can read all that Write has taken, even after a close. So it is on a Unix
  // socket.
  bool delivers_at_once() const;
  // The output in the kernel that the peer has not acknowledged.
  int undelivered_bytes() const;
  // Tells the peer that nothing more will come.
  void EndOutput();
  // Throws away some input, using `buffer`.
  Transfer Discard(std::span<char> buffer) { return Receive(buffer); }

 private:
  Transfer Receive(std::span<char> buffer);
  Transfer AfterTls(int returned, size_t bytes);

  Descriptor socket_;
  const bool encrypted_;
  bool read_needs_write_ = false;
  TlsSession tls_;  // Null although encrypted_ if OpenSSL could not make one.
};

}  // namespace once::server

#endif  // ONCE_SERVER_STREAM_H_
