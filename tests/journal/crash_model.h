// What a store may hold after a crash, as plain maps.

#ifndef ONCE_TESTS_JOURNAL_CRASH_MODEL_H_
#define ONCE_TESTS_JOURNAL_CRASH_MODEL_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "crash_clocks.h"
#include "fixtures.h"

namespace once::internal {

// A store that has just opened, and what is known of the time for which it was down.
struct Recovered {
  Contents contents;
  std::uint64_t highest_fence = 0;
  Millis now = 0;

  Resumption allowed;
  // The downtime, less any that ended in a reboot. Only this may shorten a done request's life.
  Millis downtime_within_boots = 0;
};

// A list of states: what the running store held after each write since it opened. A recovered store
// must equal the state of the last answered write, or a later one, but for what time has changed.
class CrashModel {
 public:
  // The store's time, and what is live at that time.
  [[nodiscard]] Millis now() const { return now_; }
  [[nodiscard]] const Contents& contents() const { return live_; }
  // The index of the newest state.
  [[nodiscard]] std::size_t newest() const { return states_.size() - 1; }

  // `fence` is a fencing number that the write gave out, or 0.
  void Write(Contents contents, std::uint64_t fence);
  void Advance(Millis span);

  // The entries that have expired without anyone being told. A reboot may bring those back.
  [[nodiscard]] const std::multimap<EntryName, Content>& untold() const { return untold_; }
  // The store has answered that there is no such entry.
  void TellAbsent(const EntryName& name);

  // `answered` is the index of a state. An error is DataLoss.
  [[nodiscard]] absl::Status Check(const Recovered& recovered, std::size_t answered) const;
  // Starts the list again, since the store may answer from whatever it has recovered.
  void Resume(Recovered recovered, std::size_t answered);

 private:
  struct State {
    Contents contents;
    std::uint64_t highest_fence = 0;
  };

  // Empty if recovering `state` may give this.
  [[nodiscard]] std::string Mismatch(const Contents& state, const Recovered& recovered) const;

  Millis now_ = 0;
  Contents live_;
  std::vector<State> states_{1};
  std::multimap<EntryName, Content> untold_;
  std::multimap<EntryName, Content> told_;
};

// Names the first entry in which the two differ. Empty if there is none.
std::string Difference(const Contents& expected, const Contents& found);

}  // namespace once::internal

#endif  // ONCE_TESTS_JOURNAL_CRASH_MODEL_H_
