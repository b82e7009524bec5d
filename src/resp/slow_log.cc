#include "resp/slow_log.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "resp/client.h"

namespace once::resp {
namespace {

constexpr size_t kMostWords = 32;  // As in Redis.

std::string NameOf(const Command& command) {
  return absl::StrReplaceAll(absl::AsciiStrToUpper(std::string(command.name)), {{"|", " "}});
}

// Whether the server took args[1] for the SHA-1 of a script that it has, and args[2] for a count.
bool RanCachedScript(const Command& command, const Call& call) {
  if (!command.name.starts_with("evalsha")) return false;
  const int64_t keys = ParseInteger(call.args[2]).value_or(-1);
  const std::string_view error = call.reply.error();
  return keys >= 0 && keys <= std::ssize(call.args) - 3 && !error.starts_with("NOSCRIPT") &&
         !error.starts_with(kOutOfMemory);
}

}  // namespace

void SlowLog::SetCapacity(size_t capacity) {
  const internal::MutexLock lock(mutex_);
  capacity_ = capacity;
  Trim();
}

void SlowLog::Add(Entry entry) {
  const internal::MutexLock lock(mutex_);
  entry.id = added_++;
  entries_.push_front(std::move(entry));
  Trim();
}

void SlowLog::Trim() {
  while (entries_.size() > capacity_) entries_.pop_back();
}

std::vector<SlowLog::Entry> SlowLog::Latest(size_t most) const {
  const internal::MutexLock lock(mutex_);
  const auto count = static_cast<ptrdiff_t>(std::min(most, entries_.size()));
  return {entries_.begin(), std::next(entries_.begin(), count)};
}

size_t SlowLog::size() const {
  const internal::MutexLock lock(mutex_);
  return entries_.size();
}

void SlowLog::Clear() {
  const internal::MutexLock lock(mutex_);
  entries_.clear();
}

SlowLog::Words DescribeCall(const Command& command, const Call& call) {
  if (call.client.multi.ran()) return DescribeGroup(NameOf(command), call.client.multi.commands());
  SlowLog::Words words = absl::StrSplit(NameOf(command), ' ');
  if (RanCachedScript(command, call)) {
    words.insert(words.end(), {std::string(call.args[1]), std::string(call.args[2])});
  }
  // These may be given a password, whose length is a secret too.
  const bool secret_sizes = command.Has(kNoAuth) || command.name == "config|set";
  while (words.size() < call.args.size()) {
    const size_t left = call.args.size() - words.size();
    if (left > 1 && words.size() == kMostWords - 1) {
      words.push_back(absl::StrCat("... (", left, " more arguments)"));
      break;
    }
    const size_t size = call.args[words.size()].size();
    words.push_back(secret_sizes ? "(redacted)"
                                 : absl::StrCat("(", size, size == 1 ? " byte)" : " bytes)"));
  }
  return words;
}

SlowLog::Words DescribeGroup(std::string title, std::span<const Command* const> commands) {
  std::map<const Command*, size_t> counts;
  for (const Command* command : commands) ++counts[command];
  SlowLog::Words words = {std::move(title)};
  for (const Command* command : commands) {
    const size_t count = std::exchange(counts[command], 0);
    if (command == nullptr || count == 0) continue;
    words.push_back(NameOf(*command));
    if (count > 1) absl::StrAppend(&words.back(), " (", count, " times)");
  }
  return words;
}

}  // namespace once::resp
