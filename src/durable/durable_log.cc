#include "durable/durable_log.h"

#include <chrono>
#include <cstdlib>
#include <new>
#include <optional>
#include <utility>

#include "base/out_of_memory.h"
#include "durable/replay.h"

namespace once::internal {
namespace {

// An anchor also proves that the group before it was synced, so that damage to that group is not
// mistaken for a torn write. So an anchor closely follows each burst of writes.
constexpr Millis kAnchorAfterWritesMs = 1'000;
// After a reboot, only the time up to the last anchor is known to have passed for the entries.
constexpr Millis kAnchorWhenIdleMs = 60'000;
// An anchor also follows a step of the wall clock, which the next boot would take for downtime.
constexpr Millis kLeastWallStepMs = 1'000;

constexpr Worker::Rest kAfterAnError = std::chrono::milliseconds(500);

constexpr std::size_t kLongReplayBytes = 2 << 20;
constexpr Worker::Rest kBetweenPageMakings = std::chrono::milliseconds(2);

// Passes on the journal's progress twice a second, so a short recovery reports none.
auto Throttled(const Clock& clock, const Options& options) {
  constexpr Millis kEveryMs = 500;
  return [&, last = clock.Now()](std::uint64_t bytes_read, std::uint64_t bytes_total) mutable {
    if (!options.on_recovery_progress || clock.Now() - last < kEveryMs) return;
    last = clock.Now();
    options.on_recovery_progress(bytes_read, bytes_total);
  };
}

absl::StatusOr<std::unique_ptr<Engine>> Recover(std::unique_ptr<journal::Folder> folder,
                                                const Options& options,
                                                const Durability& durability) {
  if (options.must_exist) {
    if (absl::Status found = journal::FindJournal(*folder); !found.ok()) return found;
  }
  auto engine = std::make_unique<Engine>(options, durability.time);
  auto log = std::make_unique<DurableLog>(*engine, durability);
  Replay replay(*engine, Replay::Passes::kAsNeeded);
  // A long replay has another thread make the table's pages ahead of it.
  std::optional<Worker> page_maker;
  const auto apply = [&, bytes = std::size_t{0}](std::string_view effects) mutable {
    bytes += effects.size();
    if (bytes > kLongReplayBytes && !page_maker && durability.journal.start_thread != nullptr) {
      page_maker.emplace(durability.journal.start_thread, "once-pages", [&] {
        engine->table().ReadyMemory();
        return kBetweenPageMakings;
      });
    }
    return replay.Apply(effects);
  };
  const journal::Visitor visitor{.on_records = apply,
                                 .on_progress = Throttled(engine->clock(), options),
                                 .read_again = [&] { return replay.EndPass(durability.boot_id); }};
  if (absl::Status opened = log->Open(std::move(folder), visitor); !opened.ok()) return opened;
  page_maker.reset();
  replay.Finish(durability.boot_id);
  replay.MarkRequests();

  // On a full disk, a store that has an anchor already can still be read and compacted.
  absl::Status anchored = log->WriteAnchor();
  if (!anchored.ok() && !(absl::IsResourceExhausted(anchored) && replay.anchor())) return anchored;

  engine->AttachLog(std::move(log));
  if (durability.journal.start_thread != nullptr) {
    DurableLog::Of(*engine).StartUpkeep();
    engine->StartHousekeeping();
  }
  return engine;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> OpenEngine(std::unique_ptr<journal::Folder> folder,
                                                   const Options& options,
                                                   const Durability& durability) {
  return UnlessOutOfMemory([&] { return Recover(std::move(folder), options, durability); });
}

DurableLog::DurableLog(Engine& engine, Durability durability)
    : engine_(engine), durability_(std::move(durability)) {
  durability_.journal.on_sync = [this](std::chrono::nanoseconds took) { CountSync(took); };
}

DurableLog::~DurableLog() {
  upkeep_.reset();
  if (!anchored_at_) return;
  // The last anchor gets a group of its own. The store opens even if this fails.
  WithinMemory([this] {
    journal_->FinishCallbacks();
    if (Wait(journal_->appended()).ok()) WriteAnchor().IgnoreError();
    compactor_->Close();
  });
}

absl::Status DurableLog::Open(std::unique_ptr<journal::Folder> folder,
                              const journal::Visitor& visitor) {
  // The error is made now, while there is memory for its text.
  absl::Status out_of_memory = absl::ResourceExhaustedError(
      "the process ran out of memory while it read the store in " + folder->PathOf(""));
  try {
    auto opened = journal::Journal::Open(std::move(folder), durability_.journal, visitor);
    if (!opened.ok()) return opened.status();
    journal_ = *std::move(opened);
    compactor_ = std::make_unique<Compactor>(engine_, *journal_, durability_);
    return absl::OkStatus();
  } catch (const std::bad_alloc&) {
    return out_of_memory;
  }
}

absl::StatusOr<Position> DurableLog::AppendAnchor(const Anchor& anchor, journal::Room room) {
  Effects effects;
  effects.Note(anchor);
  absl::StatusOr<Position> position = journal_->Append(effects.bytes(), room);
  if (!position.ok()) return position;
  if (newest_position_ <= synced()) synced_time_ = newest_time_.load();
  // The position comes first, so that whoever sees the new time waits for its anchor.
  newest_position_ = *position;
  newest_time_ = anchor.store_nanos / Clock::kNanosPerMilli;
  return position;
}

absl::Status DurableLog::WriteAnchor() {
  // No answer depends on a routine anchor, so those leave the kept room alone.
  const journal::Room room = anchored_at_ ? journal::Room::kOrdinary : journal::Room::kKept;
  anchored_at_ = engine_.clock().Now();
  anchored_wall_offset_ = engine_.clock().WallOffset();
  MutexLock lock(anchor_mutex_);
  const absl::StatusOr<Position> position =
      AppendAnchor(TakeAnchor(engine_, durability_.boot_id), room);
  lock.unlock();
  if (!position.ok()) return position.status();
  anchor_position_ = *position;
  return Wait(*position);
}

absl::StatusOr<Position> DurableLog::RecordTimePast(Millis deadline) {
  if (deadline < synced_time_) return 0;
  if (deadline < newest_time_) return newest_position_.load();
  // An anchor covers all that has expired so far, so there is at most one for each millisecond.
  const MutexLock lock(anchor_mutex_);
  if (deadline < newest_time_) return newest_position_.load();
  return AppendAnchor(TakeTimeAnchor(engine_, durability_.boot_id), journal::Room::kKept);
}

absl::StatusOr<Position> DurableLog::Append(std::string_view effects, bool essential) {
  // Replay reads a deadline by the anchor before it, and a store that opened on a full disk may
  // still lack one of its own.
  if (newest_time_ < 0) [[unlikely]] {
    if (absl::StatusOr<Position> anchored = RecordTimePast(0); !anchored.ok()) return anchored;
  }
  absl::StatusOr<Position> position =
      journal_->Append(effects, essential ? journal::Room::kKept : journal::Room::kOrdinary);
  if (tap_.open() && position.ok()) [[unlikely]] {
    tap_.Add(effects);
  }
  return position;
}

void DurableLog::StartUpkeep() {
  upkeep_.emplace(
      durability_.journal.start_thread, "once-compact", [this] { return UpkeepOrSleep(); },
      Worker::AlsoWakes::kWhenWallClockIsSet);
}

void DurableLog::NoteUse() {
  if (idleness_.NoteUse()) upkeep_->Wake();
}

Worker::Rest DurableLog::UpkeepOrSleep() {
  const Worker::Rest rest = Upkeep();
  // Whatever reports a trouble sleeps when the store does.
  if (rest == kAfterAnError || !journal_->health().ok()) engine_.NoteUse();
  const bool settled = rest == Compactor::kWhileIdle && !compactor_->short_of_room() &&
                       journal_->appended() == anchor_position_;
  if (!settled || !idleness_.Advance()) return rest;
  if (engine_.table().used_bytes() == 0) return Worker::kUntilWoken;
  return std::chrono::milliseconds(*anchored_at_ + kAnchorWhenIdleMs - engine_.clock().Now());
}

Worker::Rest DurableLog::Upkeep() {
  if (journal_->failed()) return Worker::kUntilWoken;
  const bool idle = journal_->appended() == anchor_position_;
  const Clock& clock = engine_.clock();
  const bool stepped = std::abs(clock.WallOffset() - anchored_wall_offset_) >= kLeastWallStepMs;
  const bool due = stepped || clock.Now() - anchored_at_.value_or(0) >=
                                  (idle ? kAnchorWhenIdleMs : kAnchorAfterWritesMs);
  // A slowed log is waiting for this thread's compaction, so an anchor waits for a later step.
  // The journal and the compactor keep their errors, and `Describe` reports them.
  const auto anchor = [this] { compactor_->WithLogFreed([this] { WriteAnchor().IgnoreError(); }); };
  if (due && !journal_->paced() && !WithinMemory(anchor)) return kAfterAnError;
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
  journal_->NoteUse();
  if (absl::Status health = journal_->health(); !health.ok()) {
    stats.write_status = std::move(health);
  }
}

}  // namespace once::internal
