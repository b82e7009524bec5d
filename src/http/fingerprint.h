// What tells a retry from another request with the same key.

#ifndef ONCE_HTTP_FINGERPRINT_H_
#define ONCE_HTTP_FINGERPRINT_H_

#include <array>

#include "once/http.h"

namespace once::http {

using Fingerprint = std::array<char, 32>;

// The SHA-256 of the method, the target and each piece of the body. Each comes after its size, so
// that no bytes can move from one to another. It is stored with the request, so it must stay the
// same from one version to the next.
Fingerprint FingerprintOf(const Incoming& request);

}  // namespace once::http

#endif  // ONCE_HTTP_FINGERPRINT_H_
