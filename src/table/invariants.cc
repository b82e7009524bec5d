// What the table asserts about itself, in builds that have assertions.

#include <array>

#include "table/table.h"

namespace once::internal {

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
  std::uint32_t size = 0;
  std::int64_t box_bytes = shard.other_bytes;
  for (std::uint32_t index = 0; index < buckets_[shard.number].get(); ++index) {
    rows_.At(shard.number, index).ForEachEntry([&](const Slot& slot) {
      ++size;
      Census& count = census[static_cast<std::size_t>(slot.space())];
      ++count.entries;
      count.expiring += slot.deadline() != kNever ? 1 : 0;
      if (slot.boxed()) box_bytes += slot.box()->bytes();
      if (slot.boxed() && slot.box()->fields() != nullptr) slot.box()->fields()->Check();

      ONCE_ASSERT(ShardNumber(slot.hash) == shard.number);
      for (std::uint32_t at = Home(slot.hash); at != index; at = Next(shard.number, at)) {
        ONCE_ASSERT(rows_.At(shard.number, at).summary->passed());
      }
      ONCE_ASSERT(slot.near_deadline() == Slot::kFar ||
                  shard.due[index / kBlockBuckets] <= slot.near_deadline());
    });
  }
  ONCE_ASSERT(size == shard.size.get());
  ONCE_ASSERT(box_bytes == shard.box_bytes.get());
  for (std::size_t space = 0; space < kSpaces; ++space) {
    if (static_cast<Space>(space) == kRandomSpace) continue;
    ONCE_ASSERT(census[space].entries == shard.census[space].entries.get());
    ONCE_ASSERT(census[space].expiring == shard.census[space].expiring.get());
  }
}

}  // namespace once::internal
