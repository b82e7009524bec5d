// What a bucket holds, in four bytes: few enough to stay in cache when the buckets do not. It tells
// that a key is absent, or where a new one goes, without a wait for the bucket itself.

#ifndef ONCE_TABLE_SUMMARY_H_
#define ONCE_TABLE_SUMMARY_H_

#include <cstdint>

namespace once::internal {

// Each slot has a six-bit lane, with a digest of its entry's hash, or zero if it is vacant.
//
// An entry whose home bucket is full goes to the next one with room, and the top byte counts the
// entries that passed this one. A lookup stops at the first bucket that none has passed, so
// deleting leaves no tombstone. A count that overflows sticks until the shard is next resized.
class Summary {
 public:
  // Some of a bucket's slots.
  class Lanes {
   public:
    explicit Lanes(std::uint32_t top_bits) : top_bits_(top_bits) {}

    explicit operator bool() const { return top_bits_ != 0; }
    // The number of the first slot. Multiplying by 43/256 divides these few values by six.
    [[nodiscard]] unsigned first() const {
      return static_cast<unsigned>(__builtin_ctz(top_bits_)) * 43 >> 8;
    }
    [[nodiscard]] bool Has(unsigned slot) const {
      return (top_bits_ >> (slot * kLaneBits + kLaneBits - 1) & 1) != 0;
    }
    void DropFirst() { top_bits_ &= top_bits_ - 1; }

   private:
    std::uint32_t top_bits_;
  };

  // The slots that may have this hash.
  [[nodiscard]] Lanes Matching(std::uint64_t hash) const {
    return Lanes(NonZero(bits_ ^ Digest(hash) * kLowBits) ^ kTopBits);
  }
  [[nodiscard]] Lanes vacant() const { return Lanes(NonZero(bits_) ^ kTopBits); }
  [[nodiscard]] Lanes taken() const { return Lanes(NonZero(bits_)); }

  void Take(unsigned slot, std::uint64_t hash) { bits_ |= Digest(hash) << (slot * kLaneBits); }
  void Vacate(unsigned slot) { bits_ &= ~(kLaneMask << (slot * kLaneBits)); }

  [[nodiscard]] bool passed() const { return bits_ >= kOnePassed; }
  void AddPassed(int change) {
    if (bits_ < 255 * kOnePassed) bits_ += static_cast<std::uint32_t>(change) * kOnePassed;
  }

 private:
  static constexpr unsigned kLaneBits = 6;
  static constexpr std::uint32_t kLaneMask = 63;
  static constexpr std::uint32_t kLowBits = 0b000001'000001'000001'000001;  // Of each lane.
  static constexpr std::uint32_t kTopBits = kLowBits << (kLaneBits - 1);
  static constexpr std::uint32_t kOnePassed = 1 << 24;

  // From 1 to 63, and from the bits that choose neither the shard nor the bucket.
  static std::uint32_t Digest(std::uint64_t hash) {
    return (static_cast<std::uint16_t>(hash) * kLaneMask >> 16) + 1;
  }
  // The top bit of each lane that is not zero.
  static std::uint32_t NonZero(std::uint32_t bits) {
    constexpr std::uint32_t kRest = kTopBits - kLowBits;
    return (((bits & kRest) + kRest) | bits) & kTopBits;
  }

  std::uint32_t bits_ = 0;
};

}  // namespace once::internal

#endif  // ONCE_TABLE_SUMMARY_H_
