#include "store/durable_log.h"

#include <chrono>
#include <utility>

namespace once::internal {
namespace {

// An anchor also proves that the group before it was synced, so that damage to that group is not
// mistaken for a torn write. One follows each burst of writes closely.
constexpr Millis kAnchorAfterWritesMs = 1'000;
constexpr Millis kAnchorWhenIdleMs = 60'000;

constexpr journal::Worker::Rest kAfterAnError = std::chrono::milliseconds(500);

}  // namespace

DurableLog::DurableLog(Engine& engine, Durability durability)
    : engine_(engine), durability_(std::move(durability)) {
  durability_.journal.on_sync = [this](std::chrono::nanoseconds took) { CountSync(took); };
}

DurableLog::~DurableLog() {
  upkeep_.reset();
  if (!anchored_at_) return;
  journal_->FinishCallbacks();
  // The last anchor gets a group of its own. Without it, the store still opens.
  if (Wait(journal_->appended()).ok()) WriteAnchor().IgnoreError();
}

absl::Status DurableLog::Open(std::unique_ptr<journal::Folder> folder,
                              const journal::Visitor& visitor) {
  auto opened = journal::Journal::Open(std::move(folder), durability_.journal, visitor);
  if (!opened.ok()) return opened.status();
  journal_ = *std::move(opened);
  compactor_ = std::make_unique<Compactor>(engine_, *journal_, durability_);
  return absl::OkStatus();
}

absl::Status DurableLog::WriteAnchor() {
  anchored_at_ = engine_.clock().Now();
  Effects effects;
  effects.Note(TakeAnchor(engine_, durability_.boot_id));
  const absl::StatusOr<Position> position = Append(effects.bytes(), /*essential=*/false);
  if (!position.ok()) return position.status();
  anchor_position_ = *position;
  return Wait(*position);
}

void DurableLog::StartUpkeep() {
  upkeep_.emplace(durability_.journal.start_thread, "once-compact", [this] { return Upkeep(); });
}

journal::Worker::Rest DurableLog::Upkeep() {
  if (journal_->failed()) return journal::Worker::kUntilWoken;
  const bool idle = journal_->appended() == anchor_position_;
  const bool due = engine_.clock().Now() - anchored_at_.value_or(0) >=
                   (idle ? kAnchorWhenIdleMs : kAnchorAfterWritesMs);
  // A paced log is waiting for this thread's compaction, so this thread does not wait for it.
  // The journal keeps the errors of both steps that matter, and shows them in `Describe`.
  if (due && !journal_->paced()) WriteAnchor().IgnoreError();
  return compactor_->Step().value_or(kAfterAnError);
}

void DurableLog::OnSynced(Position position, Callback<absl::Status> done) {
  if (position <= synced()) {
    done(status());
  } else {
    journal_->OnSynced(position, std::move(done));
  }
}

void DurableLog::WaitForRoom() {
  // After an error, the caller's own commit fails.
  if (congested()) Wait(journal_->appended()).IgnoreError();
}

void DurableLog::CountSync(std::chrono::nanoseconds took) {
  syncs_.Add(1);
  sync_nanos_.Add(took.count());
  for (std::size_t i = 0; i < syncs_within_.size(); ++i) {
    if (took <= Stats::kSyncBounds[i]) syncs_within_[i].Add(1);
  }
}

void DurableLog::Describe(Stats& stats) const {
  stats.durable = true;
  compactor_->Describe(stats);
  for (std::size_t i = 0; i < syncs_within_.size(); ++i) {
    stats.syncs_within[i] = syncs_within_[i].get();
  }
  stats.syncs = syncs_.get();
  stats.sync_time = std::chrono::microseconds(sync_nanos_.get() / 1000);
  if (absl::Status health = journal_->health(); !health.ok()) {
    stats.write_status = std::move(health);
  }
}

}  // namespace once::internal
