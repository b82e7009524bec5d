// What a durable store keeps beside its entries, above all what time it was.

#ifndef ONCE_STORE_ANCHOR_H_
#define ONCE_STORE_ANCHOR_H_

#include <cstdint>

#include "table/uuid.h"

namespace once::internal {

class Engine;

// Written to disk as it lies in memory.
struct Anchor {
  // One moment on three clocks: the store's, CLOCK_REALTIME and CLOCK_BOOTTIME.
  std::int64_t store_nanos = 0;
  std::int64_t wall_nanos = 0;
  std::int64_t boot_nanos = 0;
  Bits boot_id;  // Zero if it is not known.
  Bits owner_secret;
  std::uint64_t highest_fence = 0;

  // Whether the times are between 1970 and 2116, so that sums of them cannot overflow.
  [[nodiscard]] bool plausible() const {
    return (store_nanos | wall_nanos | boot_nanos) >> 62 == 0;
  }
};
static_assert(sizeof(Anchor) == 64);

// Differs after each start of the machine. Zero where /proc is hidden.
Bits ReadBootId();

Anchor TakeAnchor(Engine& engine, Bits boot_id);

// Gives a new engine the time and the secret of `anchor`, with the time since then counted.
void Resume(Engine& engine, Bits boot_id, const Anchor& anchor);

}  // namespace once::internal

#endif  // ONCE_STORE_ANCHOR_H_
