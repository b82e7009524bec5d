// The kinds of event that a crash simulation must meet during compactions.

#ifndef ONCE_TESTS_JOURNAL_CRASH_COVERAGE_H_
#define ONCE_TESTS_JOURNAL_CRASH_COVERAGE_H_

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"

namespace once::internal {
namespace event {

inline constexpr char kWrite[] = "a write";
inline constexpr char kUndone[] = "an undone write";
inline constexpr char kFailed[] = "a failed write";
inline constexpr char kOvertaking[] = "a group that landed before an earlier one";
inline constexpr char kExpiryTold[] = "an answer that something has expired";
inline constexpr char kDiskRefused[] = "a write that the full disk refused";
inline constexpr char kInDoubt[] = "a write that the full disk left in doubt";
inline constexpr char kDiskFreed[] = "room on a disk that was full";
inline constexpr char kStarvedWrite[] = "a failed allocation in a write";
inline constexpr char kStarvedUpkeep[] = "a failed allocation in upkeep";
inline constexpr char kStarvedOpening[] = "a failed allocation in opening";
inline constexpr char kStarvedClosing[] = "closing with no memory";
inline constexpr char kWallAhead[] = "a step of the wall clock ahead";
inline constexpr char kWallBack[] = "a step of the wall clock back";
inline constexpr char kRebootAhead[] = "a reboot with the clock ahead";
inline constexpr char kRebootBehind[] = "a reboot with the clock behind";
inline constexpr char kOtherNamespace[] = "a restart in another time namespace";
inline constexpr char kBootClockBack[] = "a restart with the boot clock behind";

inline std::string On(const std::string& subject, const char* kind) {
  return absl::StrCat(kind, " of ", subject);
}

}  // namespace event

// What a simulation's runs have done so far.
struct Coverage {
  explicit Coverage(const std::vector<std::string>& subjects) {
    for (const std::string& subject : subjects) {
      for (const char* kind : {event::kWrite, event::kUndone, event::kFailed}) {
        missing.insert(event::On(subject, kind));
      }
    }
  }

  std::uint64_t crashes = 0;
  // The kinds of event that have yet to happen during a compaction.
  std::set<std::string> missing = {
      event::kWrite,          event::kExpiryTold,     event::kDiskRefused,   event::kInDoubt,
      event::kDiskFreed,      event::kStarvedWrite,   event::kStarvedUpkeep, event::kStarvedOpening,
      event::kStarvedClosing, event::kWallAhead,      event::kWallBack,      event::kRebootAhead,
      event::kRebootBehind,   event::kOtherNamespace, event::kBootClockBack, event::kOvertaking};
};

}  // namespace once::internal

#endif  // ONCE_TESTS_JOURNAL_CRASH_COVERAGE_H_
