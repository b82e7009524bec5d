// Cryptographic randomness, cheap enough to draw for every token.

#ifndef ONCE_STORE_RANDOM_H_
#define ONCE_STORE_RANDOM_H_

#include "once/token.h"
#include "table/uuid.h"

namespace once::internal {

// From OpenSSL's generator, through a buffer that belongs to the thread and does not survive a
// fork. If the generator fails, the process aborts rather than hand out guessable bits.
Bits RandomBits();

// A fresh version 4 UUID.
inline Token RandomToken() {
  Bits bits = RandomBits();
  bits.lo = (bits.lo & ~(std::uint64_t{0xf0} << 48)) | std::uint64_t{0x40} << 48;  // The version.
  bits.hi = (bits.hi & ~std::uint64_t{0xc0}) | 0x80;                               // The variant.
  return Token(std::bit_cast<Token::Bytes>(bits));
}

}  // namespace once::internal

#endif  // ONCE_STORE_RANDOM_H_
