// A shard's lock: one atomic exchange to take, one plain store to release.

#ifndef ONCE_TABLE_LOCK_H_
#define ONCE_TABLE_LOCK_H_

#include <atomic>
#include <cstdint>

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

  bool TryAcquire() { return held_.exchange(1, std::memory_order_acquire) == 0; }

  void Release() {
    held_.store(0, std::memory_order_release);
    if (sleepers_.load(std::memory_order_relaxed)) [[unlikely]] {
      Wake();
    }
  }

 private:
  void Wait();
  void Wake();

  std::atomic<std::uint32_t> held_{0};
  std::atomic<bool> sleepers_{false};
};

}  // namespace once::internal

#endif  // ONCE_TABLE_LOCK_H_
