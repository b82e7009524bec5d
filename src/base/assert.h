// Checks of the store's invariants. They are on in the tests, the simulation and the fuzzers, which
// define `ONCE_ASSERTIONS`, and any other build contains none of them.
//
//   ONCE_ASSERT(shard.lock.held());

#ifndef ONCE_BASE_ASSERT_H_
#define ONCE_BASE_ASSERT_H_

#include <cstdio>
#include <cstdlib>

namespace once::internal {

#ifdef ONCE_ASSERTIONS
inline constexpr bool kAssertions = true;
#else
inline constexpr bool kAssertions = false;
#endif

[[noreturn, gnu::cold]] inline void FailAssertion(const char* file, int line, const char* text) {
  std::fprintf(stderr, "%s:%d: this must hold, and does not: %s\n", file, line, text);
  std::abort();
}

}  // namespace once::internal

#define ONCE_ASSERT(condition)                   \
  (!::once::internal::kAssertions || (condition) \
       ? static_cast<void>(0)                    \
       : ::once::internal::FailAssertion(__FILE__, __LINE__, #condition))

#endif  // ONCE_BASE_ASSERT_H_
