// What scripts may use. Their time is a setting, Limits::script_time.

#ifndef ONCE_RESP_SCRIPT_LIMITS_H_
#define ONCE_RESP_SCRIPT_LIMITS_H_

#include <cstddef>

namespace once::resp::script {

inline constexpr size_t kMiB = size_t{1} << 20;

// The source of one script, or of one loadstring.
inline constexpr size_t kMaxTextBytes = 1 * kMiB;
// The cache has this much for SCRIPT LOAD, which is then refused, and as much again for EVAL, whose
// oldest scripts are then forgotten.
inline constexpr size_t kMaxCacheBytes = 32 * kMiB;

// A script past one of the following is stopped, and its writes are undone.

// Lua values that are still in use, KEYS and ARGV included.
inline constexpr size_t kMaxMemoryBytes = 128 * kMiB;
// The arguments of all its writes and messages, which are held until it ends.
inline constexpr size_t kMaxWrittenBytes = 256 * kMiB;
// The thread's stack, which nested pcalls, coroutines, callbacks and patterns use.
inline constexpr size_t kMaxStackBytes = 1 * kMiB;
// Tables within tables in its result.
inline constexpr int kMaxReplyDepth = 1000;

}  // namespace once::resp::script

#endif  // ONCE_RESP_SCRIPT_LIMITS_H_
