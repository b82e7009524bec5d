// What the store needs from its journal.

#ifndef ONCE_ENGINE_LOG_H_
#define ONCE_ENGINE_LOG_H_

#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "once/outcome.h"
#include "once/stats.h"
#include "rules/spaces.h"

namespace once::internal {

// Safe from any thread. Destroying it syncs what was appended and runs the waiting callbacks.
class Log {
 public:
  virtual ~Log() = default;

  // Adds one transaction's effects atomically. Called under shard locks, so it waits for
  // the disk only when that has fallen far behind. After an error or an exception, nothing was
  // added. Effects that are `essential` only spend, delete or complete, and may use the room that
  // a full disk keeps for that.
  virtual absl::StatusOr<Position> Append(std::string_view effects, bool essential) = 0;
  // For an answer that depends on something having expired. Once the returned position is synced,
  // every later run of the store has a clock past `deadline`. Called under shard locks, and cheap
  // if the log shows that time already.
  virtual absl::StatusOr<Position> RecordTimePast(Millis deadline) = 0;
  // 0 unless `Append` is close to waiting. An event loop then runs no commands until this position
  // is synced, and asks again.
  [[nodiscard]] virtual Position pause_until() const = 0;

  // Not OK once a sync has failed, and from then on. Cheap, since every commit asks.
  [[nodiscard]] virtual absl::Status status() const = 0;

  // Everything up to this position is on disk.
  [[nodiscard]] virtual Position synced() const = 0;

  // Blocks until `position` is synced. An error means that its writes may or may not have happened.
  virtual absl::Status Wait(Position position) = 0;

  // The same without blocking. `done` runs at once if it can, and otherwise on the log's thread.
  virtual void OnSynced(Position position, Callback<absl::Status> done) = 0;

  // Says that everything appended so far will be waited for, so a slow disk may start on it now.
  virtual void Hasten() {}

  // Whether too many bytes await a sync. An event loop then stops reading until its own position
  // is synced.
  [[nodiscard]] virtual bool congested() const = 0;
  // Blocks until the backlog is synced, if `congested()`.
  virtual void WaitForRoom() = 0;

  // Says that the store is not idle, so its entries may have changed, if only by expiring.
  virtual void NoteUse() {}

  // Fills in the figures about the disk, and `write_status` if the log refuses writes.
  virtual void Describe(Stats& stats) const = 0;
};

}  // namespace once::internal

#endif  // ONCE_ENGINE_LOG_H_
