// For code that must go on when an allocation fails: threads, destructors and error paths.

#ifndef ONCE_BASE_OUT_OF_MEMORY_H_
#define ONCE_BASE_OUT_OF_MEMORY_H_

#include <new>

#include "absl/status/status.h"

namespace once::internal {

// Calls `work`, and returns false if that threw `std::bad_alloc`.
[[gnu::always_inline]] inline bool WithinMemory(auto&& work) {
  try {
    work();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

// A status with the text that `describe` returns, or with none if there is no memory for it.
absl::Status MakeStatus(absl::StatusCode code, const auto& describe) noexcept {
  try {
    return {code, describe()};
  } catch (const std::bad_alloc&) {
    return {code, ""};  // Allocates nothing.
  }
}

// What `work` returns, which is a Status or a StatusOr, or ResourceExhausted if it runs out of
// memory.
auto UnlessOutOfMemory(const auto& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return MakeStatus(absl::StatusCode::kResourceExhausted, [] { return "out of memory"; });
  }
}

}  // namespace once::internal

#endif  // ONCE_BASE_OUT_OF_MEMORY_H_
