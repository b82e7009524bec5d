// The store's time. It starts at the Unix time and then follows elapsed time, suspends included,
// whatever the wall clock does.

#ifndef ONCE_BASE_CLOCK_H_
#define ONCE_BASE_CLOCK_H_

#include <atomic>
#include <cstdint>
#include <ctime>

#include "base/types.h"

namespace once::internal {

// The seam through which tests inject time.
class TimeSource {
 public:
  virtual ~TimeSource() = default;
  [[nodiscard]] virtual std::int64_t BootNanos() const = 0;  // As CLOCK_BOOTTIME.
  [[nodiscard]] virtual std::int64_t WallNanos() const = 0;  // As CLOCK_REALTIME.
  // What the process's time namespace adds to the machine's boot clock.
  [[nodiscard]] virtual std::int64_t BootOffsetNanos() const { return 0; }
};

// Safe from any thread, except for `Set`.
class Clock {
 public:
  static constexpr std::int64_t kNanosPerMilli = 1'000'000;

  // `source` outlives the clock. Null means the system's clocks.
  explicit Clock(const TimeSource* source);

  // Reading the system's clock waits for every memory load in flight. So a thread reuses its last
  // reading while the processor's cycle counter shows that the millisecond cannot have changed.
  [[nodiscard]] Millis Now() const {
#if defined(__x86_64__)
    if (source_ == nullptr) {
      const std::uint64_t cycle = __builtin_ia32_rdtsc();
      const Reading last = last_reading_;
      if (cycle - last.cycle < last.good_cycles && last.base_nanos == base_nanos_) [[likely]] {
        return last.now;
      }
      return ReadAndRemember(cycle);
    }
#endif
    return NowNanos() / kNanosPerMilli;
  }
  [[nodiscard]] std::int64_t NowNanos() const { return base_nanos_ + BootNanos(); }

  // The horizon is an upper bound on the present time, a second or two ahead, at a fifth of the
  // cost of `Now`. An entry whose deadline is later, as most are, is live without an exact reading.
  [[nodiscard]] Millis Horizon() const {
    timespec coarse;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &coarse);
    return coarse.tv_sec * 1000 + horizon_offset_.load(std::memory_order_relaxed);
  }

  // Unix time minus the store's time. It changes only when someone sets the wall clock.
  [[nodiscard]] Millis WallOffset() const;

  [[nodiscard]] std::int64_t BootNanos() const {
    return source_ != nullptr ? source_->BootNanos() : Read(CLOCK_BOOTTIME);
  }
  [[nodiscard]] std::int64_t WallNanos() const {
    return source_ != nullptr ? source_->WallNanos() : Read(CLOCK_REALTIME);
  }

  // The boot clock as it reads outside every time namespace, which all processes agree on.
  [[nodiscard]] std::int64_t MachineBootNanos() const { return BootNanos() - boot_offset_nanos_; }

  // How much of the store's time, since its creation, is downtime that only the wall clock vouched
  // for. That time does not count against the life of a request.
  [[nodiscard]] Millis unconfirmed() const { return unconfirmed_; }

  // Carries on from a stored time. Call it only before other threads use the clock.
  void Set(std::int64_t now_nanos, Millis unconfirmed = 0);

  // The coarse clock stands still in a suspend. Calling this often makes `Horizon` notice one.
  void Calibrate();
  // For a caller that stops calibrating. Until the next `Calibrate`, the horizon is later than any
  // deadline in a slot, so every decision reads the exact time.
  void Uncalibrate() { horizon_offset_.store(kFarOffset); }

 private:
  static constexpr Millis kFarOffset = kNever / 2;

  struct Reading {
    std::uint64_t cycle;
    std::uint64_t good_cycles;
    std::int64_t base_nanos;  // Of the clock that was read.
    Millis now;
  };
  static constinit inline thread_local Reading last_reading_{};

  [[nodiscard]] Millis ReadAndRemember(std::uint64_t cycle) const;
  static std::int64_t Read(clockid_t clock) {
    timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
  }

  const TimeSource* source_;
  std::int64_t base_nanos_ = 0;
  std::atomic<Millis> horizon_offset_{0};
  mutable std::atomic<Millis> wall_offset_{0};
  std::int64_t boot_offset_nanos_;
  Millis unconfirmed_ = 0;
};

}  // namespace once::internal

#endif  // ONCE_BASE_CLOCK_H_
