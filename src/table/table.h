// A lock-sharded hash table whose entries have deadlines.
//
// Layout. A hash picks a shard, and within it a home bucket, which `Rows` places in memory. A shard
// grows by a quarter when it is three quarters full, and shrinks when it is sparse.
//
// Locking. Everything in a shard, and its blocks, belongs to the holder of its lock. A thread that
// needs several takes them in order of number. The locks of the heap and of the regions may be
// taken inside a shard's, never the reverse. The address of a slot, or of its box, is good until
// its shard is next changed or released.
//
// Memory. `used_bytes` counts the entries, and the caller keeps that within the limit. What is
// resident is more, by the vacant slots and the heap's gaps; packing.cc keeps it within a fifth.
//
// Expiry. Callers check deadlines themselves; `Reclaim` only frees memory. Each block of buckets
// has a due time, before which none of its entries expires. The wheel visits a shard at its
// earliest.

#ifndef ONCE_TABLE_TABLE_H_
#define ONCE_TABLE_TABLE_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/mutex.h"
#include "table/codec.h"
#include "table/lock.h"
#include "table/rows.h"
#include "table/wheel.h"

namespace once::internal {

struct Census {
  std::uint64_t entries = 0;
  std::uint64_t expiring = 0;  // Those with a deadline.
};

// The members up to the first three events share the lock's cache line. Only the holder of the lock
// changes a `Tally`, but any thread may read one.
struct alignas(64) Shard {
  void NoteExpired(const Slot& slot) ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock) {
    expired_through = std::max(expired_through, slot.near_deadline());
  }

  Lock lock;
  Tally<std::uint32_t> size;
  std::uint32_t number = 0;
  Millis latest_due ABSL_GUARDED_BY(lock) = kNever;  // No block is due later than this.
  Tally<std::int64_t> box_bytes;
  std::int64_t reserved_bytes ABSL_GUARDED_BY(lock) = 0;  // Its part of `reserved_bytes_`.
  std::array<Tally<std::uint64_t>, 16> events;            // For the table's user to count in.

  Tally<std::uint64_t> contentions;
  Tally<std::uint64_t> expired;
  Tally<std::uint32_t> flushed;  // The entries that a flush has hidden. The census omits them.
  // The latest deadline that an entry was found to be past.
  Millis expired_through ABSL_GUARDED_BY(lock) = 0;
  std::int64_t other_bytes ABSL_GUARDED_BY(lock) = 0;  // The part of `box_bytes` outside boxes.
  Millis visit ABSL_GUARDED_BY(lock) = kNever;         // When the wheel comes next.
  std::vector<Millis> due ABSL_GUARDED_BY(lock);       // For each block of buckets.
  // `kRandomSpace` is not counted here, which keeps its operations to one cache line. Its count is
  // `size` minus the others.
  struct Count {
    Tally<std::uint32_t> entries;
    Tally<std::uint32_t> expiring;
  };
  std::array<Count, kSpaces> census;
};

class Table {
 public:
  // What an entry's slot costs, with its share of the empty ones.
  static constexpr std::int64_t kBytesPerEntry = 50;
  // What an entry counts for against the limit.
  static std::int64_t BytesOf(const Slot& slot) {
    if (slot.empty()) return 0;
    return kBytesPerEntry + (slot.boxed() ? slot.box()->bytes() : 0);
  }

  // `shards` is rounded up to a power of two, at most 65,536. `address_bytes` is the address space
  // to set aside for the slots.
  Table(std::size_t shards, std::size_t max_bytes, std::size_t address_bytes,
        const Hasher::Seeds& seeds, Millis now);
  ~Table();
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;

  // These need no lock.

  Codec& codec() { return codec_; }
  [[nodiscard]] const Codec& codec() const { return codec_; }
  std::vector<Shard>& shards() { return shards_; }
  [[nodiscard]] const std::vector<Shard>& shards() const { return shards_; }
  [[nodiscard]] std::uint32_t ShardNumber(std::uint64_t hash) const {
    return static_cast<std::uint32_t>(hash >> 48) & shard_mask_;
  }
  Shard& ShardOf(std::uint64_t hash) { return shards_[ShardNumber(hash)]; }

  // A spot is where the lookup of one hash starts: its shard and its home bucket. It is worked out
  // without the lock, so that it can be prefetched. Resizing the shard makes it stale.
  struct Spot {
    [[gnu::always_inline]] void Prefetch() const {
      home.Prefetch();
      PrefetchToWrite(*shard);
    }

    Shard* shard;
    Rows::Site home;
    std::uint32_t number;   // The shard's.
    std::uint32_t buckets;  // The shard's size when `home` was worked out.
  };
  [[nodiscard, gnu::always_inline]] Spot SpotOf(std::uint64_t hash) {
    const std::uint32_t number = ShardNumber(hash);
    const std::uint32_t buckets = buckets_[number].get();
    return {&shards_[number], rows_.At(number, Home(hash, buckets)), number, buckets};
  }

  // Starts loading the key's spot, the bucket that takes its overflow, and its space's census.
  [[gnu::always_inline]] void PrefetchWide(const Key& key) {
    const Spot spot = SpotOf(key.hash);
    spot.Prefetch();
    rows_.At(spot.number, Home(key.hash, spot.buckets) + 1).PrefetchBucket();
    PrefetchToWrite(spot.shard->census[static_cast<std::size_t>(key.space)]);
  }

  // The same in two steps, for a caller that has other work to do in between. That loads about one
  // cache line of the buckets in place of four, and follows an overflow further.
  [[gnu::always_inline]] void PrefetchSummary(const Key& key) {
    const Spot spot = SpotOf(key.hash);
    PrefetchToWrite(*spot.home.summary);
    PrefetchToWrite(*spot.shard);
    PrefetchToWrite(spot.shard->census[static_cast<std::size_t>(key.space)]);
  }
  // Starts loading the slot that may have this hash, or else the one that would take it.
  [[gnu::always_inline]] void PrefetchSlot(std::uint64_t hash) const {
    constexpr int kMostBuckets = 8;
    const std::uint32_t shard = ShardNumber(hash);
    const std::uint32_t buckets = buckets_[shard].get();
    std::uint32_t index = Home(hash, buckets);
    for (int left = kMostBuckets; left > 0; --left, index = index + 1 == buckets ? 0 : index + 1) {
      const auto [bucket, summary] = rows_.At(shard, index);
      const Summary::Lanes matching = summary->Matching(hash);
      const Summary::Lanes lanes = matching ? matching : summary->vacant();
      if (lanes) PrefetchToWrite(bucket->slots[lanes.first()]);
      if (matching || (lanes && !summary->passed())) return;
    }
  }

  void Acquire(Shard& shard) ABSL_EXCLUSIVE_LOCK_FUNCTION(shard.lock) {
    if (kAssertions) CheckOrder(shard);
    if (shard.lock.Acquire()) shard.contentions.Add(1);
  }
  // For a set of shards that is chosen at run time, which the compiler cannot follow. The holder
  // calls `Lock::AssertHeld` before it uses or releases one.
  void AcquireOneOfMany(Shard& shard) ABSL_NO_THREAD_SAFETY_ANALYSIS { Acquire(shard); }

  // Takes the spot's lock, unless that is held or the spot is stale.
  [[gnu::always_inline]] bool TryAcquire(const Spot& spot)
      ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true, spot.shard->lock) {
    if (!spot.shard->lock.TryAcquire()) return false;
    if (buckets_[spot.number].get() == spot.buckets) [[likely]] {
      return true;
    }
    spot.shard->lock.Release();
    return false;
  }

  // Frees expired entries, shrinks sparse shards and packs boxes, holding one lock at a time for a
  // bounded step, and readies memory if the table is growing. One thread calls it, once a tick of
  // the wheel.
  void Reclaim(Millis now);
  // The part of `Reclaim` that readies memory. It takes no shard's lock.
  void ReadyMemory();
  // The earliest time at which `Reclaim` has entries to free, shards to shrink or boxes to pack,
  // unless the table changes. It takes each shard's lock in turn.
  Millis NextWork();

  // Whether so much is resident that a writer should call `Pack`, since `Reclaim` has fallen
  // behind.
  [[nodiscard]] bool needs_packing() const {
    return resident_bytes() > pack_above_.load(std::memory_order_relaxed);
  }
  // Gives memory back until `needs_packing` is false. The caller holds no lock. Never throws.
  void Pack();
  [[nodiscard]] std::int64_t resident_bytes() const {
    return static_cast<std::int64_t>(rows_.backed_bytes() + codec_.heap().resident_bytes());
  }

  // `expiring` is not known for `kRandomSpace`.
  [[nodiscard]] Census Count(Space space) const;
  [[nodiscard]] std::int64_t used_bytes() const;
  [[nodiscard]] std::int64_t max_bytes() const { return max_bytes_.get(); }
  // Safe beside every other call. What the heap keeps for speed stays sized for the first limit.
  void SetMaxBytes(std::size_t max_bytes);
  [[nodiscard]] std::size_t slot_bytes() const { return rows_.backed_bytes(); }
  // Whether `extra_bytes` more would be within the limit. The table itself refuses nothing.
  [[nodiscard]] bool HasRoom(std::int64_t extra_bytes) const {
    return reserved_bytes_.load(std::memory_order_relaxed) + extra_bytes <= max_bytes() ||
           used_bytes() + extra_bytes <= max_bytes();
  }
  // Counts `bytes` as used, on top of the entries, so that a test can fill a store at once.
  void SetBallast(std::int64_t bytes) { reserved_bytes_ += bytes - ballast_bytes_.exchange(bytes); }

  // These need the lock of the shard concerned. The caller frees a box that leaves the table.

  // The slot with this hash that `matches`, live or not, or null.
  [[gnu::always_inline]] Slot* Find(std::uint64_t hash, auto matches) {
    const std::uint32_t shard = ShardNumber(hash);
    ONCE_ASSERT(shards_[shard].lock.held());
    std::uint32_t index = Home(hash);
    for (std::uint32_t left = buckets_[shard].get(); left > 0; --left) {
      const auto [bucket, summary] = rows_.At(shard, index);
      for (Summary::Lanes lanes = summary->Matching(hash); lanes; lanes.DropFirst()) {
        Slot& slot = bucket->slots[lanes.first()];
        if (slot.hash == hash && matches(slot)) [[likely]] {
          return &slot;
        }
      }
      if (!summary->passed()) break;
      index = Next(shard, index);
    }
    return nullptr;
  }
  Slot* Find(const Key& key) {
    return Find(key.hash, [&](const Slot& slot) { return codec_.HasKey(slot, key); });
  }

  // Adds an entry whose key is absent. To make room, it may free entries that expired before `now`.
  // If it throws, it has freed the entry's box. It cannot throw when it puts back a removed entry.
  void Insert(const Slot& entry, Millis now);

  // Overwrites an entry with another of the same key.
  void Replace(Slot& slot, const Slot& entry);

  void Remove(Slot& slot);
  // Removes the entry and frees its box.
  void Destroy(Slot& slot);

  // Shortcuts for a plain entry in its home bucket, at a spot that `TryAcquire` took. The first
  // returns false if the bucket is full, or if the shard is and it would be early to grow. It never
  // throws.
  [[gnu::always_inline]] bool TryInsertPlain(const Spot& spot, const Slot& entry)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(spot.shard->lock) {
    const Summary::Lanes vacant = spot.home.summary->vacant();
    if (!vacant) return false;
    if (spot.shard->size.get() >= Capacity(spot.buckets)) [[unlikely]] {
      return InsertIfBehind(entry);
    }
    spot.home.Put(vacant.first(), entry);
    spot.shard->size.Add(1);
    NoteInsert(*spot.shard, Home(entry.hash, spot.buckets), entry);
    return true;
  }
  [[gnu::always_inline]] static void RemovePlain(const Spot& spot, Summary::Lanes first)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(spot.shard->lock) {
    spot.home.summary->VacateFirst(first);
    spot.shard->size.Add(-1);
  }

  // Records a change in the size of the box of an entry that is in the table.
  void NoteBoxResized(const Slot& entry, std::int64_t change) {
    Shard& shard = ShardOf(entry.hash);
    shard.lock.AssertHeld();
    AddBoxBytes(shard, change);
  }
  // Records a change in the memory that the table's user keeps for this shard's entries.
  void AddOtherBytes(Shard& shard, std::int64_t change) ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.lock) {
    shard.other_bytes += change;
    AddBoxBytes(shard, change);
  }

  // What a flush has hidden.
  struct Flushed {
    Space space;
    std::vector<Census> census;  // For each shard.
  };
  // Empties a space other than `kRandomSpace`, in a time that does not depend on its size. It needs
  // every lock. It does nothing and gives nothing if too many earlier flushes have yet to be freed.
  std::optional<Flushed> Flush(Space space);
  // Undoes the last flush. The caller has kept the locks, and has undone its later writes.
  void Unflush(const Flushed& flushed);
  // Frees the flushed entries, holding one lock at a time for a bounded step. The caller holds
  // none.
  void FreeFlushed();
  // Frees flushed entries until `HasRoom(extra_bytes)`, and returns whether it does. The caller
  // holds the shards in `held`, which is sorted. It skips those that other threads hold.
  bool FreeFlushedForRoom(std::span<const std::uint32_t> held, std::int64_t extra_bytes);

  // Asserts that the shard's counts, summaries and schedule agree with its entries.
  void Check(const Shard& shard) ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.lock);

  // A cursor names a shard and a place in its hash order, so it survives resizing. Scans start
  // at 0.
  static std::uint32_t ShardOfCursor(std::uint64_t cursor) {
    return static_cast<std::uint32_t>(cursor >> 32);
  }
  // Visits the entries from `cursor` on that have their home in the next `buckets` buckets of its
  // shard. Returns the next cursor, or 0 after the last shard. `visit` may remove its slot.
  std::uint64_t Scan(std::uint64_t cursor, std::size_t buckets,
                     absl::FunctionRef<void(Slot&)> visit);
  void ScanShard(std::uint32_t shard, absl::FunctionRef<void(Slot&)> visit) {
    Scan(std::uint64_t{shard} << 32, SIZE_MAX, visit);
  }

 private:
  static constexpr std::uint32_t kBlockBuckets = Rows::kBlockBuckets;

  // A hash's place in the order of its shard, as a fraction of 2^32.
  static std::uint64_t Place(std::uint64_t hash) { return static_cast<std::uint32_t>(hash >> 16); }
  static std::uint32_t Home(std::uint64_t hash, std::uint32_t buckets) {
    return static_cast<std::uint32_t>(Place(hash) * buckets >> 32);
  }
  [[nodiscard]] std::uint32_t Home(std::uint64_t hash) const {
    return Home(hash, buckets_[ShardNumber(hash)].get());
  }
  [[nodiscard]] std::uint32_t Next(std::uint32_t shard, std::uint32_t index) const {
    return index + 1 == buckets_[shard].get() ? 0 : index + 1;
  }

  static std::uint32_t Capacity(std::uint32_t buckets) {
    return buckets * (Bucket::kSlots * 3 / 4);
  }
  [[nodiscard]] bool IsFull(const Shard& shard) const {
    return shard.size.get() >= Capacity(buckets_[shard.number].get());
  }
  void Account(Shard& shard, const Slot& slot, int sign) ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.lock);
  void AddBoxBytes(Shard& shard, std::int64_t change) ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.lock);
  static std::int64_t UsedBytes(const Shard& shard) {
    return shard.size.get() * kBytesPerEntry + shard.box_bytes.get();
  }
  void Reserve(Shard& shard) ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.lock);
  // Whether a block may have to be swept sooner for this entry. With a steady TTL each new deadline
  // is the latest, so most writes never read the schedule.
  static bool MayBeDueFirst(const Shard& shard, const Slot& entry)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.lock) {
    return entry.near_deadline() < shard.latest_due;
  }
  void NoteInsert(Shard& shard, std::uint32_t index, const Slot& entry)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.lock) {
    if (MayBeDueFirst(shard, entry)) NoteDeadline(shard, index, entry.near_deadline());
    if (UsedBytes(shard) > shard.reserved_bytes) Reserve(shard);
  }
  void NoteDeadline(Shard& shard, std::uint32_t index, Millis deadline)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.lock);

  bool InsertIfBehind(Slot entry);
  void Grow(Shard& shard, Millis now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.lock);
  void Resize(Shard& shard, std::uint32_t buckets) ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.lock);
  // Sweeps due blocks from `block` on, at most `limit` of them, and returns where it stopped.
  std::size_t Sweep(Shard& shard, Millis now, std::size_t block, std::size_t limit)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.lock);
  void Visit(Shard& shard, Millis now);
  void Schedule(Shard& shard, Millis deadline) ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.lock);
  void CheckOrder(const Shard& shard);

  [[nodiscard]] bool has_flushed() const;
  // Frees the flushed entries of some buckets from `index` on, and returns where it stopped.
  std::uint32_t FreeSomeFlushed(Shard& shard, std::uint32_t index)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.lock);

  // The next size up. All shards grow through the same sizes, which keeps the rows dense.
  static std::uint32_t Larger(std::uint32_t buckets) { return buckets + std::max(buckets / 4, 1U); }
  // The size that a shard should shrink to, which is its present size if it is not sparse.
  [[nodiscard]] std::uint32_t ShrunkSize(const Shard& shard) const;
  // The smallest of those sizes that holds this many entries.
  static std::uint32_t BucketsFor(std::uint32_t entries);
  [[nodiscard]] std::uint32_t LargestShardSize() const;

  void PrepareRows() ABSL_EXCLUSIVE_LOCKS_REQUIRED(upkeep_);
  void PackInBackground() ABSL_EXCLUSIVE_LOCKS_REQUIRED(upkeep_);
  void ShrinkShards() ABSL_EXCLUSIVE_LOCKS_REQUIRED(upkeep_);
  void StartMovingBoxes(bool pressing) ABSL_EXCLUSIVE_LOCKS_REQUIRED(upkeep_);
  void MoveSomeBoxes() ABSL_EXCLUSIVE_LOCKS_REQUIRED(upkeep_);

  // How far past the limit the resident memory may be; see packing.cc.
  static constexpr int kPressingPercent = 8;
  static constexpr int kPackedPercent = 12;  // Where writers stop packing.
  static constexpr int kWritersPackPercent = 16;
  // The limit, plus `percent` of it, plus what an empty table takes.
  [[nodiscard]] std::int64_t LimitPlus(int percent) const;
  [[nodiscard]] std::int64_t NextPackAbove() const;

  std::uint32_t shard_count_;
  std::uint32_t shard_mask_;
  Rows rows_;
  std::vector<Shard> shards_;
  // Each shard's size in buckets, away from its lock so that every core can keep them cached.
  std::vector<Tally<std::uint32_t>> buckets_;
  Tally<std::int64_t> max_bytes_;
  Tally<std::int64_t> reserve_step_;
  Codec codec_;
  Wheel wheel_;
  std::atomic<std::int64_t> pack_above_;
  // For each space, the flushes since no flushed entry was left. It needs every shard's lock.
  std::array<std::uint8_t, kSpaces> unfreed_generations_{};

  Mutex upkeep_;                                             // Taken before any shard's lock.
  std::uint32_t largest_size_ ABSL_GUARDED_BY(upkeep_) = 0;  // Of a shard, at the last `Reclaim`.
  int fragmented_ticks_ ABSL_GUARDED_BY(upkeep_) = 0;
  std::optional<std::uint64_t> moving_cursor_ ABSL_GUARDED_BY(upkeep_);  // Set while boxes move.
  // At least `used_bytes()`. Shards reserve in steps, so that threads rarely write here.
  alignas(64) std::atomic<std::int64_t> reserved_bytes_{0};
  std::atomic<std::int64_t> ballast_bytes_{0};
};

}  // namespace once::internal

#endif  // ONCE_TABLE_TABLE_H_
