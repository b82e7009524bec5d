// One seed of a crash simulation.

#ifndef ONCE_TESTS_JOURNAL_CRASH_RUN_H_
#define ONCE_TESTS_JOURNAL_CRASH_RUN_H_

#include <cstdint>

#include "absl/status/status.h"
#include "crash_coverage.h"
#include "crash_simulation.h"

namespace once::internal {

absl::Status RunSeed(const Simulation& simulation, std::uint64_t seed, Coverage& coverage);

}  // namespace once::internal

#endif  // ONCE_TESTS_JOURNAL_CRASH_RUN_H_
