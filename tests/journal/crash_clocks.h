// A simulated machine's clocks, and the times at which a store may resume on them.

#ifndef ONCE_TESTS_JOURNAL_CRASH_CLOCKS_H_
#define ONCE_TESTS_JOURNAL_CRASH_CLOCKS_H_

#include <cstdint>
#include <random>
#include <vector>

#include "support/fake_time.h"

namespace once::internal {

inline constexpr Millis kDay = 86'400'000;

// Up to `most`, and often far less.
Millis AnySpan(std::mt19937_64& random, Millis most);

struct Clocks {
  void Advance(Millis span);
  // The wall clock is left as it is.
  void Reboot();
  void ShowOn(FakeTime& time) const;

  Millis real = 0;  // The time that has truly passed, which no store can see.
  Millis wall = 1'800'000'000'000;
  Millis boot = 1'000;
  std::uint64_t boot_id = 1;
  Millis boot_offset = 0;  // What the store's time namespace adds to `boot`.
};

// The machine as a store finds it when it starts again.
struct Restart {
  Clocks clocks;
  Millis downtime_within_boots = 0;
  std::vector<const char*> events{};  // For `Coverage`.
};

// Lets some time pass after a stop, and may reboot and change the clocks.
Restart AnyRestart(Clocks clocks, bool power_cut, std::mt19937_64& random);

// What a store's clock may show when it opens.
struct Resumption {
  Millis earliest = kNever;
  Millis latest = 0;
  // Whether the boot clock vouches for all of the downtime.
  bool vouched = true;
};

// The moments at which a store may have written down the time. Recovery may start from any of them.
class Timeline {
 public:
  void Note(const Clocks& clocks, Millis store_time) { Note(clocks, {store_time, store_time}); }
  // For an opening whose outcome is not known.
  void Note(const Clocks& clocks, const Resumption& store_time);
  // For when the next moment is surely on disk.
  void Clear();

  [[nodiscard]] Resumption ResumeAt(const Clocks& clocks) const;

 private:
  struct Moment {
    Clocks clocks;
    Resumption store_time;
  };

  std::vector<Moment> moments_;
  bool may_be_new_ = true;  // A new store starts from the wall clock.
};

}  // namespace once::internal

#endif  // ONCE_TESTS_JOURNAL_CRASH_CLOCKS_H_
