#include "resp/script/cache.h"

#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "resp/digest.h"
#include "resp/script/compiler.h"
#include "resp/script/limits.h"

namespace once::resp::script {
namespace {

absl::Status Refusal(absl::string_view why, absl::string_view detail = "") {
  return absl::InvalidArgumentError(absl::StrCat("ERR ", why, detail));
}

// The flags other than no-writes are about clusters, replicas and eviction, and change nothing.
absl::StatusOr<Script::Access> ReadShebang(std::string_view source) {
  if (!source.starts_with("#!")) return Script::Access::kUndeclared;
  const size_t end = source.substr(0, kMaxTextBytes).find('\n');
  if (end == std::string_view::npos) return Refusal("Invalid script shebang");
  const std::vector<absl::string_view> words = absl::StrSplit(
      absl::string_view(source.data(), end), absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
  if (words[0] != "#!lua") return Refusal("Unexpected engine in script shebang: ", words[0]);

  Script::Access access = Script::Access::kWrites;
  for (size_t i = 1; i < words.size(); ++i) {
    absl::string_view flags = words[i];
    if (!absl::ConsumePrefix(&flags, "flags=")) {
      return Refusal("Unknown lua shebang option: ", words[i]);
    }
    for (const absl::string_view flag : absl::StrSplit(flags, ',', absl::SkipEmpty())) {
      if (flag == "no-writes") {
        access = Script::Access::kReads;
      } else if (flag != "allow-oom" && flag != "allow-stale" && flag != "no-cluster" &&
                 flag != "allow-cross-slot-keys") {
        return Refusal("Unexpected flag in script shebang: ", flag);
      }
    }
  }
  return access;
}

absl::StatusOr<std::shared_ptr<const Script>> MakeScript(std::string sha, std::string_view source,
                                                         const TimeLimit& time_limit) {
  const absl::StatusOr<Script::Access> access = ReadShebang(source);
  if (!access.ok()) return access.status();
  absl::StatusOr<std::string> bytecode = Compile(source, kChunkName, time_limit);
  if (!bytecode.ok()) {
    return Refusal("Error compiling script (new function): ", bytecode.status().message());
  }
  return std::shared_ptr<const Script>(
      new Script{std::move(sha), std::string(source), *std::move(bytecode), *access});
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Script>> Cache::Add(std::string_view source, Keep keep,
                                                         const TimeLimit& time_limit) {
  const std::string sha = Sha1Hex(source);
  std::shared_ptr<const Script> script = FindExactly(sha);
  if (script == nullptr) {
    auto made = MakeScript(sha, source, time_limit);
    if (!made.ok()) return made;
    script = *std::move(made);
  }

  const internal::MutexLock lock(mutex_);
  auto entry = entries_.find(sha);
  const bool known = entry != entries_.end();
  if (known && entry->second.script->source != source) {
    return Refusal("A different script has the same SHA-1");
  }
  const bool claims = keep == Keep::kUntilFlushed && !(known && entry->second.keep == keep);
  if (claims && kept_bytes_ + script->bytes() > kMaxCacheBytes) {
    return Refusal("The script cache is full. Pass values as arguments, or use SCRIPT FLUSH.");
  }
  if (!known) {
    script->forgotten = false;  // It may have left the cache since Find.
    entry = entries_.emplace(script->sha, Entry{script, keep}).first;
  }
  script = entry->second.script;
  if (claims) {
    entry->second.keep = keep;
    kept_bytes_ += script->bytes();
  } else if (!known) {
    try {
      evaluated_.push_back(script);
    } catch (const std::bad_alloc&) {
      script->forgotten = true;
      entries_.erase(entry);  // Or nothing would ever evict it.
      throw;
    }
    evaluated_bytes_ += script->bytes();
    while (evaluated_bytes_ > kMaxCacheBytes) ForgetOldest();
  }
  return script;
}

void Cache::ForgetOldest() {
  const Script& oldest = *evaluated_.front();
  evaluated_bytes_ -= oldest.bytes();
  if (const auto entry = entries_.find(oldest.sha); entry->second.keep == Keep::kWhileThereIsRoom) {
    oldest.forgotten = true;
    entries_.erase(entry);
  }
  evaluated_.pop_front();
}

std::shared_ptr<const Script> Cache::Find(std::string_view sha) const {
  if (sha.size() != kShaSize) return nullptr;
  return FindExactly(absl::AsciiStrToLower({sha.data(), sha.size()}));
}

std::shared_ptr<const Script> Cache::FindExactly(std::string_view sha) const {
  const internal::MutexLock lock(mutex_);
  const auto entry = entries_.find(sha);
  return entry == entries_.end() ? nullptr : entry->second.script;
}

void Cache::Flush() {
  const internal::MutexLock lock(mutex_);
  for (const auto& [sha, entry] : entries_) entry.script->forgotten = true;
  entries_.clear();
  evaluated_.clear();
  kept_bytes_ = evaluated_bytes_ = 0;
}

}  // namespace once::resp::script
