// Inserting, scanning, counting and checking. Resizing and expiry are in upkeep.cc, and giving
// memory back is in packing.cc.

#include "table/table.h"

#include <algorithm>
#include <bit>

namespace once::internal {

Table::Table(std::size_t shards, std::size_t max_bytes, std::size_t address_bytes,
             const Hasher::Seeds& seeds, Millis now)
    : shard_count_(std::bit_ceil(static_cast<std::uint32_t>(std::min<std::size_t>(shards, 65536)))),
      shard_mask_(shard_count_ - 1),
      rows_(shard_count_, address_bytes),
      shards_(shard_count_),
      buckets_(shard_count_),
      codec_(seeds, max_bytes),
      wheel_(shard_count_, now) {
  SetMaxBytes(max_bytes);
  for (std::uint32_t number = 0; number < shard_count_; ++number) {
    rows_.Claim(0, 1);
    shards_[number].number = number;
    shards_[number].due = {kNever};
    buckets_[number].Set(1);
  }
}

void Table::SetMaxBytes(std::size_t max_bytes) {
  const auto limit = static_cast<std::int64_t>(std::min<std::size_t>(max_bytes, INT64_MAX / 2));
  max_bytes_.Set(limit);
  reserve_step_.Set(std::min<std::int64_t>(limit / shard_count_ / 128, 64 << 10));
  pack_above_ = LimitPlus(kWritersPackPercent);
}

Table::~Table() {
  for (const Shard& shard : shards_) {
    if (kAssertions) Check(shard);
    if (shard.box_bytes.get() == 0) continue;
    for (std::uint32_t index = 0; index < buckets_[shard.number].get(); ++index) {
      rows_.At(shard.number, index).ForEachEntry([this](const Slot& slot) {
        if (slot.boxed()) codec_.Delete(slot.box());
      });
    }
  }
  codec_.FreeDiscarded();
  ONCE_ASSERT(codec_.heap().usage().block_bytes == 0);
}

[[gnu::always_inline]] inline void Table::Account(Shard& shard, const Slot& slot, int sign) {
  shard.size.Add(sign);
  if (codec_.IsFlushed(slot)) [[unlikely]] {
    shard.flushed.Add(sign);
  } else if (slot.space() != kRandomSpace) {
    Shard::Count& count = shard.census[static_cast<std::size_t>(slot.space())];
    count.entries.Add(sign);
    count.expiring.Add(slot.deadline() != kNever ? sign : 0);
  }
  if (slot.boxed()) AddBoxBytes(shard, sign * slot.box()->bytes());
}

void Table::Insert(const Slot& entry, Millis now) {
  Shard& shard = ShardOf(entry.hash);
  shard.lock.AssertHeld();
  try {
    if (IsFull(shard)) Grow(shard, now);
  } catch (const std::bad_alloc&) {
    if (entry.boxed()) codec_.Delete(entry.box());
    throw;
  }
  for (std::uint32_t index = Home(entry.hash);; index = Next(shard.number, index)) {
    const Rows::Site site = rows_.At(shard.number, index);
    if (const Summary::Lanes vacant = site.summary->vacant()) {
      site.Put(vacant.first(), entry);
      Account(shard, entry, 1);
      NoteInsert(shard, index, entry);
      return;
    }
    site.summary->AddPassed(1);
  }
}

void Table::Replace(Slot& slot, const Slot& entry) {
  Shard& shard = ShardOf(entry.hash);
  shard.lock.AssertHeld();
  Account(shard, slot, -1);
  slot = entry;
  Account(shard, entry, 1);
  // `NoteInsert` would need the bucket's index first, and `BlockOf` costs a division.
  if (MayBeDueFirst(shard, entry)) {
    NoteDeadline(shard, rows_.BlockOf(slot) * kBlockBuckets, entry.near_deadline());
  }
}

void Table::Remove(Slot& slot) {
  Shard& shard = ShardOf(slot.hash);
  shard.lock.AssertHeld();
  const auto [bucket, summary] = rows_.Of(slot);
  for (std::uint32_t index = Home(slot.hash); rows_.At(shard.number, index).bucket != bucket;
       index = Next(shard.number, index)) {
    rows_.At(shard.number, index).summary->AddPassed(-1);
  }
  summary->Vacate(static_cast<unsigned>(&slot - bucket->slots.data()));
  Account(shard, slot, -1);
}

void Table::Destroy(Slot& slot) {
  Box* const box = slot.boxed() ? slot.box() : nullptr;
  Remove(slot);
  if (box != nullptr) codec_.Delete(box);
}

void Table::NoteDeadline(Shard& shard, std::uint32_t index, Millis deadline) {
  if (deadline == Slot::kFar) return;
  Millis& due = shard.due[index / kBlockBuckets];
  if (deadline >= due) return;
  due = deadline;
  Schedule(shard, deadline);
}

std::uint64_t Table::Scan(std::uint64_t cursor, std::size_t buckets,
                          absl::FunctionRef<void(Slot&)> visit) {
  const std::uint32_t shard = ShardOfCursor(cursor);
  ONCE_ASSERT(shards_[shard].lock.held());
  const std::uint64_t size = buckets_[shard].get();
  const std::uint64_t from = static_cast<std::uint32_t>(cursor);
  const std::uint64_t first = from * size >> 32;
  const std::uint64_t end = first + std::clamp<std::uint64_t>(buckets, 1, size - first);
  const std::uint64_t to = ((end << 32) + size - 1) / size;  // The first place with its home there.

  auto index = static_cast<std::uint32_t>(first);
  for (std::uint64_t step = first; step < first + size; ++step, index = Next(shard, index)) {
    const Rows::Site site = rows_.At(shard, index);
    site.ForEachEntry([&](Slot& slot) {
      if (Place(slot.hash) >= from && Place(slot.hash) < to && !codec_.IsFlushed(slot)) visit(slot);
    });
    if (step + 1 >= end && !site.summary->passed()) break;
  }
  const std::uint64_t next = (std::uint64_t{shard} << 32) + to;
  return ShardOfCursor(next) == shard_count_ ? 0 : next;
}

void Table::AddBoxBytes(Shard& shard, std::int64_t change) {
  shard.box_bytes.Add(change);
  const std::int64_t spare = shard.reserved_bytes - UsedBytes(shard);
  if (spare < 0 || spare > 2 * reserve_step_.get()) Reserve(shard);
}

void Table::Reserve(Shard& shard) {
  const std::int64_t wanted = UsedBytes(shard) + reserve_step_.get();
  reserved_bytes_.fetch_add(wanted - shard.reserved_bytes, std::memory_order_relaxed);
  shard.reserved_bytes = wanted;
}

std::int64_t Table::used_bytes() const {
  std::int64_t total = ballast_bytes_.load(std::memory_order_relaxed);
  for (const Shard& shard : shards_) total += UsedBytes(shard);
  return total;
}

Census Table::Count(Space space) const {
  Census total;
  for (const Shard& shard : shards_) {
    if (space == kRandomSpace) {
      std::int64_t rest = std::int64_t{shard.size.get()} - shard.flushed.get();
      for (const Shard::Count& count : shard.census) rest -= count.entries.get();
      total.entries += static_cast<std::uint64_t>(std::max<std::int64_t>(rest, 0));
    } else {
      const Shard::Count& count = shard.census[static_cast<std::size_t>(space)];
      total.entries += count.entries.get();
      total.expiring += count.expiring.get();
    }
  }
  return total;
}

void Table::CheckOrder(const Shard& shard) {
  // A thread releases all of its shards together, so the last one that it waited for is its
  // highest.
  thread_local const Table* last_table = nullptr;
  thread_local std::uint32_t last = 0;
  const bool holds_last = last_table == this && last < shard_count_ && shards_[last].lock.held();
  ONCE_ASSERT(!holds_last || last < shard.number);
  ONCE_ASSERT(!shard.lock.held());
  last_table = this;
  last = shard.number;
}

void Table::Check(const Shard& shard) {
  std::array<Census, kSpaces> census{};
  Census flushed;
  std::uint32_t size = 0;
  std::int64_t box_bytes = shard.other_bytes;
  for (std::uint32_t index = 0; index < buckets_[shard.number].get(); ++index) {
    const Millis due = shard.due[index / kBlockBuckets];
    rows_.At(shard.number, index).ForEachEntry([&](const Slot& slot) {
      ++size;
      Census& count =
          codec_.IsFlushed(slot) ? flushed : census[static_cast<std::size_t>(slot.space())];
      ++count.entries;
      count.expiring += slot.deadline() != kNever ? 1 : 0;
      if (slot.boxed()) box_bytes += slot.box()->bytes();
      if (slot.indexed() != nullptr) slot.indexed()->Check();

      ONCE_ASSERT(ShardNumber(slot.hash) == shard.number);
      for (std::uint32_t at = Home(slot.hash); at != index; at = Next(shard.number, at)) {
        ONCE_ASSERT(rows_.At(shard.number, at).summary->passed());
      }
      ONCE_ASSERT(slot.near_deadline() == Slot::kFar || due <= slot.near_deadline());
    });
  }
  ONCE_ASSERT(size == shard.size.get());
  ONCE_ASSERT(flushed.entries == shard.flushed.get());
  ONCE_ASSERT(box_bytes == shard.box_bytes.get());
  for (std::size_t space = 0; space < kSpaces; ++space) {
    if (static_cast<Space>(space) == kRandomSpace) continue;
    ONCE_ASSERT(census[space].entries == shard.census[space].entries.get());
    ONCE_ASSERT(census[space].expiring == shard.census[space].expiring.get());
  }
}

}  // namespace once::internal
