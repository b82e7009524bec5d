// The small entries that this process last read or wrote, as guesses at what the server has. No
// answer ever comes from here, so one that is out of date or pushed out does no harm.

#ifndef ONCE_REMOTE_RECENT_ENTRIES_H_
#define ONCE_REMOTE_RECENT_ENTRIES_H_

#include <array>
#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>

#include "rules/rule.h"

namespace once::remote {

// Safe from any thread. It skips an entry that another thread is using, since in a forked child
// that thread would never finish.
class RecentEntries {
 public:
  // The entry was `current`, and `change` has been made to it.
  void Note(std::string_view key, const internal::Current& current, const internal::Change& change);
  void Forget(std::string_view key) { Note(key, {}, internal::Change::Erase()); }

  // The entry as last noted, or an absent one if it is unknown or has expired by `now`. The result
  // views `value`.
  internal::Current Recall(std::string_view key, internal::Millis now, std::string& value);

 private:
  // Enough for a running request, with an HTTP route as its note.
  static constexpr std::size_t kMaxValueBytes = 512;

  struct Entry {
    std::mutex mutex;
    std::size_t hash = 0;  // Of the key.
    internal::Millis deadline = 0;
    std::string value;
  };

  std::array<Entry, 4096> entries_;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_RECENT_ENTRIES_H_
