// The digests that passwords and scripts are known by.

#ifndef ONCE_RESP_DIGEST_H_
#define ONCE_RESP_DIGEST_H_

#include <string>
#include <string_view>

#include "resp/settings.h"

namespace once::resp {

// OpenSSL allocates for each digest, so both may throw std::bad_alloc.
Sha256Digest Sha256(std::string_view bytes);
std::string Sha1Hex(std::string_view bytes);

}  // namespace once::resp

#endif  // ONCE_RESP_DIGEST_H_
