// Time that moves only when a test moves it.

#ifndef ONCE_TESTS_SUPPORT_FAKE_TIME_H_
#define ONCE_TESTS_SUPPORT_FAKE_TIME_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>

#include "api/backend.h"
#include "api/local_backend.h"
#include "engine/engine.h"
#include "once/store.h"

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

// A store in memory that reclaims only when the test calls `EngineOf(store).Tidy()`.
inline Store StoreOn(const FakeTime& time, const Options& options = {}) {
  return MakeLocalStore(std::make_unique<Engine>(options, &time));
}

inline Engine& EngineOf(const Store& store) { return *store.backend().engine(); }

}  // namespace once::internal

#endif  // ONCE_TESTS_SUPPORT_FAKE_TIME_H_
