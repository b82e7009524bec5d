#include "store/clock.h"

#include <cstdlib>

namespace once::internal {

Clock::Clock(const TimeSource* source) : source_(source) { Set(WallNanos()); }

void Clock::Set(std::int64_t now_nanos) {
  base_nanos_ = now_nanos - BootNanos();
  Calibrate();
}

void Clock::Calibrate() {
  // One second because `Horizon` drops the fraction, and one for a coarse clock that lags.
  constexpr Millis kMarginMs = 2000;
  const Millis monotonic = Read(CLOCK_MONOTONIC) / kNanosPerMilli;
  const Millis offset = source_ != nullptr ? kNever / 2 : Now() - monotonic + kMarginMs;
  // Leaving it alone keeps its cache line shared.
  if (std::abs(offset - horizon_offset_.load()) > 100) horizon_offset_.store(offset);
}

Millis Clock::WallOffset() const {
  // The true offset lies between these two, however long this thread was held up in between. The
  // last answer stands while it fits, so that a deadline converts there and back exactly.
  const std::int64_t before = NowNanos();
  const std::int64_t wall = WallNanos();
  const Millis most = (wall - before) / kNanosPerMilli;
  const Millis least = (wall - NowNanos()) / kNanosPerMilli;
  const Millis last = wall_offset_.load(std::memory_order_relaxed);
  if (last >= least - 1 && last <= most + 1) return last;
  wall_offset_.store(least, std::memory_order_relaxed);
  return least;
}

}  // namespace once::internal
