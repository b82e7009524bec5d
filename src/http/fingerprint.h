// What tells a retry from another request with the same key.

#ifndef ONCE_HTTP_FINGERPRINT_H_
#define ONCE_HTTP_FINGERPRINT_H_

#include <array>
#include <string_view>

#include "once/http.h"

namespace once::http {

using Fingerprint = std::array<char, 32>;

// The SHA-256 of the method, the target and each piece of the body. Each comes after its size, so
// that no bytes can move from one to another. It is stored with the request, so it must stay the
// same from one version to the next.
//
// A multipart form counts as an empty body and then its parts, by name, since a retry may choose
// another boundary. A fingerprint of the application's own takes the place of the query and the
// body, and so does an empty text for a request that is `redelivered`.
Fingerprint FingerprintOf(const Incoming& request, bool redelivered = false);

// The target without its query.
inline std::string_view PathOf(const Incoming& request) {
  return request.target.substr(0, request.target.find('?'));
}

}  // namespace once::http

#endif  // ONCE_HTTP_FINGERPRINT_H_
