// Reads the command line.

#ifndef ONCE_PROGRAMS_BENCH_FLAGS_H_
#define ONCE_PROGRAMS_BENCH_FLAGS_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "programs/once-bench/plan.h"

namespace once::bench {

struct Sweep {
  std::vector<std::string> urls;
  std::vector<std::string> durability;  // Of the linked-in store. Empty if it is not measured.
  std::vector<std::size_t> shards;      // Different powers of two.
  std::vector<Plan> loads;
  std::size_t repeats = 0;
  std::string json;
  std::string html;
};

// Gives nothing if it has answered --help or --version. A bad flag throws, with a message that
// quotes no password.
std::optional<Sweep> ReadFlags(int argc, char** argv);

}  // namespace once::bench

#endif  // ONCE_PROGRAMS_BENCH_FLAGS_H_
