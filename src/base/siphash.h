// SipHash-2-4, a keyed cryptographic hash for short input. OpenSSL has it only behind a context
// that costs more to set up than a whole consume.

#ifndef ONCE_BASE_SIPHASH_H_
#define ONCE_BASE_SIPHASH_H_

#include <cstdint>
#include <string_view>

#include "base/uuid.h"

namespace once::internal {

std::uint64_t SipHash(Bits secret, std::string_view text);

}  // namespace once::internal

#endif  // ONCE_BASE_SIPHASH_H_
