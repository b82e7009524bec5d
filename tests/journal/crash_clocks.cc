#include "crash_clocks.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "crash_coverage.h"
#include "crash_simulation.h"

namespace once::internal {

Millis AnySpan(std::mt19937_64& random, Millis most) {
  return static_cast<Millis>(AnyScale(random, static_cast<std::uint64_t>(most)));
}

void Clocks::Advance(Millis span) {
  real += span;
  wall += span;
  boot += span;
}

void Clocks::Reboot() {
  boot = 0;
  boot_offset = 0;
  ++boot_id;
}

void Clocks::ShowOn(FakeTime& time) const {
  using std::chrono::milliseconds;
  using std::chrono::nanoseconds;
  time.EnterTimeNamespace(milliseconds(boot_offset));
  time.Advance(milliseconds(boot + boot_offset) - nanoseconds(time.BootNanos()));
  time.StepWallClock(milliseconds(wall) - nanoseconds(time.WallNanos()));
}

Restart AnyRestart(Clocks clocks, bool power_cut, std::mt19937_64& random) {
  const Millis downtime = random() % 2 == 0 ? 0 : AnySpan(random, 4'000);
  const bool reboot = power_cut || random() % 3 == 0;
  if (reboot) clocks.Reboot();
  clocks.Advance(downtime);

  std::vector<const char*> events;
  if (!reboot && random() % 2 == 0) {
    clocks.boot_offset = random() % 2 == 0 ? AnySpan(random, 2 * kDay) : -clocks.boot / 2;
    events.push_back(event::kOtherNamespace);
  } else if (!reboot && random() % 2 == 0) {
    // As when a virtual machine is restored from a snapshot.
    clocks.boot /= 2;
    clocks.boot_offset = 0;
    events.push_back(event::kBootClockBack);
  }
  if (random() % 2 == 0) {
    const bool ahead = random() % 3 == 0;
    clocks.wall += AnySpan(random, 2 * kDay) * (ahead ? 1 : -1);
    if (reboot) events.push_back(ahead ? event::kRebootAhead : event::kRebootBehind);
  }
  return {clocks, reboot ? 0 : downtime, std::move(events)};
}

void Timeline::Note(const Clocks& clocks, const Resumption& store_time) {
  moments_.push_back({clocks, store_time});
}

void Timeline::Clear() {
  moments_.clear();
  may_be_new_ = false;
}

Resumption Timeline::ResumeAt(const Clocks& clocks) const {
  Resumption resumption = may_be_new_ ? Resumption{clocks.wall, clocks.wall} : Resumption{};
  for (const auto& [then, store_time] : moments_) {
    const Millis real = clocks.real - then.real;
    Millis least = real;
    Millis most = real;
    const bool rebooted = clocks.boot_id != then.boot_id;
    if (rebooted || clocks.boot - then.boot != real) {
      // The store has only the wall clock to go by.
      const Millis by_wall = std::max<Millis>(clocks.wall - then.wall, 0);
      least = rebooted ? by_wall : 0;
      most = std::max(real, by_wall);
      resumption.vouched = false;
    }
    resumption.earliest = std::min(resumption.earliest, store_time.earliest + least);
    resumption.latest = std::max(resumption.latest, store_time.latest + most);
  }
  return resumption;
}

}  // namespace once::internal
