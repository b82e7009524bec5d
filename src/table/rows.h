// Where a table's buckets and their summaries lie in memory.
//
// A shard's buckets come in blocks of 16, and a row has one block for every shard. Shards are close
// in size, so the rows are dense, and a bucket's address follows from its shard and index alone.

#ifndef ONCE_TABLE_ROWS_H_
#define ONCE_TABLE_ROWS_H_

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "base/prefetch.h"
#include "table/region.h"
#include "table/slot.h"

namespace once::internal {

// What a bucket holds, in four bytes: few enough to stay in cache when the buckets do not. A
// summary tells that a key is absent, or where a new one goes, without a wait for the bucket
// itself.
//
// Each slot has a byte, whose low six bits are a digest of its entry's hash, or zero if it is
// vacant.
//
// An entry whose home bucket is full goes to the next one with room, and the eight bits that are
// left count the entries that passed this one. A lookup stops at the first bucket that none has
// passed, so deleting leaves no tombstone. A count that overflows sticks until the shard is next
// resized.
//
// A thread without the shard's lock may read a summary, but only as a hint.
class Summary {
 public:
  // Some of a bucket's slots.
  class Lanes {
   public:
    explicit Lanes(std::uint32_t low_bits) : low_bits_(low_bits) {}

    explicit operator bool() const { return low_bits_ != 0; }
    // The number of the first slot.
    [[nodiscard]] unsigned first() const { return first_bit() / 8; }
    [[nodiscard]] Slot& FirstIn(Bucket& bucket) const {
      // The compiler would shift right and then left again.
      return *reinterpret_cast<Slot*>(reinterpret_cast<std::byte*>(&bucket) +
                                      std::size_t{first_bit()} * (sizeof(Slot) / 8));
    }
    // These, and the bucket's last slot.
    [[nodiscard]] Lanes WithLast() const { return Lanes(low_bits_ | 1 << 24); }
    [[nodiscard]] bool Has(unsigned slot) const { return (low_bits_ >> (slot * 8) & 1) != 0; }
    void DropFirst() { low_bits_ &= low_bits_ - 1; }

   private:
    friend class Summary;
    [[nodiscard]] unsigned first_bit() const {
      return static_cast<unsigned>(__builtin_ctz(low_bits_));
    }

    std::uint32_t low_bits_;  // Of each slot's byte.
  };

  // The slots that may have this hash.
  [[nodiscard]] Lanes Matching(std::uint64_t hash) const {
    return Lanes(Zeros(bits_.get() ^ Digest(hash) * kLowBits));
  }
  [[nodiscard]] Lanes vacant() const { return Lanes(Zeros(bits_.get())); }
  [[nodiscard]] Lanes taken() const { return Lanes(Zeros(bits_.get()) ^ kLowBits); }

  void Take(unsigned slot, std::uint64_t hash) {
    bits_.Set(bits_.get() | Digest(hash) << (slot * 8));
  }
  void Vacate(unsigned slot) { VacateFirst(Lanes(1U << (slot * 8))); }
  void VacateFirst(Lanes lanes) {
    bits_.Set(bits_.get() & std::rotl(~kDigestMask, static_cast<int>(lanes.first_bit())));
  }
  void Clear() { bits_.Set(0); }

  [[nodiscard]] bool passed() const { return (bits_.get() & ~kDigestBits) != 0; }
  // `change` is 1 or -1.
  void AddPassed(int change) {
    const std::uint32_t digests = bits_.get() & kDigestBits;
    const std::uint32_t count = bits_.get() & ~kDigestBits;
    if (count == ~kDigestBits) return;
    // A carry runs through the ones between the count's bits, and a borrow through the zeros.
    const std::uint32_t changed = change > 0 ? (count | kDigestBits) + 1 : count - 1;
    bits_.Set(digests | (changed & ~kDigestBits));
  }

 private:
  static constexpr std::uint32_t kDigestMask = 63;
  static constexpr std::uint32_t kLowBits = 0x01010101;
  static constexpr std::uint32_t kDigestBits = kDigestMask * kLowBits;

  // From 1 to 63, and from the bits that choose neither the shard nor the bucket.
  static std::uint32_t Digest(std::uint64_t hash) {
    return std::max(static_cast<std::uint32_t>(hash >> 10) & kDigestMask, 1U);
  }
  // The low bit of each byte whose digest is zero.
  static std::uint32_t Zeros(std::uint32_t bits) {
    return (64 * kLowBits - (bits & kDigestBits)) >> 6 & kLowBits;
  }

  Tally<std::uint32_t> bits_;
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
      PrefetchToWrite(bucket->slots[0]);
      PrefetchToWrite(bucket->slots[2]);
    }
    [[gnu::always_inline]] void Prefetch() const {
      PrefetchToWrite(*summary);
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
  [[nodiscard, gnu::always_inline]] Site At(std::size_t shard, std::size_t index) const {
    const std::size_t row = (index - index % kBlockBuckets) * shards_;
    return At(row + shard * kBlockBuckets + (index + shard) % kBlockBuckets);
  }
  [[nodiscard]] Site Of(const Slot& slot) const { return At(OffsetOf(slot)); }
  // Which of its shard's blocks the slot is in.
  [[nodiscard]] std::uint32_t BlockOf(const Slot& slot) const {
    return static_cast<std::uint32_t>(OffsetOf(slot) / kBlockBuckets) /
           static_cast<std::uint32_t>(shards_);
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

  std::size_t shards_;
  Region buckets_;
  Region summaries_;
};

}  // namespace once::internal

#endif  // ONCE_TABLE_ROWS_H_
