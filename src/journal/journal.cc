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

constexpr std::chrono::microseconds kLinger{200};
constexpr Position kGroupsWithoutLingering = 16;

constexpr std::size_t kIdleBuffers = 2;
constexpr std::size_t kSmallBufferBytes = std::size_t{256} << 10;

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
      appended_(layout.next_group - 1),
      margin_bytes_(RoundUpToBlock(options.min_segment_bytes / 2)),
      synced_(layout.next_group - 1) {
  idle_buffers_.reserve(kIdleBuffers);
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
    if (status.ok() && number < layout.end_segment) {
      status = SyncFile(*folder_, SegmentName(number));
    }
  }
  if (status.ok()) status = folder_->Sync();
  if (!status.ok() || layout.damaged || layout.segments.empty()) return status;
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
  if (!groups_.empty() && groups_.back().segment == segment_) {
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

absl::Status Journal::Wait(Position position) {
  if (position <= synced() && !failed()) return absl::OkStatus();
  MutexLock lock(mutex_);
  if (position > synced()) ++waiters_[position % 2];
  absl::Status status;
  while (status.ok() && position > synced() && !failed()) status = WriteOrAwait(position, lock);
  return failed() ? refusal_ : status;
}

// Busy threads come straight back after a sync. If the next one started at once, they would split
// into two parties that take turns, and each would wait for two syncs. So the first waiter lingers
// and the last one writes. If the threads do not come back, lingering stops for a while.
absl::Status Journal::WriteOrAwait(Position position, MutexLock& lock) {
  const Position next = synced() + 1;
  const bool ready = waiters_[next % 2] >= expected_waiters_ || next < linger_again_at_;
  if (!writing_ && (ready || stalled_)) return WriteOldestGroup();
  if (writing_ || lingering_for_ == next) {
    turns_[position % 2].wait(lock);
  } else {
    lingering_for_ = next;
    const auto begun = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return writing_ || synced() >= next || failed();
    };
    if (!turns_[position % 2].wait_for(lock, kLinger, begun)) {
      linger_again_at_ = next + kGroupsWithoutLingering;
    }
  }
  return absl::OkStatus();
}

absl::Status Journal::WriteOldestGroup() {
  if (!outgoing_) {
    outgoing_ = std::move(groups_.front());
    groups_.pop_front();
  }
  Group& group = *outgoing_;
  const Position number = group.number;
  writing_ = true;
  mutex_.unlock();

  Pace(GroupBuffer::DiskBytes(group.buffer.record_bytes()));
  const auto start = std::chrono::steady_clock::now();
  const std::string_view blocks = group.buffer.Seal(group.segment->id, number);
  // A file system that copies on write may have no space even for blocks that were reserved.
  absl::Status status = StopUnlessTransient(group.segment->file->Write(group.offset, blocks));
  if (status.ok()) {
    status = group.segment->file->Sync();
    if (!status.ok()) Stop(status);
    if (options_.on_sync) options_.on_sync(std::chrono::steady_clock::now() - start);
  }
  // If the preparer has fallen behind, this thread makes a segment, or the next Append would make
  // one under its caller's locks. An error is ignored here, since that Append will meet it again.
  if (status.ok() && preparer_ && running_out()) {
    StopUnlessTransient(UnlessOutOfMemory([this] {
      return segments_.Provide(margin_bytes_, room_in_use());
    })).IgnoreError();
  }

  mutex_.lock();
  writing_ = false;
  if (failed()) return refusal_;
  if (!status.ok() || stalled_) [[unlikely]] {
    refusal_ = status;
    stalled_ = !status.ok();
  }
  if (!status.ok()) {
    for (std::condition_variable& turn : turns_) turn.notify_all();
    return MakeStatus(absl::StatusCode::kUnavailable, [&] {
      return absl::StrCat("recent writes may or may not have happened: ", status.message());
    });
  }
  synced_.store(number, std::memory_order_release);
  expected_waiters_ = waiters_[0] + waiters_[1];
  waiters_[number % 2] = 0;
  synced_segment_ = group.segment->number;
  unsynced_bytes_ -= group.buffer.record_bytes();
  Recycle(std::move(group.buffer));
  outgoing_.reset();
  mutex_.unlock();
  turns_[(number + 1) % 2].notify_one();  // To write the next group.
  turns_[number % 2].notify_all();
  if (idleness_.NoteUse()) preparer_->Wake();  // To move the marker.
  mutex_.lock();
  return status;
}

// Keeps only buffers that suit groups like this one, so the memory of a burst is soon given back.
void Journal::Recycle(GroupBuffer buffer) {
  const std::size_t used = buffer.record_bytes();
  buffer.Clear();
  if (used <= options_.max_unsynced_bytes && idle_buffers_.size() < kIdleBuffers) {
    idle_buffers_.push_back(std::move(buffer));
  }
  std::erase_if(idle_buffers_, [&](const GroupBuffer& idle) {
    return idle.capacity_bytes() > std::max(kSmallBufferBytes, 16 * used);
  });
}

// Delays a sync so that a compaction can catch up. Every caller already copes with a slow disk. The
// delay waits for one write of the snapshot at most, never for the compaction's progress, since the
// compaction may need a lock whose holder is waiting for this sync.
void Journal::Pace(std::uint64_t group_bytes) {
  log_room_bytes_.fetch_sub(static_cast<std::int64_t>(group_bytes), std::memory_order_relaxed);
  for (std::uint64_t blocks = group_bytes / kBlockBytes; blocks > 0 && paced(); --blocks) {
    options_.pause();
    const std::uint64_t edges = snapshot_write_edges_;
    while (edges % 2 == 1 && snapshot_write_edges_ == edges) options_.pause();
  }
  if (!full()) return;
  // The kept room must last until a compaction renews it. `patience` is the time allowed for that:
  // 500 pauses, and four more for each MiB of the snapshot. A group that takes a tenth of the room
  // that is left waits a tenth of `patience`, so even a small room lasts several times as long.
  constexpr std::uint64_t kMostPauses = 1000;
  const std::uint64_t patience = kMostPauses / 2 + (snapshot_room_.wanted_bytes() >> 18);
  const std::uint64_t pauses = patience * group_bytes / (group_bytes + room_bytes());
  for (std::uint64_t i = 0; i < std::min(pauses, kMostPauses) && full(); ++i) options_.pause();
}

void Journal::OnSynced(Position position, Callback callback) {
  // Held to the end, since the callback may destroy the journal as soon as it can run.
  const MutexLock lock(listeners_mutex_);
  listeners_.push_back({position, std::move(callback)});
  if (listeners_.size() == 1 && notifier_) notifier_->Wake();
}

void Journal::FinishCallbacks() {
  if (notifier_) notifier_->Stop();
  // Waiting for everything makes every callback due, even if that fails, so nothing is allocated.
  for (MutexLock lock(listeners_mutex_); !listeners_.empty(); lock.lock()) {
    lock.unlock();
    RunCallbacks(appended());
  }
}

Worker::Rest Journal::Notify() {
  MutexLock lock(listeners_mutex_);
  if (listeners_.empty()) return Worker::kUntilWoken;
  const Position soonest = std::ranges::min_element(listeners_, {}, &Listener::position)->position;
  lock.unlock();
  RunCallbacks(soonest);
  return Worker::Rest::zero();
}

void Journal::RunCallbacks(Position position) {
  const absl::Status status = Wait(position);
  const Position reached = status.ok() ? synced() : appended();

  MutexLock lock(listeners_mutex_);
  const auto early = [&](const Listener& listener) { return listener.position > reached; };
  std::vector<Listener> later;
  later.reserve(std::ranges::count_if(listeners_, early));  // The only step that can throw.
  std::vector<Listener> due = std::exchange(listeners_, std::move(later));
  for (Listener& listener : due) {
    if (!early(listener)) continue;
    listeners_.push_back({listener.position, std::exchange(listener.callback, nullptr)});
  }
  lock.unlock();
  // A callback may own the journal, so nothing from here on touches it. If one runs out of memory,
  // the others are still owed their answers.
  for (Listener& listener : due) {
    if (listener.callback) internal::WithinMemory([&] { listener.callback(status); });
  }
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
