// Emptying a space at once, and freeing its entries afterwards.
//
// Each slot records the generation that its space had when the entry was written. A flush starts
// the next generation, which hides the older entries from lookups, scans and the census. They keep
// their memory until they are freed.

#include <algorithm>

#include "table/table.h"

namespace once::internal {

bool Table::has_flushed() const {
  return std::ranges::any_of(shards_, [](const Shard& shard) { return shard.flushed.get() > 0; });
}

std::optional<Table::Flushed> Table::Flush(Space space) {
  ONCE_ASSERT(space != kRandomSpace);
  const auto index = static_cast<std::size_t>(space);
  if (!has_flushed()) unfreed_generations_ = {};
  if (unfreed_generations_[index] == Slot::kGenerations - 1) return std::nullopt;
  Flushed flushed{space, std::vector<Census>(shard_count_)};
  for (Shard& shard : shards_) {
    ONCE_ASSERT(shard.lock.held());
    Shard::Count& count = shard.census[index];
    flushed.census[shard.number] = {count.entries.get(), count.expiring.get()};
    shard.flushed.Add(count.entries.get());
    count.entries.Set(0);
    count.expiring.Set(0);
  }
  ++unfreed_generations_[index];
  codec_.set_generation(space, codec_.generation(space) + 1);
  return flushed;
}

void Table::Unflush(const Flushed& flushed) {
  const auto index = static_cast<std::size_t>(flushed.space);
  for (Shard& shard : shards_) {
    Shard::Count& count = shard.census[index];
    ONCE_ASSERT(shard.lock.held() && count.entries.get() == 0);
    const auto [entries, expiring] = flushed.census[shard.number];
    shard.flushed.Add(-static_cast<std::int64_t>(entries));
    count.entries.Set(static_cast<std::uint32_t>(entries));
    count.expiring.Set(static_cast<std::uint32_t>(expiring));
  }
  --unfreed_generations_[index];
  codec_.set_generation(flushed.space, codec_.generation(flushed.space) - 1);
}

std::uint32_t Table::FreeSomeFlushed(Shard& shard, std::uint32_t index) {
  constexpr int kBucketsPerStep = 256;  // With boxes to free, about 100 microseconds.
  // The shard may have been resized since the last step, so the steps go round until none is left.
  if (index >= buckets_[shard.number].get()) index = 0;
  for (int left = kBucketsPerStep; left > 0 && shard.flushed.get() > 0; --left) {
    rows_.At(shard.number, index + kBlockBuckets).Prefetch();
    rows_.At(shard.number, index).ForEachEntry([this](Slot& slot) {
      if (codec_.IsFlushed(slot)) Destroy(slot);
    });
    index = Next(shard.number, index);
  }
  return index;
}

void Table::FreeFlushed() {
  for (Shard& shard : shards_) {
    for (std::uint32_t index = 0; shard.flushed.get() > 0;) {
      Acquire(shard);
      index = FreeSomeFlushed(shard, index);
      shard.lock.Release();
    }
  }
  codec_.FreeDiscarded();
}

bool Table::FreeFlushedForRoom(std::span<const std::uint32_t> held, std::int64_t extra_bytes) {
  const auto free_in = [&](Shard& shard) {
    shard.lock.AssertHeld();
    for (std::uint32_t index = 0; shard.flushed.get() > 0 && !HasRoom(extra_bytes);) {
      index = FreeSomeFlushed(shard, index);
    }
  };
  for (Shard& shard : shards_) {
    if (shard.flushed.get() == 0) continue;
    if (std::ranges::binary_search(held, shard.number)) {
      free_in(shard);
    } else if (shard.lock.TryAcquire()) {
      free_in(shard);
      shard.lock.Release();
    }
    if (HasRoom(extra_bytes)) return true;
  }
  return HasRoom(extra_bytes);
}

}  // namespace once::internal
