#include "durable/anchor.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>

#include "engine/engine.h"

namespace once::internal {
namespace {

struct Downtime {
  std::int64_t nanos;
  bool confirmed;  // By the boot clock, which nobody can set.
};

Downtime DowntimeSince(const Anchor& anchor, const Clock& clock, Bits boot_id) {
  const std::int64_t by_wall = clock.WallNanos() - anchor.wall_nanos;
  const std::int64_t by_boot = clock.MachineBootNanos() - anchor.boot_nanos;
  // The boot clock goes back under one boot id when a virtual machine is restored from a snapshot.
  if (boot_id == Bits{} || boot_id != anchor.boot_id || by_boot < 0) return {by_wall, false};
  // Either clock may be the wrong one, and the shorter time expires no claim early.
  if (anchor.may_have_boot_offset && by_wall >= 0) return {std::min(by_boot, by_wall), true};
  return {by_boot, true};
}

}  // namespace

Bits ReadBootId() {
  // The kernel shows only the offsets of the time namespace that a process's children will get.
  std::error_code absent;
  if (std::filesystem::read_symlink("/proc/self/ns/time", absent) !=
      std::filesystem::read_symlink("/proc/self/ns/time_for_children", absent)) {
    return {};
  }
  std::string text;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> text;
  return ReadDashedUuid(text).value_or(Bits{});
}

Anchor TakeTimeAnchor(Engine& engine, Bits boot_id) {
  // The store's clock is read first, and `Resume` reads it last. A thread that is held up between
  // two readings then makes a deadline late, never early.
  const Clock& clock = engine.clock();
  return {.store_nanos = clock.NowNanos(),
          .wall_nanos = clock.WallNanos(),
          .boot_nanos = std::max<std::int64_t>(clock.MachineBootNanos(), 0),
          .boot_id = boot_id,
          .owner_secret = engine.owner_secret(),
          .unconfirmed = clock.unconfirmed()};
}

Anchor TakeAnchor(Engine& engine, Bits boot_id) {
  Anchor anchor = TakeTimeAnchor(engine, boot_id);
  anchor.highest_fence = engine.HighestFence();
  return anchor;
}

void Resume(Engine& engine, Bits boot_id, const Anchor& anchor) {
  const Downtime downtime = DowntimeSince(anchor, engine.clock(), boot_id);
  // Downtime stops counting in the year 2100, so that the next anchor is plausible too.
  constexpr std::int64_t kLatestNanos = 4'102'444'800'000'000'000;
  const std::int64_t now =
      anchor.store_nanos +
      std::max<std::int64_t>(std::min(downtime.nanos, kLatestNanos - anchor.store_nanos), 0);
  const Millis passed = now / Clock::kNanosPerMilli - anchor.store_nanos / Clock::kNanosPerMilli;
  engine.clock().Set(now, anchor.unconfirmed + (downtime.confirmed ? 0 : passed));
  engine.set_owner_secret(anchor.owner_secret);
}

}  // namespace once::internal
