// Keeps a copy of what is appended to a log, while a backup is being made.

#ifndef ONCE_DURABLE_TAP_H_
#define ONCE_DURABLE_TAP_H_

#include <atomic>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/mutex.h"
#include "base/out_of_memory.h"

namespace once::internal {

// Safe from any thread. It never fails or delays a write: if its reader falls behind, or memory
// runs out, it drops what it holds, and the reader learns of the loss.
class Tap {
 public:
  // It will hold up to `most_bytes`. Returns false if another reader has it.
  [[nodiscard]] bool Open(std::size_t most_bytes) {
    const MutexLock lock(mutex_);
    if (open()) return false;
    held_.emplace();
    most_bytes_ = most_bytes;
    open_ = true;
    return true;
  }
  void Close() {
    const MutexLock lock(mutex_);
    held_.reset();
    open_ = false;
  }
  [[nodiscard]] bool open() const { return open_.load(std::memory_order_relaxed); }

  // The caller still holds the locks of its transaction, so each key's effects stay in order.
  void Add(std::string_view effects) {
    const MutexLock lock(mutex_);
    if (!held_) return;
    std::string& held = *held_;
    if (held.size() + effects.size() > most_bytes_ || !WithinMemory([&] { held += effects; })) {
      held_.reset();
    }
  }

  // The whole transactions since the last call, or nothing if any has ever been lost.
  std::optional<std::string> Take() {
    const MutexLock lock(mutex_);
    return held_ ? std::exchange(held_, std::string()) : std::nullopt;
  }

 private:
  std::atomic<bool> open_ = false;
  Mutex mutex_;
  std::size_t most_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  std::optional<std::string> held_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace once::internal

#endif  // ONCE_DURABLE_TAP_H_
