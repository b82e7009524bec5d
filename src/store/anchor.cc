#include "store/anchor.h"

#include <algorithm>
#include <fstream>
#include <string>

#include "store/engine.h"

namespace once::internal {

Bits ReadBootId() {
  std::string text;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> text;
  return ReadDashedUuid(text).value_or(Bits{});
}

Anchor TakeAnchor(Engine& engine, Bits boot_id) {
  // The store's clock is read first, and `Resume` reads it last. A thread that is held up between
  // two readings then makes a deadline late, never early.
  const Clock& clock = engine.clock();
  return {.store_nanos = clock.NowNanos(),
          .wall_nanos = clock.WallNanos(),
          .boot_nanos = clock.BootNanos(),
          .boot_id = boot_id,
          .owner_secret = engine.owner_secret(),
          .highest_fence = engine.HighestFence()};
}

void Resume(Engine& engine, Bits boot_id, const Anchor& anchor) {
  Clock& clock = engine.clock();
  const std::int64_t since_by_wall = clock.WallNanos() - anchor.wall_nanos;
  const std::int64_t since_by_boot = clock.BootNanos() - anchor.boot_nanos;
  // A container may have a boot clock of its own, which starts again under the same boot id.
  const bool same_boot = boot_id != Bits{} && boot_id == anchor.boot_id && since_by_boot >= 0;
  const std::int64_t downtime = same_boot ? since_by_boot : since_by_wall;
  // Downtime stops counting in the year 2100, so that the next anchor is plausible too.
  constexpr std::int64_t kLatestNanos = 4'102'444'800'000'000'000;
  clock.Set(anchor.store_nanos +
            std::max<std::int64_t>(std::min(downtime, kLatestNanos - anchor.store_nanos), 0));
  engine.set_owner_secret(anchor.owner_secret);
}

}  // namespace once::internal
