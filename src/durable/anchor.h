// Carrying the store's time across a restart, by way of an `Anchor` in the log.

#ifndef ONCE_DURABLE_ANCHOR_H_
#define ONCE_DURABLE_ANCHOR_H_

#include <cstdint>

#include "base/types.h"
#include "base/uuid.h"
#include "engine/effects.h"

namespace once::internal {

class Engine;

// Differs after each start of the machine. Zero if the machine's boot clock cannot be read, as
// where /proc is hidden.
Bits ReadBootId();

Anchor TakeAnchor(Engine& engine, Bits boot_id);
// An anchor without the highest fencing number, which costs a look at every shard. The log does not
// need that number, since each fencing number has an effect of its own there.
Anchor TakeTimeAnchor(Engine& engine, Bits boot_id);

// Gives a new engine the time and the secret of `anchor`, with the time since then counted.
void Resume(Engine& engine, Bits boot_id, const Anchor& anchor);

}  // namespace once::internal

#endif  // ONCE_DURABLE_ANCHOR_H_
