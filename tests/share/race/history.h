// Every call that the racing workers make. It lies in memory that all their processes map, so a
// worker that is killed loses none of it.

#ifndef ONCE_TESTS_SHARE_RACE_HISTORY_H_
#define ONCE_TESTS_SHARE_RACE_HISTORY_H_

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "once/store.h"

namespace once::race {

inline constexpr char kOwner[] = "ann";

// A prize is a token, a request and a lock, for all of which every worker races.
inline std::string NameOf(int prize) { return "prize " + std::to_string(prize); }

struct Call {
  enum Kind : std::uint8_t { kIssue, kConsume, kBegin, kComplete, kAcquire, kRenew, kKinds };
  // A call stays pending if its process is killed.
  enum Result : std::uint8_t { kPending, kWon, kRefused, kFailed };

  Kind kind;
  int prize;
  pid_t worker;  // Written last before the call, so 0 means that it was never made.
  std::atomic<Result> result;
  // `History::kills` and `History::stalls`, at the start and at the end.
  std::array<int, 2> kills;
  std::array<int, 2> stalls;
  Token token;                   // Of an issue.
  std::array<char, 160> detail;  // A request's response, or an error.
};

// All zeros is an empty history.
struct History {
  static constexpr int kMostCalls = 1 << 22;
  static constexpr int kMostPrizes = 1 << 18;

  // Each is raised before and after what it counts, so it is odd meanwhile. A stall is a stop of
  // the holder that outlasts the guests' timeout.
  std::atomic<int> kills;
  std::atomic<int> stalls;

  std::atomic<pid_t> holder;  // The last worker to have recovered the store.
  std::atomic<pid_t> joined;  // The last worker whose `Share` has returned.
  std::atomic<bool> resting;  // The racers then leave the CPUs to a worker that is starting.
  std::atomic<int> frontier;  // Some thread has finished with each prize below this one.

  std::atomic<int> count;
  std::array<Call, kMostCalls> calls;
  // For each prize, one more than the number of the call that issued its token, or 0.
  std::array<std::atomic<int>, kMostPrizes> issues;
};

// Races until SIGTERM, which must be blocked. Returns false if the folder could not be shared.
bool Work(const std::string& folder, History& history);

// Holds the history against itself, and against what `store` has once all workers have gone.
// Returns a line for each fault, and prints the totals.
std::vector<std::string> FindFaults(const History& history, const std::vector<pid_t>& killed,
                                    const Store& store);

}  // namespace once::race

#endif  // ONCE_TESTS_SHARE_RACE_HISTORY_H_
