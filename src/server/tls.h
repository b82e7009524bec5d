// Turns TlsOptions into OpenSSL's context.

#ifndef ONCE_SERVER_TLS_H_
#define ONCE_SERVER_TLS_H_

#include <openssl/types.h>

#include <memory>

#include "absl/status/statusor.h"
#include "once/server.h"

namespace once::server {

struct FreeTls {
  void operator()(SSL_CTX* context) const;
  void operator()(SSL* session) const;
};
using TlsContext = std::unique_ptr<SSL_CTX, FreeTls>;
using TlsSession = std::unique_ptr<SSL, FreeTls>;

// Null if the options have no TLS port. An error names the setting at fault.
absl::StatusOr<TlsContext> MakeTlsContext(const TlsOptions& options);

}  // namespace once::server

#endif  // ONCE_SERVER_TLS_H_
