#include "remote/guesses.h"

#include <functional>
#include <mutex>

#include "base/out_of_memory.h"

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
  AssumeHeld(entry.mutex);
  if (exists && value.size() <= kMaxValueBytes) {
    // A failed allocation must not cost the caller the result of a write that has been made.
    if (!internal::WithinMemory([&, kept = &entry.value] { *kept = value; })) return;
    entry.hash = hash;
    entry.deadline = change.kind == Change::Kind::kKeep ? current.deadline : change.deadline;
  } else if (entry.hash == hash) {
    entry.deadline = 0;
  }
}

Current RecentEntries::Recall(std::string_view key, internal::Millis now, std::string& value) {
  const std::size_t hash = std::hash<std::string_view>()(key);
  Entry& entry = entries_[hash % entries_.size()];
  Current current;
  const std::unique_lock lock(entry.mutex, std::try_to_lock);
  if (!lock.owns_lock()) return current;
  AssumeHeld(entry.mutex);
  if (entry.hash != hash || entry.deadline < now) return current;
  value = entry.value;
  current.exists = true;
  current.value = value;
  current.deadline = entry.deadline;
  return current;
}

}  // namespace once::remote
