// How a fuzz target reports a broken rule.

#ifndef ONCE_TESTS_FUZZ_REQUIRE_H_
#define ONCE_TESTS_FUZZ_REQUIRE_H_

#include <cstdio>
#include <cstdlib>

namespace once {

inline void Require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "broken rule: %s\n", rule);
  std::abort();
}

}  // namespace once

#endif  // ONCE_TESTS_FUZZ_REQUIRE_H_
