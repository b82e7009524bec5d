// The TTL wheel: which shards to visit, and when.

#ifndef ONCE_TABLE_WHEEL_H_
#define ONCE_TABLE_WHEEL_H_

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <vector>

#include "base/types.h"

namespace once::internal {

// Each spoke is a set of shards. The wheel holds nothing for an entry, so its size is fixed and
// deleting an entry never touches it. Any thread may schedule; one thread at a time turns it.
class Wheel {
 public:
  static constexpr Millis kTickMs = 32;
  static constexpr std::int64_t kSpokes = 64;

  Wheel(std::size_t shards, Millis now)
      : words_((shards + 63) / 64), spokes_(words_ * kSpokes), hand_(now / kTickMs) {}

  // Asks for a visit just after `deadline`, or in one turn if that is sooner, and returns the
  // visit's time. Racing with the hand makes the visit one turn late, which delays only memory.
  Millis Schedule(std::size_t shard, Millis deadline) {
    const std::int64_t hand = hand_.load(std::memory_order_relaxed);
    const std::int64_t tick = std::clamp(deadline / kTickMs + 1, hand + 1, hand + kSpokes - 1);
    Word(tick, shard / 64).fetch_or(std::uint64_t{1} << (shard % 64));
    return tick * kTickMs;
  }

  // Moves the hand to `now`, and calls `visit(shard)` for each request that it passed.
  void Turn(Millis now, auto visit) {
    const std::int64_t last = now / kTickMs;
    const std::int64_t first = std::max(hand_.exchange(last) + 1, last - kSpokes + 1);
    for (std::size_t word = 0; word < words_; ++word) {
      std::uint64_t shards = 0;
      for (std::int64_t tick = first; tick <= last; ++tick) shards |= Word(tick, word).exchange(0);
      for (; shards != 0; shards &= shards - 1) {
        visit(word * 64 + static_cast<std::size_t>(std::countr_zero(shards)));
      }
    }
  }

 private:
  std::atomic<std::uint64_t>& Word(std::int64_t tick, std::size_t word) {
    return spokes_[static_cast<std::size_t>(tick % kSpokes) * words_ + word];
  }

  std::size_t words_;
  std::vector<std::atomic<std::uint64_t>> spokes_;
  std::atomic<std::int64_t> hand_;
};

}  // namespace once::internal

#endif  // ONCE_TABLE_WHEEL_H_
