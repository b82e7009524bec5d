// Moving boxes out of sparse spans, whose gaps can serve only one size on one CPU.

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "table/table.h"

namespace once::internal {

void Table::Defragment() {
  // Gaps often fill or empty by themselves, so it waits a second unless memory is short.
  constexpr int kPatienceTicks = 1000 / Wheel::kTickMs;
  constexpr std::size_t kLeastGapBytes = 2 << 20;
  constexpr std::size_t kBucketsPerStep = 128;  // About 100 microseconds.

  Heap& heap = codec_.heap();
  const Heap::Usage usage = heap.usage();
  const bool pressing = !HasRoom(static_cast<std::int64_t>(usage.gap_bytes));
  if (!defragment_cursor_) {
    // A pass reads every slot, so it must gain in proportion to those too.
    const bool worthwhile =
        usage.gap_bytes > std::max({usage.block_bytes / 4, slot_bytes() / 16, kLeastGapBytes});
    fragmented_ticks_ = worthwhile ? fragmented_ticks_ + 1 : 0;
    if (fragmented_ticks_ <= (pressing ? 0 : kPatienceTicks)) return;
    fragmented_ticks_ = 0;
    heap.CondemnSparseSpans();
    defragment_cursor_ = 0;
  }

  const auto move_box = [&](Slot& slot) {
    if (slot.boxed()) slot.value = std::bit_cast<std::uint64_t>(Box::Rescue(heap, slot.box()));
  };
  for (int steps = pressing ? 2048 : 256; steps > 0 && defragment_cursor_; --steps) {
    Shard& shard = shards_[ShardOfCursor(*defragment_cursor_)];
    Acquire(shard);
    const absl::Cleanup release = [&shard] { shard.lock.Release(); };
    defragment_cursor_ = Scan(*defragment_cursor_, kBucketsPerStep, move_box);
    if (defragment_cursor_ == 0) defragment_cursor_.reset();
  }
}

}  // namespace once::internal
