// Notice of writes to one key, by any caller.

#ifndef ONCE_ENGINE_WATCH_H_
#define ONCE_ENGINE_WATCH_H_

#include <cstdint>
#include <unordered_map>

#include "table/key.h"

namespace once::internal {

class Engine;
class Transaction;

// All the watches of a key share one count of its writes, so a write costs one lookup however many
// watches there are.
struct WatchedKey {
  std::uint64_t writes = 0;
  std::uint64_t watches = 0;
};
// The watched keys of one shard, by their hashes. A collision would be a harmless false alarm.
struct WatchedKeys : std::unordered_map<std::uint64_t, WatchedKey> {
  // Most writes are to other keys. In a sparse map their lookups end at an empty bucket.
  WatchedKeys() { max_load_factor(0.25F); }
};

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
  [[nodiscard]] bool written() const;

 private:
  Engine& engine_;
  std::uint64_t hash_;
  Space space_;
  bool existed_;  // If so, a flush of the space is a write too.
  std::uint64_t generation_;
  WatchedKey* key_;
  std::uint64_t writes_;
};

}  // namespace once::internal

#endif  // ONCE_ENGINE_WATCH_H_
