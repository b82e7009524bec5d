// Where a table's buckets and their summaries lie in memory.
//
// A shard's buckets come in blocks of 16, and a row has one block for every shard. Shards are close
// in size, so the rows are dense, and a bucket's address follows from its shard and index alone.

#ifndef ONCE_TABLE_ROWS_H_
#define ONCE_TABLE_ROWS_H_

#include <cstddef>
#include <cstdint>

#include "table/region.h"
#include "table/slot.h"

namespace once::internal {

// What a bucket holds, in four bytes: few enough to stay in cache when the buckets do not. A
// summary tells that a key is absent, or where a new one goes, without a wait for the bucket
// itself.
//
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

// Safe from any thread. What it points to belongs to the holder of the shard's lock.
class Rows {
 public:
  static constexpr std::uint32_t kBlockBuckets = 16;

  // A site is the addresses of one bucket and of its summary.
  struct Site {
    // `visit` may remove its slot.
    void ForEachEntry(auto visit) const {
      for (Summary::Lanes lanes = summary->taken(); lanes; lanes.DropFirst()) {
        visit(bucket->slots[lanes.first()]);
      }
    }
    void Put(unsigned slot, const Slot& entry) const {
      summary->Take(slot, entry.hash);
      bucket->slots[slot] = entry;
    }
    // GCC drops a call that only prefetches, so these must be inline.
    [[gnu::always_inline]] void PrefetchBucket() const {
      __builtin_prefetch(bucket->slots.data(), 1);
      __builtin_prefetch(&bucket->slots[2], 1);
    }
    [[gnu::always_inline]] void Prefetch() const {
      __builtin_prefetch(summary, 1);
      PrefetchBucket();
    }

    Bucket* bucket;
    Summary* summary;
  };

  // The buckets can never take more than `address_bytes`.
  Rows(std::uint32_t shards, std::size_t address_bytes)
      : shards_(shards), buckets_(address_bytes), summaries_(address_bytes / kSummaryShare) {}

  // Each shard starts at its own point in a block, so that small shards use all of the cache's
  // sets.
  [[nodiscard, gnu::always_inline]] Site At(std::uint32_t shard, std::uint32_t index) const {
    const std::size_t block = std::size_t{index / kBlockBuckets} * shards_ + shard;
    return At(block * kBlockBuckets + (index + shard) % kBlockBuckets);
  }
  [[nodiscard]] Site Of(const Slot& slot) const { return At(OffsetOf(slot)); }
  // Which of its shard's blocks the slot is in.
  [[nodiscard]] std::uint32_t BlockOf(const Slot& slot) const {
    return static_cast<std::uint32_t>(OffsetOf(slot) / kBlockBuckets) / shards_;
  }
  static std::uint32_t Blocks(std::uint32_t buckets) {
    return (buckets + kBlockBuckets - 1) / kBlockBuckets;
  }

  // As in `Region`, with each size that of a shard in buckets.
  void Claim(std::uint32_t from, std::uint32_t to) {
    // Only a new claim can fail. If the second does, the first stays and merely wastes memory.
    summaries_.Claim(0, Bytes(to) / kSummaryShare);
    buckets_.Claim(Bytes(from), Bytes(to));
    summaries_.Claim(Bytes(from) / kSummaryShare, 0);
  }
  void Prepare(std::uint32_t buckets) {
    summaries_.Prepare(Bytes(buckets) / kSummaryShare);
    buckets_.Prepare(Bytes(buckets));
  }
  // The memory that shards of this size would take.
  [[nodiscard]] std::size_t Bytes(std::uint32_t buckets) const {
    return std::size_t{Blocks(buckets)} * shards_ * kBlockBuckets * sizeof(Bucket);
  }
  [[nodiscard]] std::size_t backed_bytes() const {
    return buckets_.backed_bytes() / kSummaryShare * (kSummaryShare + 1);
  }

 private:
  static constexpr std::size_t kSummaryShare = sizeof(Bucket) / sizeof(Summary);

  [[nodiscard, gnu::always_inline]] Site At(std::size_t offset) const {
    return {reinterpret_cast<Bucket*>(buckets_.data()) + offset,
            reinterpret_cast<Summary*>(summaries_.data()) + offset};
  }
  [[nodiscard]] std::size_t OffsetOf(const Slot& slot) const {
    return static_cast<std::size_t>(reinterpret_cast<const std::byte*>(&slot) - buckets_.data()) /
           sizeof(Bucket);
  }

  std::uint32_t shards_;
  Region buckets_;
  Region summaries_;
};

}  // namespace once::internal

#endif  // ONCE_TABLE_ROWS_H_
