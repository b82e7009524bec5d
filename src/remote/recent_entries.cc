#include "remote/recent_entries.h"

#include <functional>
#include <new>

namespace once::remote {

using internal::Change;
using internal::Current;

void RecentEntries::Note(std::string_view key, const Current& current, const Change& change) {
  const bool puts = change.kind == Change::Kind::kPut;
  const bool exists = puts || (current.exists && change.kind != Change::Kind::kErase);
  const std::string_view value = puts ? change.value : current.value;
  const std::size_t hash = std::hash<std::string_view>()(key);
  Entry& entry = entries_[hash % entries_.size()];
  const std::unique_lock lock(entry.mutex, std::try_to_lock);
  if (!lock.owns_lock()) return;
  if (exists && value.size() <= kMaxValueBytes) {
    try {
      entry.value = value;
    } catch (const std::bad_alloc&) {
      return;  // A guess is not worth the result of a write that has been made.
    }
    entry.hash = hash;
    entry.deadline = change.kind == Change::Kind::kKeep ? current.deadline : change.deadline;
  } else if (entry.hash == hash) {
    entry.deadline = 0;
  }
}

Current RecentEntries::Recall(std::string_view key, internal::Millis now, std::string& value) {
  const std::size_t hash = std::hash<std::string_view>()(key);
  Entry& entry = entries_[hash % entries_.size()];
  const std::unique_lock lock(entry.mutex, std::try_to_lock);
  Current current;
  if (!lock.owns_lock() || entry.hash != hash || entry.deadline < now) return current;
  value = entry.value;
  current.exists = true;
  current.value = value;
  current.deadline = entry.deadline;
  return current;
}

}  // namespace once::remote
