// A shard's lock: one atomic exchange to take, one plain store to release.

#ifndef ONCE_TABLE_LOCK_H_
#define ONCE_TABLE_LOCK_H_

#include <atomic>
#include <cstdint>

#include "base/assert.h"

namespace once::internal {

// Waiters spin briefly and then sleep, since pure spinning collapses with more threads than cores.
// Releasing has no fence, so it can miss a waiter that is just falling asleep; sleeps are
// therefore bounded.
class Lock {
 public:
  // Returns whether it had to wait.
  bool Acquire() {
    if (TryAcquire()) [[likely]] {
      return false;
    }
    Wait();
    return true;
  }

  bool TryAcquire() {
    if (held_.exchange(1, std::memory_order_acquire) != 0) return false;
    if (kAssertions) holder_.store(ThisThread(), std::memory_order_relaxed);
    return true;
  }

  // Whether this thread holds it. Only for assertions.
  [[nodiscard]] bool held() const {
    return holder_.load(std::memory_order_relaxed) == ThisThread();
  }

  void Release() {
    ONCE_ASSERT(held());
    if (kAssertions) holder_.store(0, std::memory_order_relaxed);
    held_.store(0, std::memory_order_release);
    if (sleepers_.load(std::memory_order_relaxed)) [[unlikely]] {
      Wake();
    }
  }

 private:
  static std::uint16_t ThisThread();
  void Wait();
  void Wake();

  std::atomic<std::uint32_t> held_{0};
  std::atomic<bool> sleepers_{false};
  std::atomic<std::uint16_t> holder_{0};
};

}  // namespace once::internal

#endif  // ONCE_TABLE_LOCK_H_
