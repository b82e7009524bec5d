// Time that moves only when a test moves it.

#ifndef ONCE_TESTING_FAKE_TIME_H_
#define ONCE_TESTING_FAKE_TIME_H_

#include <atomic>
#include <chrono>
#include <cstdint>

#include "base/clock.h"

namespace once::internal {

class FakeTime : public TimeSource {
 public:
  [[nodiscard]] std::int64_t BootNanos() const override { return boot_ + boot_offset_; }
  [[nodiscard]] std::int64_t BootOffsetNanos() const override { return boot_offset_; }
  [[nodiscard]] std::int64_t WallNanos() const override { return wall_; }

  void Advance(std::chrono::nanoseconds span) {
    boot_ += span.count();
    wall_ += span.count();
  }
  void StepWallClock(std::chrono::nanoseconds step) { wall_ += step.count(); }
  // Only while no store uses this time.
  void EnterTimeNamespace(std::chrono::nanoseconds boot_offset) {
    boot_offset_ = boot_offset.count();
  }

 private:
  std::int64_t boot_offset_ = 0;
  std::atomic<std::int64_t> boot_{1'000'000'000};
  std::atomic<std::int64_t> wall_{1'800'000'000'000'000'000};
};

}  // namespace once::internal

#endif  // ONCE_TESTING_FAKE_TIME_H_
