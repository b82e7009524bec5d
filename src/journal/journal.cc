#include "journal/journal.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

namespace once::journal {
namespace {

constexpr Worker::Rest kRetryWhenFull = std::chrono::milliseconds(100);
constexpr Worker::Rest kCheckFilesEvery = std::chrono::milliseconds(500);
// Multiples of max_unsynced_bytes. Past kPauseFactor, `pause_until` stops every caller that asks.
// Past kHardLimitFactor, Append itself blocks, for a caller that never asks, such as a huge batch.
constexpr std::uint64_t kPauseFactor = 8;
constexpr std::uint64_t kHardLimitFactor = 16;

absl::Status SyncFile(Folder& folder, const std::string& name) {
  const absl::StatusOr<std::unique_ptr<File>> file = folder.Open(name);
  return file.ok() ? (*file)->Sync() : file.status();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Journal>> Journal::Open(std::unique_ptr<Folder> folder,
                                                       const Options& options,
                                                       const Visitor& visitor) {
  if (absl::Status locked = folder->Lock(); !locked.ok()) return locked;
  absl::StatusOr<Layout> layout = Read(*folder, visitor);
  while (layout.ok() && visitor.read_again && visitor.read_again()) layout = Read(*folder, visitor);
  if (!layout.ok()) return layout.status();
  std::unique_ptr<Journal> journal(new Journal(std::move(folder), options, *layout));
  if (absl::Status recovered = journal->Recover(*layout); !recovered.ok()) return recovered;
  if (options.start_thread) {
    Journal* const self = journal.get();
    self->preparer_ = std::make_unique<Worker>(options.start_thread, "once-prepare",
                                               [self] { return self->PrepareOrSleep(); });
    self->notifier_ = std::make_unique<Worker>(options.start_thread, "once-sync",
                                               [self] { return self->Notify(); });
  }
  return journal;
}

Journal::Journal(std::unique_ptr<Folder> folder, const Options& options, const Layout& layout)
    : folder_(std::move(folder)),
      options_(options),
      recovered_(layout.found),
      opened_at_(layout.next_group - 1),
      snapshot_room_(*folder_, layout.snapshot_room_bytes),
      segments_(*folder_, snapshot_room_, options, layout),
      first_segment_(layout.first_segment),
      snapshot_bytes_(layout.snapshot_bytes),
      synced_segment_(layout.end_segment),
      overlap_(options.slow_sync),
      appended_(layout.next_group - 1),
      margin_bytes_(RoundUpToBlock(options.min_segment_bytes / 2)),
      synced_(layout.next_group - 1),
      overlapping_(overlap_.pays()) {
  idle_buffers_.reserve(kLanes);
}

// Syncs what was read, since after a kill it may be only in the page cache, and answers rest on it.
absl::Status Journal::Recover(const Layout& layout) {
  absl::Status status = folder_->Remove(kNewSegmentName);
  if (status.ok()) status = folder_->Remove(kNewSnapshotName);
  for (const Marker marker : layout.markers) {
    if (status.ok() && marker != layout.marker()) status = folder_->Remove(MarkerName(marker));
  }
  if (status.ok() && layout.snapshot_bytes > 0) status = SyncFile(*folder_, kSnapshotName);
  for (const auto& [number, bytes] : layout.segments) {
    if (status.ok() && number <= layout.end_segment) {
      status = SyncFile(*folder_, SegmentName(number));
    }
  }
  if (status.ok()) status = folder_->Sync();
  if (!status.ok() || layout.damaged || layout.segments.empty()) return status;
  if (layout.overtaken) return segments_.EraseFrom(layout.end_segment, layout.end_offset);
  // A torn group stays where it is, and the next segment gives its number to another.
  return segments_.Trim(layout.end_segment,
                        layout.torn_bytes == 0 ? std::optional(layout.end_offset) : std::nullopt);
}

Journal::~Journal() {
  FinishCallbacks();
  if (preparer_) preparer_->Stop();
  // There is nobody left to tell of an error, and the next Open copes as it does with a crash.
  UnlessOutOfMemory([this] { return Close(); }).IgnoreError();
}

absl::Status Journal::Close() {
  absl::Status status = Wait(appended());
  if (status.ok()) status = MarkSynced();
  if (!status.ok()) return status;
  // Whatever filled the disk could take any space that is left free, and the next run needs it.
  if (full()) {
    snapshot_room_.HoldWhatIsLeft();
    return folder_->Sync();
  }
  MutexLock lock(mutex_);
  if (!segment_) return status;
  const auto [number, end] = std::pair(segment_->number, end_offset_);
  lock.unlock();
  return segments_.Trim(number, end);
}

absl::StatusOr<Position> Journal::Append(std::string_view record, Room room) {
  NoteUse();
  while (unsynced_bytes_.load(std::memory_order_relaxed) >
             kHardLimitFactor * options_.max_unsynced_bytes &&
         !stalled_) [[unlikely]] {
    if (absl::Status written = Wait(std::min(synced() + 1, appended())); !written.ok()) {
      return written;
    }
  }
  MutexLock lock(mutex_);
  while (true) {
    if (!refusal_.ok()) return refusal_;
    if (full() && room == Room::kOrdinary) return shortage_;
    // No record uses the kept room until ordinary ones are refused.
    const Room from = room_in_use();
    if (TryAdd(record, from)) break;
    const std::uint64_t group_bytes = GroupBuffer::DiskBytes(record.size());
    lock.unlock();
    absl::Status provided = StopUnlessTransient(segments_.Provide(group_bytes, from));
    lock.lock();
    if (provided.ok() || failed()) continue;
    // A disk that cannot take an outsize record may still take others.
    const bool outsize = room == Room::kOrdinary && group_bytes >= options_.min_segment_bytes;
    if (outsize) refused_outsize_ = true;
    if (outsize || from == Room::kKept) return provided;
    shortage_ = std::move(provided);
    full_ = true;
    if (preparer_) preparer_->Wake();
  }

  const Group& group = groups_.back();
  end_offset_ = group.offset + GroupBuffer::DiskBytes(group.buffer.record_bytes());
  unsynced_bytes_.store(unsynced_bytes_.load(std::memory_order_relaxed) + record.size(),
                        std::memory_order_relaxed);
  segment_room_bytes_.store(segment_->bytes - end_offset_, std::memory_order_relaxed);
  if (2 * record.size() > margin_bytes_.load(std::memory_order_relaxed)) [[unlikely]] {
    margin_bytes_ = RoundUpToBlock(
        std::min(2 * GroupBuffer::DiskBytes(record.size()), options_.max_segment_bytes / 2));
  }
  return group.number;
}

Position Journal::pause_until() const {
  const bool backlogged =
      unsynced_bytes_.load(std::memory_order_relaxed) > kPauseFactor * options_.max_unsynced_bytes;
  if ((!backlogged && !running_out()) || failed() || stalled_) return 0;
  // With everything synced, the writer has tried to make room already, so the disk is full.
  const Position next = synced() + 1;
  return next <= appended() ? next : 0;
}

bool Journal::running_out() const {
  const std::uint64_t margin = margin_bytes_.load(std::memory_order_relaxed);
  return segment_room_bytes_.load(std::memory_order_relaxed) < margin &&
         !segments_.HasSpare(margin, room_in_use());
}

bool Journal::TryAdd(std::string_view record, Room room) {
  if (started_ < groups_.size() && groups_.back().segment == segment_) {
    Group& open = groups_.back();
    const std::uint64_t grown = GroupBuffer::DiskBytes(open.buffer.record_bytes() + record.size());
    if (open.offset + grown <= segment_->bytes) {
      open.buffer.Add(record);
      return true;
    }
  }
  const std::uint64_t group_bytes = GroupBuffer::DiskBytes(record.size());
  if (!segment_ || end_offset_ + group_bytes > segment_->bytes) {
    std::shared_ptr<Segment> next = segments_.Take(group_bytes, room);
    if (!next) return false;
    segment_ = std::move(next);
    end_offset_ = kBlockBytes;
    if (preparer_) preparer_->Wake();
  }
  Group group{appended() + 1, segment_, end_offset_, {}};
  if (!idle_buffers_.empty()) {
    group.buffer = std::move(idle_buffers_.back());
    idle_buffers_.pop_back();
  }
  group.buffer.Add(record);
  groups_.push_back(std::move(group));
  ++appended_;  // Last, since the two steps above can throw.
  return true;
}

Worker::Rest Journal::Prepare() {
  if (failed() || !StopUnlessTransient(CheckInPlace()).ok()) return Worker::kUntilWoken;
  if (stalled_ && !Wait(appended()).ok()) return kRetryWhenFull;
  StopUnlessTransient(MarkSynced()).IgnoreError();
  absl::StatusOr<bool> made = true;
  if (!full()) {
    made = segments_.Replenish();
  } else if (absl::Status provided = segments_.Provide(kBlockBytes, Room::kOrdinary);
             !provided.ok()) {
    made = std::move(provided);
  }
  StopUnlessTransient(made.status()).IgnoreError();
  const MutexLock lock(mutex_);
  if (full() && segments_.HasSpare(kBlockBytes, Room::kOrdinary)) {
    shortage_ = absl::OkStatus();
    full_ = false;
  }
  if (!made.ok()) return kRetryWhenFull;
  return *made ? Worker::Rest::zero() : Worker::kUntilWoken;
}

Worker::Rest Journal::PrepareOrSleep() {
  const Worker::Rest rest = Prepare();
  return rest == Worker::kUntilWoken && !idleness_.Advance() ? kCheckFilesEvery : rest;
}

void Journal::NoteUse() {
  if (idleness_.asleep() && !failed()) [[unlikely]] {
    internal::WithinMemory([this] { StopUnlessTransient(CheckInPlace()).IgnoreError(); });
  }
  if (idleness_.NoteUse()) preparer_->Wake();
}

// Writes to a file that has been removed succeed, and the next run would have none of them.
absl::Status Journal::CheckInPlace() {
  absl::Status status = folder_->CheckInPlace();
  if (status.ok()) status = segments_.CheckInPlace(first_segment_);
  if (status.ok() && snapshot_bytes_ > 0) status = folder_->SizeOf(kSnapshotName).status();
  return absl::IsNotFound(status) ? status : absl::OkStatus();
}

// Until this run has synced a group, the folder may be wholly of version 1, whose marker names no
// group. Release 0.1.0 would call a newer marker damage, rather than a newer format.
absl::Status Journal::MarkSynced() {
  return synced() > opened_at_ ? segments_.MarkSynced(synced()) : absl::OkStatus();
}

absl::Status Journal::StopUnlessTransient(absl::Status status) {
  if (!status.ok() && !absl::IsResourceExhausted(status)) Stop(status);
  return status;
}

void Journal::Stop(const absl::Status& cause) {
  const MutexLock lock(mutex_);
  if (failed()) return;
  refusal_ = MakeStatus(absl::StatusCode::kUnavailable, [&] {
    return absl::StrCat(
        "the disk failed, so recent writes may or may not have happened; reopen the store: ",
        cause.message());
  });
  failed_.store(true, std::memory_order_release);
  for (std::condition_variable& turn : turns_) turn.notify_all();
}

absl::Status Journal::health() const {
  const MutexLock lock(mutex_);
  return refusal_.ok() ? shortage_ : refusal_;
}

}  // namespace once::journal
