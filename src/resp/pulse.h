// A number that a thread changes every 2 ms. Comparing it before and after a command shows whether
// time has passed, for a tenth of the cost of the cheapest clock.

#ifndef ONCE_RESP_PULSE_H_
#define ONCE_RESP_PULSE_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>

#include "base/mutex.h"
#include "base/worker.h"

namespace once::resp {

// Thread-safe. The thread starts with the first KeepBeating, and sleeps soon after the last.
class Pulse {
 public:
  // Twice the number of beats so far, plus one if another is to follow.
  using State = uint64_t;

  // Beats are never closer than this. On a busy machine they may be much further apart.
  static constexpr std::chrono::milliseconds kPeriod{2};

  Pulse() { idleness_.StayAsleep(); }

  State Read() const { return state_.load(std::memory_order_relaxed); }
  static bool Beating(State state) { return state % 2 == 1; }
  // The least time that can have passed between two states.
  static std::chrono::nanoseconds LeastTime(State first, State second) {
    const auto beats = static_cast<int64_t>(second / 2 - first / 2);
    return kPeriod * (beats > 0 ? beats - 1 : 0);
  }

  // It does not throw. If the system refuses a thread, the pulse stays still.
  void KeepBeating();
  // One beat. Only the thread calls this, or a test in its place.
  void Beat() { state_ = (Read() | 1) + 2; }

 private:
  internal::Worker::Rest Step();

  alignas(64) std::atomic<State> state_ = 0;
  alignas(64) internal::Idleness idleness_;
  internal::Mutex mutex_;
  std::optional<internal::Worker> thread_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace once::resp

#endif  // ONCE_RESP_PULSE_H_
