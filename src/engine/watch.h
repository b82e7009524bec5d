// Notice of writes to one key, by any caller.

#ifndef ONCE_ENGINE_WATCH_H_
#define ONCE_ENGINE_WATCH_H_

#include <cstdint>

#include "engine/engine.h"

namespace once::internal {

class Transaction;

// Expiry is not a write. A watcher that cares remembers the key's deadline.
class Watch {
 public:
  // `transaction` holds the key.
  Watch(Transaction& transaction, const Key& key);
  // Takes the key's lock, so this thread must hold none.
  ~Watch();
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  // Whether a write has committed since the watch began. Ask while holding the key.
  [[nodiscard]] bool written() const { return written_; }

 private:
  friend class Transaction;

  Engine& engine_;
  std::uint64_t hash_;  // Stands for the key. A collision would be a harmless false alarm.
  Watch** link_;        // What points to it in its shard's list.
  Watch* next_;
  bool written_ = false;
};

}  // namespace once::internal

#endif  // ONCE_ENGINE_WATCH_H_
