// What a salvage and a restore share. Each rebuilds a store whose latest writes are lost, in an
// engine that no other thread uses.

#ifndef ONCE_DURABLE_REBUILD_H_
#define ONCE_DURABLE_REBUILD_H_

#include <cstdint>

#include "absl/status/status.h"
#include "durable/durable_log.h"
#include "engine/transaction.h"

namespace once::internal {

// Visits the entries that are live at `now`.
inline void ForEachEntry(Engine& engine, Millis now, Transaction::Visitor visit) {
  Transaction transaction(engine);
  transaction.LockAll();
  transaction.FreezeAt(now);
  std::uint64_t cursor = 0;
  do {
    cursor = transaction.Scan(cursor, SIZE_MAX, visit);
  } while (cursor != 0);
}

// Skips more fencing numbers than the lost writes can have taken.
inline void SkipLostFences(Engine& engine) {
  constexpr std::uint64_t kMargin = std::uint64_t{1} << 36;
  engine.RaiseFences(engine.HighestFence() + kMargin);
}

// Makes the log's folder hold its engine's present state, and nothing else. The anchor goes to a
// new segment, and the snapshot then replaces all the segments before it.
inline absl::Status ReplaceHistory(DurableLog& log) {
  absl::Status status = log.WriteAnchor();
  log.compactor().Request();
  while (status.ok() && log.compactor().finished() == 0) status = log.compactor().Step().status();
  return status;
}

}  // namespace once::internal

#endif  // ONCE_DURABLE_REBUILD_H_
