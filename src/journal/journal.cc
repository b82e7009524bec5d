#include "journal/journal.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

namespace once::journal {
namespace {

constexpr Worker::Rest kRetryWhenFull = std::chrono::milliseconds(100);
// Multiples of max_unsynced_bytes. At the first, `pause_until` stops even callers with nothing to
// wait for. At the second, Append holds up one that heeds neither, such as a huge batch.
constexpr std::uint64_t kPauseFactor = 8;
constexpr std::uint64_t kHardLimitFactor = 16;

constexpr std::chrono::microseconds kLinger{200};
constexpr Position kGroupsWithoutLingering = 16;

absl::Status SyncFile(Folder& folder, const std::string& name) {
  const absl::StatusOr<std::unique_ptr<File>> file = folder.Open(name);
  return file.ok() ? (*file)->Sync() : file.status();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Journal>> Journal::Open(std::unique_ptr<Folder> folder,
                                                       const Options& options,
                                                       const Visitor& visitor) {
  if (absl::Status locked = folder->Lock(); !locked.ok()) return locked;
  const absl::StatusOr<Layout> layout = Read(*folder, visitor);
  if (!layout.ok()) return layout.status();
  std::unique_ptr<Journal> journal(new Journal(std::move(folder), options, *layout));
  if (absl::Status recovered = journal->Recover(*layout); !recovered.ok()) return recovered;
  if (options.start_thread) {
    Journal* const self = journal.get();
    self->preparer_ = std::make_unique<Worker>(options.start_thread, "once-prepare",
                                               [self] { return self->Prepare(); });
    self->notifier_ = std::make_unique<Worker>(options.start_thread, "once-sync",
                                               [self] { return self->Notify(); });
  }
  return journal;
}

Journal::Journal(std::unique_ptr<Folder> folder, const Options& options, const Layout& layout)
    : folder_(std::move(folder)),
      options_(options),
      segments_(*folder_, options, layout),
      first_segment_(layout.first_segment),
      snapshot_bytes_(layout.snapshot_bytes),
      synced_segment_(layout.end_segment),
      appended_(layout.next_group - 1),
      margin_bytes_(RoundUpToBlock(options.min_segment_bytes / 2)),
      synced_(layout.next_group - 1) {}

// After a kill, what was just read may be only in the page cache. It is about to be answered from.
absl::Status Journal::Recover(const Layout& layout) {
  absl::Status status = folder_->Remove(kNewSegmentName);
  if (status.ok()) status = folder_->Remove(kNewSnapshotName);
  for (const std::uint64_t marker : layout.markers) {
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
  // There is nobody left to tell of an error, and the next Open trims as well.
  if (Wait(appended()).ok() && segment_) {
    segments_.Trim(segment_->number, end_offset_).IgnoreError();
  }
}

absl::StatusOr<Position> Journal::Append(std::string_view record, Room /*room*/) {
  while (unsynced_bytes_.load(std::memory_order_relaxed) >
         kHardLimitFactor * options_.max_unsynced_bytes) [[unlikely]] {
    if (absl::Status written = Wait(std::min(synced() + 1, appended())); !written.ok()) {
      return written;
    }
  }
  std::unique_lock lock(mutex_);
  while (refusal_.ok() && !MakeRoom(record.size())) {
    const std::uint64_t group_bytes = GroupBuffer::DiskBytes(record.size());
    lock.unlock();
    absl::Status provided = StopUnlessTransient(segments_.Provide(group_bytes));
    lock.lock();
    if (provided.ok() || !refusal_.ok()) continue;
    // A disk that cannot take an outsize record may still take others.
    if (group_bytes >= options_.min_segment_bytes) return provided;
    refusal_ = std::move(provided);
    if (preparer_) preparer_->Wake();
  }
  if (!refusal_.ok()) return refusal_;

  Group& group = groups_.back();
  group.buffer.Add(record);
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
  if ((!backlogged && !running_out()) || failed()) return 0;
  // With everything synced, the writer has tried to make room already, so the disk is full.
  const Position next = synced() + 1;
  return next <= appended() ? next : 0;
}

bool Journal::running_out() const {
  const std::uint64_t margin = margin_bytes_.load(std::memory_order_relaxed);
  return segment_room_bytes_.load(std::memory_order_relaxed) < margin &&
         !segments_.HasSpare(margin);
}

// Sees that the last group can take the record, unless that needs a segment that is yet to be made.
bool Journal::MakeRoom(std::size_t record_bytes) {
  if (!groups_.empty()) {
    const Group& open = groups_.back();
    const std::uint64_t grown = GroupBuffer::DiskBytes(open.buffer.record_bytes() + record_bytes);
    if (open.offset + grown <= segment_->bytes) return true;
  }
  const std::uint64_t group_bytes = GroupBuffer::DiskBytes(record_bytes);
  if (!segment_ || end_offset_ + group_bytes > segment_->bytes) {
    std::shared_ptr<Segment> next = segments_.Take(group_bytes);
    if (!next) return false;
    segment_ = std::move(next);
    end_offset_ = kBlockBytes;
    if (preparer_) preparer_->Wake();
  }
  if (idle_buffers_.empty()) idle_buffers_.emplace_back();
  groups_.push_back({++appended_, segment_, end_offset_, std::move(idle_buffers_.back())});
  idle_buffers_.pop_back();
  return true;
}

absl::Status Journal::Wait(Position position) {
  if (position <= synced() && !failed()) return absl::OkStatus();
  std::unique_lock lock(mutex_);
  if (position > synced()) ++waiters_[position % 2];
  while (position > synced() && !failed()) WriteOrAwait(position, lock);
  return failed() ? refusal_ : absl::OkStatus();
}

// Busy threads come straight back after a sync. If the next one started at once, they would split
// into two parties that take turns, and each would wait for two syncs. So the first waiter lingers
// and the last one writes. When they do not come back, lingering is given up for a while.
void Journal::WriteOrAwait(Position position, std::unique_lock<std::mutex>& lock) {
  const Position next = synced() + 1;
  const bool ready = waiters_[next % 2] >= expected_waiters_ || next < linger_again_at_;
  if (!writing_ && ready) {
    WriteOldestGroup(lock);
  } else if (writing_ || lingering_for_ == next) {
    turns_[position % 2].wait(lock);
  } else {
    lingering_for_ = next;
    const auto begun = [&] { return writing_ || synced() >= next || failed(); };
    if (!turns_[position % 2].wait_for(lock, kLinger, begun)) {
      linger_again_at_ = next + kGroupsWithoutLingering;
    }
  }
}

void Journal::WriteOldestGroup(std::unique_lock<std::mutex>& lock) {
  Group group = std::move(groups_.front());
  groups_.pop_front();
  writing_ = true;
  lock.unlock();

  Pace(GroupBuffer::DiskBytes(group.buffer.record_bytes()));
  const auto start = std::chrono::steady_clock::now();
  const std::string_view blocks = group.buffer.Seal(group.segment->id, group.number);
  absl::Status status = group.segment->file->Write(group.offset, blocks);
  if (status.ok()) status = group.segment->file->Sync();
  if (options_.on_sync) options_.on_sync(std::chrono::steady_clock::now() - start);
  if (!status.ok()) Stop(status);
  // If the preparer has fallen behind, those who wait for this group wait for a segment too. The
  // next Append would otherwise make one under its caller's locks. It also meets any error again.
  if (status.ok() && preparer_ && running_out()) {
    StopUnlessTransient(segments_.Provide(margin_bytes_)).IgnoreError();
  }

  lock.lock();
  writing_ = false;
  if (!status.ok()) return;
  synced_.store(group.number, std::memory_order_release);
  expected_waiters_ = waiters_[0] + waiters_[1];
  waiters_[group.number % 2] = 0;
  synced_segment_ = group.segment->number;
  unsynced_bytes_ -= group.buffer.record_bytes();
  if (blocks.size() <= options_.max_unsynced_bytes && idle_buffers_.size() < 2) {
    group.buffer.Clear();
    idle_buffers_.push_back(std::move(group.buffer));
  }
  lock.unlock();
  turns_[(group.number + 1) % 2].notify_one();  // To write the next group.
  turns_[group.number % 2].notify_all();
  lock.lock();
}

// Slowing the syncs slows every kind of caller by the means that it already has for a slow disk.
// They wait for nothing of a compaction's but a write, since it may need a lock whose holder is
// waiting for a sync.
void Journal::Pace(std::uint64_t group_bytes) {
  log_room_bytes_.fetch_sub(static_cast<std::int64_t>(group_bytes), std::memory_order_relaxed);
  for (std::uint64_t blocks = group_bytes / kBlockBytes; blocks > 0 && paced(); --blocks) {
    options_.pause();
    const std::uint64_t edges = snapshot_write_edges_;
    while (edges % 2 == 1 && snapshot_write_edges_ == edges) options_.pause();
  }
}

void Journal::OnSynced(Position position, Callback callback) {
  std::unique_lock lock(listeners_mutex_);
  listeners_.push_back({position, std::move(callback)});
  const bool first = listeners_.size() == 1;
  lock.unlock();
  if (first && notifier_) notifier_->Wake();
}

void Journal::FinishCallbacks() {
  if (notifier_) notifier_->Stop();
  while (Notify() != Worker::kUntilWoken) {
  }
}

Worker::Rest Journal::Notify() {
  std::unique_lock lock(listeners_mutex_);
  if (listeners_.empty()) return Worker::kUntilWoken;
  const Position soonest = std::ranges::min_element(listeners_, {}, &Listener::position)->position;
  lock.unlock();
  const absl::Status status = Wait(soonest);
  const Position reached = status.ok() ? synced() : appended();

  lock.lock();
  std::vector<Listener> due = std::exchange(listeners_, {});
  for (Listener& listener : due) {
    if (listener.position <= reached) continue;
    listeners_.push_back({listener.position, std::exchange(listener.callback, nullptr)});
  }
  lock.unlock();
  // A callback may own the journal, so nothing from here on touches it.
  for (Listener& listener : due) {
    if (listener.callback) listener.callback(status);
  }
  return Worker::Rest::zero();
}

Worker::Rest Journal::Prepare() {
  if (failed()) return Worker::kUntilWoken;
  const absl::StatusOr<bool> made = segments_.Replenish();
  if (!StopUnlessTransient(made.status()).ok()) return kRetryWhenFull;
  const std::lock_guard lock(mutex_);
  if (!failed()) refusal_ = absl::OkStatus();
  return *made ? Worker::Rest::zero() : Worker::kUntilWoken;
}

absl::Status Journal::StopUnlessTransient(absl::Status status) {
  if (!status.ok() && !absl::IsResourceExhausted(status)) Stop(status);
  return status;
}

void Journal::Stop(const absl::Status& cause) {
  const std::lock_guard lock(mutex_);
  if (failed()) return;
  refusal_ = absl::UnavailableError(
      absl::StrCat("the disk failed, so recent writes may or may not have happened; reopen the "
                   "store: ",
                   cause.message()));
  failed_.store(true, std::memory_order_release);
  for (std::condition_variable& turn : turns_) turn.notify_all();
}

absl::Status Journal::health() const {
  const std::lock_guard lock(mutex_);
  return refusal_;
}

}  // namespace once::journal
