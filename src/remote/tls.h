// TLS for a client. Neither Debian 12 nor conda-forge builds hiredis with TLS, so this uses OpenSSL
// directly, and works with any hiredis.

#ifndef ONCE_REMOTE_TLS_H_
#define ONCE_REMOTE_TLS_H_

#include <openssl/types.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "once/remote.h"

namespace once::remote {

// Whom to trust and what to present. Safe from any thread.
using TlsContext = std::shared_ptr<SSL_CTX>;
absl::StatusOr<TlsContext> MakeTlsContext(const RemoteOptions& options);

struct FreeTlsSession {
  void operator()(SSL* session) const;
};
using TlsSession = std::unique_ptr<SSL, FreeTlsSession>;

// A session that accepts only a certificate for `host`, a name or an IP address. It reads from and
// writes to memory, and the caller moves the bytes, since OpenSSL's own writes can raise SIGPIPE.
absl::StatusOr<TlsSession> MakeTlsSession(SSL_CTX& context, const std::string& host);

// Why the session's last call failed.
absl::Status TlsFailure(const SSL& session);

}  // namespace once::remote

#endif  // ONCE_REMOTE_TLS_H_
