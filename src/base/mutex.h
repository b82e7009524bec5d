// A mutex that clang's thread-safety analysis understands, so that the compiler checks which lock
// guards what.
//
//   Mutex mutex_;
//   int count_ ABSL_GUARDED_BY(mutex_) = 0;
//   ...
//   const MutexLock lock(mutex_);
//   ++count_;
//
// It is `std::mutex` underneath. Abseil's own mutex allocates when it waits, and these must work
// when memory has run out.

#ifndef ONCE_BASE_MUTEX_H_
#define ONCE_BASE_MUTEX_H_

#include <mutex>

#include "absl/base/thread_annotations.h"

namespace once::internal {

class ABSL_LOCKABLE Mutex : public std::mutex {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { std::mutex::lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { std::mutex::unlock(); }
};

// It can be passed to a `std::condition_variable`, and unlocked and locked again.
class ABSL_SCOPED_LOCKABLE MutexLock : public std::unique_lock<std::mutex> {
 public:
  explicit MutexLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : unique_lock(mutex) {}
  ~MutexLock() ABSL_UNLOCK_FUNCTION() {}  // NOLINT(modernize-use-equals-default)

  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { unique_lock::lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { unique_lock::unlock(); }
};

// Tells the compiler that `std::try_to_lock` succeeded, which it cannot see for itself.
inline void AssumeHeld([[maybe_unused]] Mutex& mutex) ABSL_ASSERT_EXCLUSIVE_LOCK(mutex) {}

}  // namespace once::internal

#endif  // ONCE_BASE_MUTEX_H_
