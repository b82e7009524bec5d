#include "durable/compactor.h"

#include <algorithm>
#include <chrono>

#include "absl/cleanup/cleanup.h"
#include "base/out_of_memory.h"

namespace once::internal {
namespace {

constexpr Compactor::Rest kBetweenWrites = std::chrono::milliseconds(1);
constexpr Compactor::Rest kBetweenRemovals = std::chrono::milliseconds(10);

// An issued token's share of a snapshot.
constexpr double kUsualEntryBytes = 32;

}  // namespace

Compactor::Compactor(Engine& engine, journal::Journal& journal, const Durability& durability)
    : engine_(engine),
      journal_(journal),
      durability_(durability),
      files_(journal),
      disk_bytes_(files_.disk_bytes()) {}

absl::StatusOr<Compactor::Rest> Compactor::Step() {
  absl::StatusOr<Rest> rest = UnlessOutOfMemory([this] { return dump_ ? Copy() : Watch(); });
  if (!rest.ok()) Fail(rest.status());
  running_ = dump_.has_value();
  disk_bytes_ = files_.disk_bytes();
  return rest;
}

void Compactor::WithLogFreed(absl::FunctionRef<void()> wait) {
  files_.FreeLog();
  const absl::Cleanup limit = [this] {
    if (dump_) KeepUp();
  };
  wait();
}

void Compactor::Close() {
  files_.Abandon();
  if (journal_.failed() || journal_.full() || files_.room().held_bytes() == 0) return;
  files_.Reserve([&] { return LiveBytes(); }, /*closing=*/true).IgnoreError();
}

void Compactor::Describe(Stats& stats) const {
  stats.disk_bytes = disk_bytes_;
  stats.recovered = journal_.recovered();
  stats.compactions = finished_;
  const MutexLock lock(failures_mutex_);
  stats.failed_compactions = failures_;
  stats.compaction_status = last_status_;
}

absl::StatusOr<Compactor::Rest> Compactor::Watch() {
  const absl::StatusOr<bool> removed = files_.RemoveOneReplaced();
  if (!removed.ok()) return removed.status();
  if (*removed) return behind_ ? Rest::zero() : kBetweenRemovals;

  const double guess = GuessLiveBytes();
  const std::uint64_t live = LiveBytes();
  // Without this space the log gets no more segments for ordinary writes, and the disk counts as
  // full. The estimate may be too high, so a compaction is tried all the same.
  files_.Reserve([&] { return LiveBytes(); }).IgnoreError();

  // On a disk that is full or nearly so, even a little space is worth having back.
  const bool full = files_.TakeOutsizeRefusal() || journal_.full();
  const std::uint64_t slack = full || files_.room().tight() ? durability_.journal.min_segment_bytes
                                                            : durability_.slack_bytes;
  const std::uint64_t history = files_.history_bytes();
  const std::uint64_t due_at = live + live / 2 + slack;
  const bool could_free = history > files_.snapshot_bytes() || guess < guess_at_start_ * 0.95;
  if (!requested_.exchange(false) && history <= due_at && !(full && could_free)) return kWhileIdle;

  // A snapshot that did not fit is written again only with more space, or less to put in it.
  if (written_at_failure_ > 0 && guess >= guess_at_start_) {
    absl::Status held = files_.Reserve([&] { return written_at_failure_; });
    if (!held.ok()) return held;
  }
  if (absl::Status begun = files_.Begin(); !begun.ok()) return begun;
  dump_.emplace(engine_, durability_.page_slots);
  guess_at_start_ = guess;
  // The history may have grown well past `due_at` before this step saw it. The folder stays within
  // its bound only if that excess is taken from what the log may write during the compaction. Only
  // part of the allowance is taken, or writers would be slowed from the compaction's first moment.
  excess_ = std::min(history - std::min(history, due_at), live / 4 + slack / 2);
  history_at_start_ = history;
  live_at_start_ = live;
  KeepUp();
  return Rest::zero();
}

absl::StatusOr<Compactor::Rest> Compactor::Copy() {
  if (dump_->done()) {
    if (absl::Status finished = Finish(); !finished.ok()) return finished;
    return Rest::zero();
  }
  const std::uint64_t written_before = files_.written_bytes();
  if (absl::Status added = files_.Add(dump_->NextPage()); !added.ok()) return added;
  if (files_.written_bytes() == written_before) return Rest::zero();
  KeepUp();
  return behind_ ? Rest::zero() : kBetweenWrites;
}

// Limits the log to 0.4 L + slack for the whole compaction. The limit rises with each write of the
// snapshot, so writers that outrun it wait a little at every sync. With the whole allowance at once
// they would use it up, and then every caller would wait long, until the compaction ended.
void Compactor::KeepUp() {
  const std::uint64_t written = files_.written_bytes();
  const std::uint64_t logged = files_.synced_bytes() - history_at_start_;
  const std::uint64_t slack = durability_.slack_bytes;
  behind_ = journal_.full() || logged + excess_ > written * 2 / 5 + slack / 4;
  const std::uint64_t whole = std::max({written, live_at_start_, std::uint64_t{1}});
  // `gradual` is at least 0.15 L, so the limit rises faster than a slowed log, which grows at an
  // eighth of the snapshot's speed.
  const std::uint64_t gradual = whole * 2 / 5 + slack / 2 - excess_;
  const double done = static_cast<double>(written) / static_cast<double>(whole);
  const auto most = static_cast<std::int64_t>(slack / 2) +
                    static_cast<std::int64_t>(static_cast<double>(gradual) * done);
  files_.LimitLog(most - static_cast<std::int64_t>(logged));
}

void Compactor::Fail(const absl::Status& cause) {
  if (files_.written_bytes() > 0) written_at_failure_ = files_.written_bytes();
  dump_.reset();
  files_.Abandon();
  requested_ = true;
  const MutexLock lock(failures_mutex_);
  ++failures_;
  last_status_ = cause;
}

absl::Status Compactor::Finish() {
  dump_.reset();
  files_.FreeLog();
  Effects last;
  last.Note(TakeAnchor(engine_, durability_.boot_id));
  absl::Status status = files_.Add(last.bytes());
  if (status.ok()) status = files_.Finish();
  if (!status.ok()) return status;
  ++finished_;
  written_at_failure_ = 0;
  {
    const MutexLock lock(failures_mutex_);
    last_status_ = absl::OkStatus();
  }
  // A small snapshot is mostly padding, and says nothing about larger ones.
  const double guess = (guess_at_start_ + GuessLiveBytes()) / 2;
  const bool large = guess > static_cast<double>(durability_.slack_bytes) / 16 ||
                     files_.snapshot_bytes() > durability_.journal.min_segment_bytes;
  if (large && guess > 0) {
    correction_ = static_cast<double>(files_.snapshot_bytes()) / guess;
  }
  return status;
}

std::uint64_t Compactor::LiveBytes() const {
  return static_cast<std::uint64_t>(GuessLiveBytes() * correction_);
}

double Compactor::GuessLiveBytes() const {
  double bytes = 0;
  for (const Shard& shard : engine_.table().shards()) {
    bytes += shard.size.get() * kUsualEntryBytes + static_cast<double>(shard.box_bytes.get());
  }
  return bytes;
}

}  // namespace once::internal
