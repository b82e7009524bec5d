// Keeping the table's resident memory near what its entries count for.
//
// Deletes leave vacant slots, and gaps that can serve only one size on one CPU. What is done about
// them depends on how much is resident:
//
//   anything           the background closes gaps that have been large for a second
//   8% past the limit  it closes smaller gaps at once, and shrinks the shards to fit
//   16% past it        writers do the same before they return, so that they cannot outrun it

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "table/table.h"

namespace once::internal {
namespace {

constexpr std::size_t kLeastGainBytes = 2 << 20;

}  // namespace

std::int64_t Table::LimitPlus(int percent) const {
  const auto fixed = static_cast<std::int64_t>(rows_.Bytes(1) + kLeastGainBytes);
  return fixed + max_bytes() + max_bytes() / 100 * percent;
}

// Recovered entries may exceed the limit by themselves, which no packing can change. So writers
// pack again only after resident memory has grown.
std::int64_t Table::NextPackAbove() const {
  constexpr std::int64_t kLeastGrowthBytes = 1 << 20;
  return std::max(LimitPlus(kWritersPackPercent), resident_bytes() + kLeastGrowthBytes);
}

// The largest shard decides how many rows are in memory, so no shard shrinks below what it needs.
void Table::ShrinkShards() {
  const std::uint32_t largest = LargestShardSize();
  const std::uint32_t enough = BucketsFor(largest + largest / 64 + 1);
  for (Shard& shard : shards_) {
    if (buckets_[shard.number].get() <= enough) continue;
    Acquire(shard);
    const ReleaseOnExit release(shard.lock);
    if (shard.size.get() < Capacity(enough)) Resize(shard, enough);
  }
}

void Table::StartMovingBoxes(bool pressing) {
  // Gaps often fill or empty by themselves, so packing waits a second unless memory is short.
  constexpr int kPatienceTicks = 1000 / Wheel::kTickMs;
  const Heap::Usage usage = codec_.heap().usage();
  // A pass reads every slot, so it must gain in proportion to those too.
  const std::size_t least = pressing ? (usage.block_bytes + slot_bytes()) / 24
                                     : std::max(usage.block_bytes / 4, slot_bytes() / 16);
  const bool worthwhile = usage.gap_bytes > std::max(least, kLeastGainBytes);
  fragmented_ticks_ = worthwhile ? fragmented_ticks_ + 1 : 0;
  if (fragmented_ticks_ <= (pressing ? 0 : kPatienceTicks)) return;
  fragmented_ticks_ = 0;
  codec_.heap().CondemnSparseSpans();
  moving_cursor_ = 0;
}

void Table::MoveSomeBoxes() {
  constexpr std::size_t kBucketsPerStep = 128;  // About 100 microseconds.
  Shard& shard = shards_[ShardOfCursor(*moving_cursor_)];
  Acquire(shard);
  const ReleaseOnExit release(shard.lock);
  moving_cursor_ = Scan(*moving_cursor_, kBucketsPerStep, [this](Slot& slot) {
    if (!slot.boxed()) return;
    slot.value = std::bit_cast<std::uint64_t>(Box::Rescue(codec_.heap(), slot.box()));
  });
  if (moving_cursor_ == 0) moving_cursor_.reset();
}

void Table::PackInBackground() {
  codec_.FreeDiscarded();
  pack_above_ = std::min(pack_above_.load(), NextPackAbove());
  const bool pressing = resident_bytes() > LimitPlus(kPressingPercent);
  if (pressing) ShrinkShards();
  if (!moving_cursor_) StartMovingBoxes(pressing);
  for (int steps = pressing ? 2048 : 256; steps > 0 && moving_cursor_; --steps) MoveSomeBoxes();
  if (pressing) codec_.heap().Purge();
}

void Table::Pack() {
  WithinMemory([this] {
    const MutexLock upkeep(upkeep_);
    if (!needs_packing()) return;
    const absl::Cleanup set_next = [this] { pack_above_ = NextPackAbove(); };
    codec_.FreeDiscarded();
    ShrinkShards();
    rows_.Prepare(1);
    codec_.heap().Purge();
    // A pass that was under way knows nothing of the newest gaps, so there may be a second.
    for (int pass = 0; pass < 2 && resident_bytes() > LimitPlus(kPackedPercent); ++pass) {
      if (!moving_cursor_) StartMovingBoxes(/*pressing=*/true);
      while (moving_cursor_) MoveSomeBoxes();
      codec_.heap().Purge();
    }
  });
}

}  // namespace once::internal
