// What a durable store keeps beside its entries, above all what time it was.

#ifndef ONCE_STORE_ANCHOR_H_
#define ONCE_STORE_ANCHOR_H_

#include <cstdint>

#include "table/types.h"
#include "table/uuid.h"

namespace once::internal {

class Engine;

struct Anchor {
  // One moment on three clocks: the store's, CLOCK_REALTIME and `Clock::MachineBootNanos`.
  std::int64_t store_nanos = 0;
  std::int64_t wall_nanos = 0;
  std::int64_t boot_nanos = 0;
  Bits boot_id;  // Zero if it is not known.
  Bits owner_secret;
  std::uint64_t highest_fence = 0;
  Millis unconfirmed = 0;  // As `Clock::unconfirmed`.
  // Format 1 stored the boot clock with the offset of the writer's time namespace still in it.
  bool may_have_boot_offset = false;

  // Whether the times are between 1970 and 2116, so that sums of them cannot overflow.
  [[nodiscard]] bool plausible() const {
    return (store_nanos | wall_nanos | boot_nanos) >> 62 == 0 && unconfirmed >= 0 &&
           unconfirmed <= store_nanos / 1'000'000;
  }
};

// Differs after each start of the machine. Zero if the machine's boot clock cannot be read, as
// where /proc is hidden.
Bits ReadBootId();

Anchor TakeAnchor(Engine& engine, Bits boot_id);
// The same without the fencing number, which costs a look at every shard. In the log, each number
// has an effect of its own.
Anchor TakeTimeAnchor(Engine& engine, Bits boot_id);

// Gives a new engine the time and the secret of `anchor`, with the time since then counted.
void Resume(Engine& engine, Bits boot_id, const Anchor& anchor);

}  // namespace once::internal

#endif  // ONCE_STORE_ANCHOR_H_
