// The lock of a shard or of a heap's arena: one atomic exchange to take, one plain store to
// release.

#ifndef ONCE_TABLE_LOCK_H_
#define ONCE_TABLE_LOCK_H_

#include <atomic>
#include <cstdint>

#include "absl/base/thread_annotations.h"
#include "base/assert.h"

namespace once::internal {

// Waiters spin briefly and then sleep, since pure spinning collapses with more threads than cores.
// Releasing has no memory barrier, so it can miss a waiter that is just falling asleep. Every sleep
// therefore has a time limit.
class ABSL_LOCKABLE Lock {
 public:
  // Returns whether it had to wait.
  bool Acquire() ABSL_EXCLUSIVE_LOCK_FUNCTION() {
    if (TryAcquire()) [[likely]] {
      return false;
    }
    Wait();
    return true;
  }

  bool TryAcquire() ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) {
    if (held_.exchange(1, std::memory_order_acquire) != 0) return false;
    if (kAssertions) holder_.store(ThisThread(), std::memory_order_relaxed);
    return true;
  }

  // Whether this thread holds it. Only for assertions.
  [[nodiscard]] bool held() const {
    return holder_.load(std::memory_order_relaxed) == ThisThread();
  }

  // For a lock that the compiler cannot follow, such as one of a transaction's. The compiler takes
  // it as held from here on, and a build with assertions checks that it is.
  [[gnu::always_inline]] void AssertHeld() const ABSL_ASSERT_EXCLUSIVE_LOCK() {
    ONCE_ASSERT(held());
  }

  // Tells the compiler that a callee, which finds the lock by itself, will release it. Does
  // nothing.
  [[gnu::always_inline]] void HandOver() ABSL_UNLOCK_FUNCTION() {}

  void Release() ABSL_UNLOCK_FUNCTION() {
    ONCE_ASSERT(held());
    if (kAssertions) holder_.store(0, std::memory_order_relaxed);
    held_.store(0, std::memory_order_release);
    if (sleepers_.load(std::memory_order_relaxed)) [[unlikely]] {
      Wake();
    }
  }

 private:
  static std::uint16_t ThisThread();
  void Wait() ABSL_EXCLUSIVE_LOCK_FUNCTION();
  void Wake();

  std::atomic<std::uint32_t> held_{0};
  std::atomic<bool> sleepers_{false};
  std::atomic<std::uint16_t> holder_{0};
};

// Releases a lock, which the caller has taken, at the end of the scope.
class ABSL_SCOPED_LOCKABLE ReleaseOnExit {
 public:
  explicit ReleaseOnExit(Lock& lock) ABSL_EXCLUSIVE_LOCKS_REQUIRED(lock) : lock_(lock) {}
  ~ReleaseOnExit() ABSL_UNLOCK_FUNCTION() { lock_.Release(); }
  ReleaseOnExit(const ReleaseOnExit&) = delete;

 private:
  Lock& lock_;
};

}  // namespace once::internal

#endif  // ONCE_TABLE_LOCK_H_
