// Cryptographic randomness, cheap enough to draw for every token.

#ifndef ONCE_BASE_RANDOM_H_
#define ONCE_BASE_RANDOM_H_

#include <array>
#include <cstddef>

#include "base/process.h"
#include "base/uuid.h"
#include "once/token.h"

namespace once::internal {

// A thread's buffer of bits from OpenSSL's generator. It does not survive a fork. If the generator
// fails, the process aborts rather than hand out guessable bits.
class RandomPool {
 public:
  static RandomPool& OfThisThread();

  // As `Next`, and leaves no copy in the pool.
  Bits NextSecret() {
    const Bits bits = Next();
    bits_[used_ - 1] = {};
    return bits;
  }
  Bits Next() {
    if (used_ == kBatch || guard_.forked()) [[unlikely]] {
      Refill();
    }
    return bits_[used_++];
  }

 private:
  // A call to OpenSSL costs as much as 7 KiB of its output.
  static constexpr std::size_t kBatch = 1024;

  void Refill();

  ForkGuard guard_;
  std::size_t used_ = kBatch;
  std::array<Bits, kBatch> bits_;
};

// Sets the version and the variant of a version 4 UUID.
inline Token AsToken(Bits bits) {
  bits.lo = (bits.lo & ~(std::uint64_t{0xf0} << 48)) | std::uint64_t{0x40} << 48;
  bits.hi = (bits.hi & ~std::uint64_t{0xc0}) | 0x80;
  return Token(std::bit_cast<Token::Bytes>(bits));
}

inline Bits RandomBits() { return RandomPool::OfThisThread().Next(); }
inline Token RandomToken() { return AsToken(RandomBits()); }

}  // namespace once::internal

#endif  // ONCE_BASE_RANDOM_H_
