// Decides when a durable store is compacted, and how fast.
//
// With L for the size of a snapshot of the live entries, the folder holds
//   history, which starts a compaction when it passes     1.5 L + slack
//   the next snapshot, or the space reserved for it       1.1 L
//   what is logged during a compaction, until             0.4 L + slack
// and the log's newest segments, which also add to the space reserved for the snapshot. A
// compaction that falls behind the log stops resting. If the log still outruns its share of
// the 0.4 L + slack, writers are slowed to the compaction's pace.
//
// On a full disk, a compaction starts whenever it could free space, and does not rest.

#ifndef ONCE_DURABLE_COMPACTOR_H_
#define ONCE_DURABLE_COMPACTOR_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <limits>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "durable/dump.h"
#include "durable/durability.h"
#include "journal/compaction.h"
#include "journal/journal.h"

namespace once::internal {

// One thread at a time calls Step, WithLogFreed and Close. Any thread may call the other methods.
class Compactor {
 public:
  using Rest = Worker::Rest;
  static constexpr Rest kWhileIdle = std::chrono::milliseconds(100);

  Compactor(Engine& engine, journal::Journal& journal, const Durability& durability);

  // Does a little work, if there is any, and says how long to rest. It never throws. After an
  // error, the compaction is tried again from the beginning.
  absl::StatusOr<Rest> Step();

  // Runs `wait`, in which the thread of the steps waits for the log. Meanwhile the log is not
  // slowed, since that would only hold up the compaction that it is slowed for.
  void WithLogFreed(absl::FunctionRef<void()> wait);

  // Has a compaction begin, needed or not, once any that is under way has ended.
  void Request() { requested_ = true; }

  // Follows the last step. Gives back the reserved space that a closed store does not need.
  void Close();

  // Fills in the figures about compactions and the folder.
  void Describe(Stats& stats) const;

  // Whether the disk is full or nearly so. Steps are then needed even if the store is idle.
  [[nodiscard]] bool short_of_room() const { return journal_.full() || files_.room().tight(); }
  [[nodiscard]] bool running() const { return running_; }
  [[nodiscard]] std::uint64_t finished() const { return finished_; }

 private:
  absl::StatusOr<Rest> Watch();
  absl::StatusOr<Rest> Copy();
  void KeepUp();
  void Fail(const absl::Status& cause);
  absl::Status Finish();
  // The estimated size of a snapshot now: a guess from the table's memory, times `correction_`.
  [[nodiscard]] std::uint64_t LiveBytes() const;
  [[nodiscard]] double GuessLiveBytes() const;

  Engine& engine_;
  journal::Journal& journal_;
  const Durability& durability_;
  journal::Compaction files_;
  double correction_ = 1;                 // The last snapshot's size, over what had been guessed.
  std::uint64_t written_at_failure_ = 0;  // By the last compaction, if that failed.

  // These describe the compaction that is under way.
  std::optional<Dump> dump_;
  double guess_at_start_ = std::numeric_limits<double>::infinity();  // Outlasts the compaction.
  std::uint64_t live_at_start_ = 0;
  std::uint64_t history_at_start_ = 0;
  std::uint64_t excess_ = 0;  // The history by which it began late.
  bool behind_ = false;       // Stays set while the replaced segments are removed.

  std::atomic<bool> requested_ = false;
  std::atomic<bool> running_ = false;
  std::atomic<std::uint64_t> finished_ = 0;
  std::atomic<std::uint64_t> disk_bytes_;  // As of the last step.

  mutable Mutex failures_mutex_;
  std::uint64_t failures_ ABSL_GUARDED_BY(failures_mutex_) = 0;
  absl::Status last_status_ ABSL_GUARDED_BY(failures_mutex_);
};

}  // namespace once::internal

#endif  // ONCE_DURABLE_COMPACTOR_H_
