// The table's growing, shrinking and reclaiming of expired entries.

#include <algorithm>
#include <memory>
#include <span>

#include "table/table.h"

namespace once::internal {
namespace {

// With boxes to free, this many blocks take about 100 microseconds.
constexpr std::size_t kBlocksPerStep = 32;

Millis Due(const Slot& slot) {
  return slot.near_deadline() == Slot::kFar ? kNever : slot.near_deadline();
}

}  // namespace

void Table::Grow(Shard& shard, Millis now) {
  const std::uint32_t size = shard.size.get();
  Sweep(shard, now, 0, kBlocksPerStep);
  if (shard.size.get() == size) Resize(shard, Larger(buckets_[shard.number].get()));
}

// The first shard to grow takes memory for all, so tokens avoid a full shard for as long as they
// can. Once others have grown, avoiding it only wastes draws. A shard chosen by the hash stands for
// the others.
bool Table::InsertIfBehind(Slot entry) {
  const std::uint32_t other = ShardNumber(entry.hash << 32);
  if (buckets_[other].get() <= buckets_[ShardNumber(entry.hash)].get()) return false;
  return WithinMemory([&] { Insert(entry, 0); });
}

void Table::Resize(Shard& shard, std::uint32_t buckets) {
  const std::uint32_t number = shard.number;
  const std::uint32_t old_buckets = buckets_[number].get();

  // Whatever can throw comes before the first change. A vector would zero `entries`.
  const auto entries = std::make_unique_for_overwrite<Slot[]>(shard.size.get() + 1);
  std::vector<std::uint16_t> filled(buckets);
  std::vector<Millis> due(Rows::Blocks(buckets), kNever);
  rows_.Claim(old_buckets, buckets);

  Slot* end = entries.get();
  // The hardware cannot guess where the next block is.
  constexpr std::uint32_t kLead = 3 * kBlockBuckets;
  const std::uint32_t touched = std::max(old_buckets, buckets);
  for (std::uint32_t index = 0; index < std::min(kLead, touched); ++index) {
    rows_.At(number, index).Prefetch();
  }
  for (std::uint32_t index = 0; index < touched; ++index) {
    if (index + kLead < touched) rows_.At(number, index + kLead).Prefetch();
    if (index >= old_buckets) continue;
    const Rows::Site site = rows_.At(number, index);
    const Summary::Lanes taken = site.summary->taken();
    site.summary->Clear();
    // Copying all four costs less than a mispredicted branch.
#pragma GCC unroll 4
    for (unsigned slot = 0; slot < Bucket::kSlots; ++slot) {
      *end = site.bucket->slots[slot];
      end += taken.Has(slot) ? 1 : 0;
    }
  }

  buckets_[number].Set(buckets);
  const auto place = [&](const Slot& entry, std::uint32_t index) __attribute__((always_inline)) {
    rows_.At(number, index).Put(filled[index]++, entry);
    due[index / kBlockBuckets] = std::min(due[index / kBlockBuckets], Due(entry));
  };
  // Entries that fit their home go first, so that one from elsewhere never pushes them out.
  std::size_t homeless = 0;
  for (const Slot& entry : std::span(entries.get(), end)) {
    if (const std::uint32_t home = Home(entry.hash, buckets); filled[home] < Bucket::kSlots) {
      place(entry, home);
    } else {
      entries[homeless++] = entry;
    }
  }
  for (const Slot& entry : std::span(entries.get(), homeless)) {
    std::uint32_t index = Home(entry.hash, buckets);
    for (; filled[index] == Bucket::kSlots; index = Next(number, index)) {
      rows_.At(number, index).summary->AddPassed(1);
    }
    place(entry, index);
  }
  shard.due = std::move(due);
  shard.latest_due = std::ranges::max(shard.due);
  Schedule(shard, std::ranges::min(shard.due));
}

std::size_t Table::Sweep(Shard& shard, Millis now, std::size_t block, std::size_t limit) {
  for (; block < shard.due.size() && limit > 0; ++block) {
    if (shard.due[block] >= now) continue;
    --limit;
    Millis due = kNever;
    const auto first = static_cast<std::uint32_t>(block * kBlockBuckets);
    const std::uint32_t end = std::min(first + kBlockBuckets, buckets_[shard.number].get());
    for (std::uint32_t index = first; index < end; ++index) {
      rows_.At(shard.number, index).ForEachEntry([&](Slot& slot) {
        // A flush that is undone must find all of its entries.
        if (Due(slot) >= now || codec_.IsFlushed(slot)) {
          due = std::min(due, Due(slot));
          return;
        }
        shard.lock.AssertHeld();
        shard.NoteExpired(slot);
        Destroy(slot);
        shard.expired.Add(1);
      });
    }
    shard.due[block] = due;
    shard.latest_due = std::max(shard.latest_due, due);
  }
  return block;
}

void Table::Schedule(Shard& shard, Millis deadline) {
  if (shard.visit == kNever || deadline < shard.visit - Wheel::kTickMs) {
    shard.visit = wheel_.Schedule(shard.number, deadline);
  }
}

void Table::Visit(Shard& shard, Millis now) {
  Acquire(shard);
  if (kAssertions) Check(shard);
  if (shard.visit <= now) {  // Otherwise an earlier visit has replaced this one.
    for (std::size_t block = 0;
         (block = Sweep(shard, now, block, kBlocksPerStep)) < shard.due.size();) {
      shard.lock.Release();
      Acquire(shard);
    }
    if (const std::uint32_t enough = ShrunkSize(shard); enough < buckets_[shard.number].get()) {
      WithinMemory([&] {
        shard.lock.AssertHeld();
        Resize(shard, enough);
      });
    }
    if (shard.reserved_bytes > UsedBytes(shard) + 2 * reserve_step_.get()) Reserve(shard);

    shard.latest_due = std::ranges::max(shard.due);
    shard.visit = kNever;
    // Deleting never touches the wheel, so a shard that could shrink is visited on every turn.
    const Millis due = std::ranges::min(shard.due);
    if (due != kNever || buckets_[shard.number].get() > 1) Schedule(shard, due);
  }
  shard.lock.Release();
}

// The smallest size that is at most half full. A shard shrinks only if that frees a third.
std::uint32_t Table::ShrunkSize(const Shard& shard) const {
  const std::uint32_t buckets = buckets_[shard.number].get();
  std::uint32_t enough = 1;
  while (enough * Bucket::kSlots < shard.size.get() * 2) enough = Larger(enough);
  return enough * 3 <= buckets * 2 ? enough : buckets;
}

std::uint32_t Table::BucketsFor(std::uint32_t entries) {
  std::uint32_t buckets = 1;
  while (Capacity(buckets) < entries) buckets = Larger(buckets);
  return buckets;
}

std::uint32_t Table::LargestShardSize() const {
  std::uint32_t largest = 0;
  for (const Shard& shard : shards_) largest = std::max(largest, shard.size.get());
  return largest;
}

// The first shard to grow touches every new row, so have them ready some ticks ahead, but not so
// far ahead that a burst which then stops leaves much memory idle.
void Table::PrepareRows() {
  const std::uint32_t largest = LargestShardSize();
  const std::uint32_t growth = largest - std::min(largest_size_, largest);
  const std::uint32_t expected = largest + std::min(4 * growth, largest / 20);
  largest_size_ = largest;
  const std::uint32_t buckets = BucketsFor(largest);
  const auto ahead =
      static_cast<std::int64_t>(rows_.Bytes(Larger(buckets)) + codec_.heap().resident_bytes());
  rows_.Prepare(Capacity(buckets) < expected && ahead < LimitPlus(kPackedPercent) ? Larger(buckets)
                                                                                  : buckets);
}

void Table::Reclaim(Millis now) {
  WithinMemory([&] {
    const MutexLock upkeep(upkeep_);
    wheel_.Turn(now, [&](std::size_t number) { Visit(shards_[number], now); });
    PackInBackground();
  });
  ReadyMemory();
}

void Table::ReadyMemory() {
  WithinMemory([this] {
    const MutexLock upkeep(upkeep_);
    PrepareRows();
    codec_.heap().Tidy(
        static_cast<std::size_t>(std::max<std::int64_t>(max_bytes() - resident_bytes(), 0)));
  });
}

Millis Table::NextWork() {
  const MutexLock upkeep(upkeep_);
  if (moving_cursor_ || fragmented_ticks_ > 0) return 0;
  Millis next = kNever;
  for (Shard& shard : shards_) {
    Acquire(shard);
    const ReleaseOnExit release(shard.lock);
    if (ShrunkSize(shard) < buckets_[shard.number].get()) return 0;
    next = std::min(next, std::ranges::min(shard.due));
  }
  return next;
}

}  // namespace once::internal
