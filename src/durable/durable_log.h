// The `Log` of a durable store: its journal, and the upkeep that the journal needs.

#ifndef ONCE_DURABLE_DURABLE_LOG_H_
#define ONCE_DURABLE_DURABLE_LOG_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "base/worker.h"
#include "durable/compactor.h"
#include "durable/durability.h"
#include "durable/tap.h"
#include "engine/engine.h"
#include "engine/log.h"
#include "journal/folder.h"
#include "journal/journal.h"

namespace once::internal {

// Recovers an engine from `folder`, with a `DurableLog` attached and its threads started.
absl::StatusOr<std::unique_ptr<Engine>> OpenEngine(std::unique_ptr<journal::Folder> folder,
                                                   const Options& options,
                                                   const Durability& durability);

class DurableLog final : public Log {
 public:
  // The log of an engine from `OpenEngine`.
  static DurableLog& Of(Engine& engine) { return static_cast<DurableLog&>(*engine.log()); }

  DurableLog(Engine& engine, Durability durability);
  ~DurableLog() override;

  // Call these three in order, and restore the engine's time after `Open`, which reads the folder.
  // `Open` fails with ResourceExhausted if memory runs out.
  absl::Status Open(std::unique_ptr<journal::Folder> folder, const journal::Visitor& visitor);
  absl::Status WriteAnchor();
  void StartUpkeep();

  absl::StatusOr<Position> Append(std::string_view effects, bool essential) override;
  // Fails if not even the room that a full disk keeps can take an anchor.
  absl::StatusOr<Position> RecordTimePast(Millis deadline) override;
  [[nodiscard]] Position pause_until() const override { return journal_->pause_until(); }
  [[nodiscard]] absl::Status status() const override {
    journal_->NoteUse();
    return journal_->failed() ? journal_->health() : absl::OkStatus();
  }
  [[nodiscard]] Position synced() const override { return journal_->synced(); }
  absl::Status Wait(Position position) override { return journal_->Wait(position); }
  void OnSynced(Position position, Callback<absl::Status> done) override;
  void Hasten() override { journal_->Hasten(); }
  [[nodiscard]] bool congested() const override { return journal_->congested(); }
  void WaitForRoom() override;
  void NoteUse() override;
  void Describe(Stats& stats) const override;

  // The step of the thread that compacts and writes anchors.
  Worker::Rest Upkeep();

  journal::Journal& journal() { return *journal_; }
  Compactor& compactor() { return *compactor_; }
  Tap& tap() { return tap_; }

 private:
  absl::StatusOr<Position> AppendAnchor(const Anchor& anchor, journal::Room room)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(anchor_mutex_);
  Worker::Rest UpkeepOrSleep();
  void CountSync(std::chrono::nanoseconds took);

  Engine& engine_;
  Durability durability_;
  Tap tap_;

  Tally<std::uint64_t> syncs_;
  Tally<std::int64_t> sync_nanos_;
  std::array<Tally<std::uint64_t>, Stats::kSyncBounds.size()> syncs_within_;

  // This run's anchors in the log, changed under the mutex. A time is -1 until there is one.
  Mutex anchor_mutex_;
  alignas(64) std::atomic<Millis> synced_time_ = -1;  // Of some anchor that is synced.
  std::atomic<Millis> newest_time_ = -1;              // Of the newest anchor.
  std::atomic<Position> newest_position_ = 0;

  // These describe the last anchor that `WriteAnchor` wrote or tried.
  std::optional<Millis> anchored_at_;
  Millis anchored_wall_offset_ = 0;
  Position anchor_position_ = 0;

  std::unique_ptr<journal::Journal> journal_;
  std::unique_ptr<Compactor> compactor_;
  Idleness idleness_;  // Of the upkeep.
  std::optional<Worker> upkeep_;
};

}  // namespace once::internal

#endif  // ONCE_DURABLE_DURABLE_LOG_H_
