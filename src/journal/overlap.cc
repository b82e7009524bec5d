#include "journal/overlap.h"

#include <algorithm>

namespace once::journal {
namespace {

// The time of a larger group shows the disk's bandwidth rather than its delay.
constexpr std::uint64_t kLargestSampleBytes = 256 << 10;
constexpr std::uint64_t kLongestPause = 32 << 10;
// A call then waits a twelfth of a sync, on average, before its own begins.
constexpr int kStartsPerSync = 6;

// Moves a running median by a share of itself, so that no one outlier moves it far.
void Follow(Overlap::Duration& median, Overlap::Duration sample, int share) {
  median = std::clamp(sample, median - median / share, median + median / share);
  median = std::max<Overlap::Duration>(median, std::chrono::microseconds(10));
}

}  // namespace

void Overlap::Note(std::uint64_t group_bytes, Duration took, bool alone) {
  if (group_bytes > kLargestSampleBytes) return;
  if (alone) Follow(alone_, took, 8);
  if (!pays()) {
    pause_left_ -= std::min<std::uint64_t>(pause_left_, 1);
    crowded_ = alone_;
  } else if (!alone) {
    // One hiccup of the disk delays every sync that is under way, so this median moves slowly.
    Follow(crowded_, took, 32);
    next_pause_ = std::max(next_pause_ - 1, kShortestPause);
    // Taking turns costs a call between one and a half syncs and two.
    if (crowded_ > alone_ * 7 / 4) {
      pause_left_ = next_pause_;
      next_pause_ = std::min(2 * next_pause_, kLongestPause);
    }
  }
}

bool Overlap::pays() const {
  return slow_sync_ == Duration::zero() || (alone_ >= slow_sync_ && pause_left_ == 0);
}

Overlap::Duration Overlap::spacing() const {
  return slow_sync_ == Duration::zero() ? Duration::zero() : alone_ / kStartsPerSync;
}

}  // namespace once::journal
