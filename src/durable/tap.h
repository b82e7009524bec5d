// Keeps a copy of what is appended to a log, while a backup is being made.

#ifndef ONCE_DURABLE_TAP_H_
#define ONCE_DURABLE_TAP_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/mutex.h"
#include "base/out_of_memory.h"
#include "base/types.h"

namespace once::internal {

// Safe from any thread. It never fails or delays a write: if its reader falls behind, or memory
// runs out, it drops what it holds, and the reader learns of the loss.
class Tap {
 public:
  using Reader = std::uint64_t;

  // A reader that has taken nothing for this long loses the tap to the next one that wants it.
  static constexpr Millis kPatience = 30'000;

  // It will hold up to `most_bytes`. Returns nothing if another reader is using it.
  [[nodiscard]] std::optional<Reader> Open(std::size_t most_bytes, Millis now) {
    const MutexLock lock(mutex_);
    if (held_ && now - last_use_ < kPatience) return std::nullopt;
    held_.emplace();
    most_bytes_ = most_bytes;
    last_use_ = now;
    open_ = true;
    return ++reader_;
  }
  void Close(Reader reader) {
    const MutexLock lock(mutex_);
    if (reader != reader_) return;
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
  std::optional<std::string> Take(Reader reader, Millis now) {
    const MutexLock lock(mutex_);
    if (reader != reader_ || !held_) return std::nullopt;
    last_use_ = now;
    return std::exchange(*held_, std::string());
  }

 private:
  std::atomic<bool> open_ = false;
  Mutex mutex_;
  Reader reader_ ABSL_GUARDED_BY(mutex_) = 0;
  Millis last_use_ ABSL_GUARDED_BY(mutex_) = 0;
  std::size_t most_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  std::optional<std::string> held_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace once::internal

#endif  // ONCE_DURABLE_TAP_H_
