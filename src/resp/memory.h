// Going on when an allocation fails.

#ifndef ONCE_RESP_MEMORY_H_
#define ONCE_RESP_MEMORY_H_

#include <new>
#include <string_view>

namespace once::resp {

// The reply to a command that has had no effect.
inline constexpr std::string_view kOutOfMemory = "OOM the server could not allocate memory";

// Calls `work`, and returns false if it threw std::bad_alloc.
template <typename Work>
[[gnu::always_inline]] inline bool WithinMemory(Work&& work) {
  try {
    work();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace once::resp

#endif  // ONCE_RESP_MEMORY_H_
