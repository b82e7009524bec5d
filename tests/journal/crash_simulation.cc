#include "crash_simulation.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "crash_run.h"

namespace once::internal {
namespace {

// Far more than it takes to meet every kind of event.
constexpr std::uint64_t kSeedsForCoverage = 200;

std::uint64_t FromEnvironment(const char* name, std::uint64_t otherwise) {
  const char* const text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

}  // namespace

std::uint64_t CrashesWanted() { return FromEnvironment("ONCE_CRASHES", 2400); }

absl::Status SimulateCrashes(const Simulation& simulation) {
  const std::uint64_t first = FromEnvironment("ONCE_CRASH_SEED", 1);
  Coverage coverage(simulation.subjects);
  for (std::uint64_t seed = first;
       coverage.crashes < simulation.crashes || !coverage.missing.empty(); ++seed) {
    if (seed - first >= kSeedsForCoverage && !coverage.missing.empty()) {
      return absl::FailedPreconditionError("these never happened during a compaction: " +
                                           absl::StrJoin(coverage.missing, "; "));
    }
    if (const absl::Status status = RunSeed(simulation, seed, coverage); !status.ok()) {
      return {status.code(), absl::StrCat("ONCE_CRASH_SEED=", seed, ", after ", coverage.crashes,
                                          " crashes, ", status.message())};
    }
  }
  return absl::OkStatus();
}

std::uint64_t AnyScale(std::mt19937_64& random, std::uint64_t most) {
  const std::uint64_t bits = random() % static_cast<std::uint64_t>(std::bit_width(most));
  return 1 + random() % std::min(most, std::uint64_t{2} << bits);
}

absl::Status MustWin(const Outcome& outcome) {
  return outcome.refused() ? absl::InternalError("refused for no reason") : outcome.status();
}

}  // namespace once::internal
