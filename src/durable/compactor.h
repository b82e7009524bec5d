// Decides when a durable store is compacted, and how fast.
//
// With L for the size of a snapshot of the live entries, the folder holds
//   history, which starts a compaction when it passes     1.5 L + slack
//   the next snapshot, or the space reserved for it       1.1 L
//   what is logged during a compaction, until             0.4 L + slack
// and the log's newest segments, which also add to the space reserved for the snapshot. A
// compaction that falls behind the log stops resting, and if the log nears that last limit all the
// same, it is slowed so that the compaction ends first.
//
// On a full disk, a compaction starts whenever it could free a segment, and does not rest.

#ifndef ONCE_DURABLE_COMPACTOR_H_
#define ONCE_DURABLE_COMPACTOR_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "durable/dump.h"
#include "durable/durability.h"
#include "journal/compaction.h"
#include "journal/journal.h"

namespace once::internal {

// One thread at a time takes steps; any may call the rest.
class Compactor {
 public:
  using Rest = Worker::Rest;
  static constexpr Rest kWhileIdle = std::chrono::milliseconds(100);

  Compactor(Engine& engine, journal::Journal& journal, const Durability& durability);

  // Does a little work, if there is any, and says how long to rest. It never throws. After an
  // error, the compaction is tried again from the beginning.
  absl::StatusOr<Rest> Step();

  // Has a compaction begin, needed or not, once any that is under way has ended.
  void Request() { requested_ = true; }

  // Fills in the figures about compactions and the folder.
  void Describe(Stats& stats) const;

  [[nodiscard]] bool running() const { return running_; }
  [[nodiscard]] std::uint64_t finished() const { return finished_; }
  // As of the last step.
  [[nodiscard]] std::uint64_t disk_bytes() const { return disk_bytes_; }

 private:
  absl::StatusOr<Rest> Watch();
  absl::StatusOr<Rest> Copy();
  void KeepUp();
  void Fail(const absl::Status& cause);
  absl::Status Finish();
  // The size that a snapshot would have now: the guess, corrected.
  [[nodiscard]] std::uint64_t LiveBytes() const;
  [[nodiscard]] double GuessLiveBytes() const;

  Engine& engine_;
  journal::Journal& journal_;
  const Durability& durability_;
  journal::Compaction files_;
  double correction_ = 1;                 // The last snapshot's size, over what had been guessed.
  std::uint64_t written_at_failure_ = 0;  // By the last compaction, if that failed.

  // Of the compaction that is under way.
  std::optional<Dump> dump_;
  double guess_at_start_ = 0;
  std::uint64_t live_at_start_ = 0;
  std::uint64_t history_at_start_ = 0;
  bool behind_ = false;  // Lasts while the files that it replaced are removed.

  std::atomic<bool> requested_ = false;
  std::atomic<bool> running_ = false;
  std::atomic<std::uint64_t> finished_ = 0;
  std::atomic<std::uint64_t> disk_bytes_;

  mutable std::mutex failures_mutex_;
  std::uint64_t failures_ = 0;
  absl::Status last_status_;
};

}  // namespace once::internal

#endif  // ONCE_DURABLE_COMPACTOR_H_
