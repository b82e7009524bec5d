// Runs random operations on a durable store over a simulated disk, from a seed, and cuts the power
// before every change to the disk: in commits, compactions, shutdowns and recoveries.
//
// The model is a list of plain maps: what the running store held after each operation. Whatever a
// power cut leaves must open, and equal the map of the last answered operation or a later one. Now
// and then the run goes on from such a cut, or from a kill, which leaves the unsynced writes
// visible.
//
// To cover another kind of entry, write a `Workload` and a test like this:
//
//   EXPECT_EQ(SimulateCrashes(MyWorkload, CrashesWanted() / 4), absl::OkStatus());

#ifndef ONCE_TESTS_JOURNAL_CRASH_SIMULATION_H_
#define ONCE_TESTS_JOURNAL_CRASH_SIMULATION_H_

#include <cstdint>
#include <functional>
#include <random>
#include <string>

#include "absl/status/status.h"
#include "fixtures.h"

namespace once::internal {

enum class Answered : bool { kNo, kYes };

// Does one operation, of at most one transaction that writes. `contents` is what the store holds;
// since crashes take writes back, a workload that remembers anything should check it there. It
// returns kYes after a blocking call, and kNo after a commit that it did not wait for.
using Workload =
    std::function<Answered(const Store& store, const Contents& contents, std::mt19937_64& random)>;

// Picks the syncs that the disk should only pretend to do.
using SkipSync = std::function<bool(SimulatedDisk::Operation, const std::string& file)>;

// Tries seeds from $ONCE_CRASH_SEED, or 1, until it has checked this many crashes. An error names
// the seed. The table's hash seeds are its own, so a replay may order a snapshot differently.
absl::Status SimulateCrashes(const Workload& workload, std::uint64_t crashes,
                             const SkipSync& skip_sync = nullptr);

// $ONCE_CRASHES, or a number that is quick under sanitizers.
std::uint64_t CrashesWanted();

}  // namespace once::internal

#endif  // ONCE_TESTS_JOURNAL_CRASH_SIMULATION_H_
