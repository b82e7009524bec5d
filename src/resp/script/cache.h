// The scripts that a server knows, compiled once for all its threads.

#ifndef ONCE_RESP_SCRIPT_CACHE_H_
#define ONCE_RESP_SCRIPT_CACHE_H_

#include <atomic>
#include <cstddef>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "resp/time_limit.h"

namespace once::resp::script {

inline constexpr size_t kShaSize = 40;
// A sparse map finds that a script is new without reading the nodes of other scripts.
inline constexpr float kScriptsPerBucket = 0.25F;
inline constexpr char kChunkName[] = "@user_script";

struct Script {
  // What a first line such as "#!lua flags=no-writes" declares.
  enum class Access { kUndeclared, kReads, kWrites };

  std::string sha;
  std::string source;
  std::string bytecode;
  Access access = Access::kUndeclared;
  // Set when it leaves the cache, so that a thread can keep it at hand and take no lock.
  mutable std::atomic<bool> forgotten = false;
  // Set when any interpreter first loads it.
  mutable std::atomic<bool> loaded_before = false;

  // With an allowance for the bookkeeping.
  size_t bytes() const { return source.size() + bytecode.size() + 512; }
};

// Thread-safe.
class Cache {
 public:
  // A client that used SCRIPT LOAD may count on its script; one that used EVAL has the text.
  enum class Keep { kUntilFlushed, kWhileThereIsRoom };

  Cache() { entries_.max_load_factor(kScriptsPerBucket); }

  // A failure's message is the whole error reply.
  absl::StatusOr<std::shared_ptr<const Script>> Add(std::string_view source, Keep keep,
                                                    const TimeLimit& time_limit);
  // Null if unknown. `sha` may be in either case.
  std::shared_ptr<const Script> Find(std::string_view sha) const;
  void Flush();

 private:
  struct Entry {
    std::shared_ptr<const Script> script;
    Keep keep;
  };

  // `sha` is in lower case.
  std::shared_ptr<const Script> FindExactly(std::string_view sha) const;
  void ForgetOldest() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable internal::Mutex mutex_;
  // Each key points into its entry's script.
  std::unordered_map<std::string_view, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  size_t kept_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  // What EVAL added, oldest first. SCRIPT LOAD may have claimed some of them since.
  std::deque<std::shared_ptr<const Script>> evaluated_ ABSL_GUARDED_BY(mutex_);
  size_t evaluated_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace once::resp::script

#endif  // ONCE_RESP_SCRIPT_CACHE_H_
