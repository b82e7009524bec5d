#include "base/clock.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>

namespace once::internal {
namespace {

// A kernel without time namespaces has no such file.
std::int64_t ReadBootOffsetNanos() {
  std::ifstream offsets("/proc/self/timens_offsets");
  std::string clock;
  for (std::int64_t seconds = 0, nanos = 0; offsets >> clock >> seconds >> nanos;) {
    if (clock == "boottime") return seconds * 1'000'000'000 + nanos;
  }
  return 0;
}

}  // namespace

Clock::Clock(const TimeSource* source)
    : source_(source),
      boot_offset_nanos_(source != nullptr ? source->BootOffsetNanos() : ReadBootOffsetNanos()) {
  Set(WallNanos());
}

void Clock::Set(std::int64_t now_nanos, Millis unconfirmed) {
  unconfirmed_ = unconfirmed;
  base_nanos_ = now_nanos - BootNanos();
  Calibrate();
}

Millis Clock::ReadAndRemember(std::uint64_t cycle) const {
  constexpr std::int64_t kMostNanosPerCycle = 2;
  constexpr std::int64_t kMarginNanos = 5000;  // The counter may be read a little early.
  const std::int64_t nanos = NowNanos();
  const std::int64_t left =
      std::max<std::int64_t>(kNanosPerMilli - nanos % kNanosPerMilli - kMarginNanos, 0);
  last_reading_ = {.cycle = cycle,
                   .good_cycles = static_cast<std::uint64_t>(left / kMostNanosPerCycle),
                   .base_nanos = base_nanos_,
                   .now = nanos / kNanosPerMilli};
  return last_reading_.now;
}

void Clock::Calibrate() {
  // `Horizon` drops the fraction of a second, and the coarse clock may lag by one more second.
  constexpr Millis kMarginMs = 2000;
  const Millis monotonic = Read(CLOCK_MONOTONIC) / kNanosPerMilli;
  const Millis offset = source_ != nullptr ? kFarOffset : Now() - monotonic + kMarginMs;
  // Skipping small changes lets every core keep the offset in its cache.
  if (std::abs(offset - horizon_offset_.load()) > 100) horizon_offset_.store(offset);
}

Millis Clock::WallOffset() const {
  // The true offset lies between `least` and `most`, however long this thread is held up. The last
  // answer is kept while it is in that range, so that a deadline converts there and back exactly.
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
