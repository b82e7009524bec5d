// Runs random operations on a durable store over a simulated disk, from a seed, and cuts the power
// before changes to the disk: in commits, compactions, shutdowns and recoveries. Whatever a cut
// leaves must open and satisfy the `CrashModel`. Now and then the run goes on from such a cut, or
// from a kill, which leaves the unsynced writes visible.
//
// Meanwhile the disk fills and empties, allocations fail, and the clocks are changed. A simulation
// fails unless each kind of event has happened during a compaction.
//
// To cover another kind of entry, write a `Workload` and a test like this:
//
//   EXPECT_EQ(SimulateCrashes({.workload = MyWorkload}), absl::OkStatus());

#ifndef ONCE_TESTS_JOURNAL_CRASH_SIMULATION_H_
#define ONCE_TESTS_JOURNAL_CRASH_SIMULATION_H_

#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "fixtures.h"

namespace once::internal {

// One operation, of at most one transaction that writes.
struct Action {
  // Any allocation in here may fail, so it should call the store and do little else. It either
  // blocks for its answer, or sets the position that the answer would wait for. It must leave the
  // contents as it found them if it throws `std::bad_alloc`, or returns ResourceExhausted, or
  // returns Aborted because it was refused or undone. After Unavailable, it may or may not have
  // happened.
  std::function<absl::Status(Position&)> run;
  // Does the same to a plain map. Without it, the model believes a `run` that succeeds.
  std::function<void(Contents&)> predict = nullptr;
  // What it works on, for `Simulation::subjects`.
  std::string subject{};
};

// Chooses the next operation. `contents` is what the store holds; since crashes take writes back, a
// workload that remembers anything should check it there.
using Workload =
    std::function<Action(const Store& store, const Contents& contents, std::mt19937_64& random)>;

// $ONCE_CRASHES, or a number that is quick under sanitizers.
std::uint64_t CrashesWanted();

struct Simulation {
  Workload workload;
  std::uint64_t crashes = CrashesWanted() / 10;
  // During compactions, an action on each of these must succeed, be undone, and fail.
  std::vector<std::string> subjects{};
  // Picks the syncs that the disk should only pretend to do.
  std::function<bool(SimulatedDisk::Operation, const std::string& file)> skip_sync = nullptr;
};

// Tries seeds from $ONCE_CRASH_SEED, or 1, until it has checked enough crashes and met every kind
// of event. An error names the seed. The table's hash seeds are its own, so a replay may take
// another course.
absl::Status SimulateCrashes(const Simulation& simulation);

// From 1 to `most`, with each order of magnitude about as likely as another.
std::uint64_t AnyScale(std::mt19937_64& random, std::uint64_t most);

// The result of an action that has no reason to be refused.
absl::Status MustWin(const Outcome& outcome);

}  // namespace once::internal

#endif  // ONCE_TESTS_JOURNAL_CRASH_SIMULATION_H_
