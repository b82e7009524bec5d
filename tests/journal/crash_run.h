// One seed of a crash simulation.

#ifndef ONCE_TESTS_JOURNAL_CRASH_RUN_H_
#define ONCE_TESTS_JOURNAL_CRASH_RUN_H_

#include <cstdint>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "crash_simulation.h"

namespace once::internal {

// What the runs so far have done.
struct Coverage {
  explicit Coverage(const Simulation& simulation);

  std::uint64_t crashes = 0;
  // The kinds of event that have yet to happen during a compaction.
  std::set<std::string> missing;
};

absl::Status RunSeed(const Simulation& simulation, std::uint64_t seed, Coverage& coverage);

}  // namespace once::internal

#endif  // ONCE_TESTS_JOURNAL_CRASH_RUN_H_
