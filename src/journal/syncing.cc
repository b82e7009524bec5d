// How a journal's groups reach the disk: who writes each one and when, and who is told.

#include <algorithm>
#include <bit>
#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "journal/journal.h"

namespace once::journal {
namespace {

using std::chrono::steady_clock;

constexpr steady_clock::time_point kAtOnce = steady_clock::time_point::min();
constexpr steady_clock::time_point kAfterASync = steady_clock::time_point::max();

constexpr std::chrono::microseconds kLinger{200};
constexpr Position kGroupsWithoutLingering = 16;

constexpr std::size_t kSmallBufferBytes = std::size_t{256} << 10;

}  // namespace

absl::Status Journal::Await(Position position, Writer writer) {
  if (position <= synced() && !failed()) return absl::OkStatus();
  MutexLock lock(mutex_);
  const bool delegated = writer == Writer::kSyncer && Delegate(position);
  if (position > synced() && !delegated) ++GroupAt(position).waiters;
  absl::Status status;
  while (status.ok() && position > synced() && !failed()) {
    if (delegated && !stalled_) {
      TurnOf(position).wait(lock);
    } else {
      status = WriteOrAwait(position, lock);
    }
  }
  if (position > synced() && !delegated) --GroupAt(position).waiters;
  return failed() ? refusal_ : status;
}

absl::Status Journal::WriteOrAwait(Position position, MutexLock& lock) {
  Group* const group = NextToWrite();
  const auto start = group != nullptr && group->number <= position ? StartOf(*group) : kAfterASync;
  if (start == kAfterASync) {
    TurnOf(position).wait(lock);
    return absl::OkStatus();
  }
  // Busy threads come straight back after a sync. If the next one started at once, they would split
  // into two parties that take turns, and each would wait for two syncs. So the first waiter
  // lingers and the last one writes. If the threads do not come back, lingering stops for a while.
  const Position number = group->number;
  const bool lingers =
      started_ == 0 && group->waiters < expected_waiters_ && number >= linger_again_at_;
  if (!lingers && (start == kAtOnce || start <= steady_clock::now())) return Write(*group);
  if (timed_for_ == number) {
    TurnOf(position).wait(lock);
    return absl::OkStatus();
  }
  timed_for_ = number;
  const auto end = lingers ? steady_clock::now() + kLinger : start;
  const auto begun = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return synced() + started_ >= number || failed();
  };
  if (!TurnOf(position).wait_until(lock, end, begun) && lingers) {
    linger_again_at_ = number + kGroupsWithoutLingering;
  }
  if (timed_for_ == number) timed_for_ = 0;
  return absl::OkStatus();
}

Journal::Group* Journal::NextToWrite() {
  if (!stalled_) return started_ < groups_.size() ? &groups_[started_] : nullptr;
  const auto found = std::ranges::find(groups_, Group::kStalled, &Group::state);
  return found != groups_.end() ? &*found : nullptr;
}

steady_clock::time_point Journal::StartOf(const Group& group) {
  if (busy_lanes_ == 0) return kAtOnce;
  // Groups overlap only within a segment, and not while the log is being slowed.
  const bool may_overlap = overlapping() && !stalled_ && !paced() && !full() && started_ < kLanes &&
                           group.segment == groups_.front().segment;
  if (!may_overlap) return kAfterASync;
  std::unique_ptr<File>& file = group.segment->files[std::countr_one(busy_lanes_)];
  if (!file) {
    internal::WithinMemory(
        [&] { file = folder_->Open(SegmentName(group.segment->number)).value_or(nullptr); });
  }
  return file ? last_start_ + overlap_.spacing() : kAfterASync;
}

absl::Status Journal::Write(Group& group) {
  const bool alone = busy_lanes_ == 0;
  const int lane = std::countr_one(busy_lanes_);
  busy_lanes_ |= 1U << lane;
  File& file = *group.segment->files[lane];
  if (group.state == Group::kGathering) ++started_;
  group.state = Group::kWriting;
  last_start_ = steady_clock::now();
  const std::uint64_t unsynced_before = group.number - 1 - synced();
  mutex_.unlock();

  Pace(GroupBuffer::DiskBytes(group.buffer.record_bytes()));
  const auto start = steady_clock::now();
  const std::string_view blocks =
      group.buffer.Seal(group.segment->id, group.number, unsynced_before);
  // A file system that copies on write may have no space even for blocks that were reserved.
  absl::Status status = StopUnlessTransient(file.Write(group.offset, blocks));
  const bool written = status.ok();
  if (written) status = file.Sync();
  if (written && !status.ok()) Stop(status);
  const auto took = steady_clock::now() - start;
  // If the preparer has fallen behind, this thread makes a segment, or the next Append would make
  // one under its caller's locks. An error is ignored here, since that Append will meet it again.
  if (status.ok() && preparer_ && running_out()) {
    StopUnlessTransient(UnlessOutOfMemory([this] {
      return segments_.Provide(margin_bytes_, room_in_use());
    })).IgnoreError();
  }

  mutex_.lock();
  busy_lanes_ &= ~(1U << lane);
  if (written && options_.on_sync) options_.on_sync(took);
  if (failed()) return refusal_;
  if (!status.ok()) return Stall(group, status);
  group.state = Group::kLanded;
  if (stalled_ && NextToWrite() == nullptr) [[unlikely]] {
    refusal_ = absl::OkStatus();
    stalled_ = false;
  }
  overlap_.Note(blocks.size(), took, alone);
  if (overlap_.pays() != overlapping()) overlapping_ = overlap_.pays();
  Retire();
  return status;
}

absl::Status Journal::Stall(Group& group, const absl::Status& cause) {
  group.state = Group::kStalled;
  refusal_ = cause;
  stalled_ = true;
  for (std::condition_variable& turn : turns_) turn.notify_all();
  if (idleness_.NoteUse()) preparer_->Wake();  // To try again.
  return MakeStatus(absl::StatusCode::kUnavailable, [&] {
    return absl::StrCat("recent writes may or may not have happened: ", cause.message());
  });
}

void Journal::Retire() {
  const Position first = synced() + 1;
  for (; started_ > 0 && groups_.front().state == Group::kLanded; --started_) {
    Group& group = groups_.front();
    synced_.store(group.number, std::memory_order_release);
    expected_waiters_ = group.waiters + (groups_.size() > 1 ? groups_[1].waiters : 0);
    synced_segment_ = group.segment->number;
    synced_offset_ = group.offset + GroupBuffer::DiskBytes(group.buffer.record_bytes());
    unsynced_bytes_ -= group.buffer.record_bytes();
    Recycle(std::move(group.buffer));
    groups_.pop_front();
  }
  const Position last = synced();

  // Someone must write the next group: a thread that waits for it or for a later one, or a syncer.
  const auto waited_for = std::find_if(groups_.begin() + static_cast<std::ptrdiff_t>(started_),
                                       groups_.end(), [](const Group& g) { return g.waiters > 0; });
  const Position next = waited_for != groups_.end() ? waited_for->number : 0;
  if (delegated_ > last + started_) WakeSyncer();
  const bool stalled = stalled_;
  mutex_.unlock();
  if (next != 0) TurnOf(next).notify_one();
  for (Position number = first; number <= (stalled ? first + turns_.size() : last); ++number) {
    TurnOf(number).notify_all();
  }
  if (idleness_.NoteUse()) preparer_->Wake();  // To move the marker.
  mutex_.lock();
}

// Keeps only buffers that suit groups like this one, so the memory of a burst is soon given back.
void Journal::Recycle(GroupBuffer buffer) {
  const std::size_t used = buffer.record_bytes();
  const std::size_t most_idle = overlapping() && used <= kSmallBufferBytes ? kLanes : 2;
  buffer.Clear();
  if (used <= options_.max_unsynced_bytes && idle_buffers_.size() < most_idle) {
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

bool Journal::Delegate(Position position) {
  if (!overlapping() || finishing_) return false;
  if (position > std::max(delegated_, synced() + started_)) {
    delegated_ = position;
    WakeSyncer();
  }
  return !syncers_.empty();
}

void Journal::WakeSyncer() {
  const auto index = static_cast<std::size_t>(std::countr_one(busy_syncers_));
  if (index < syncers_.size()) return syncers_[index]->Wake();
  if (index == kLanes || !options_.start_thread || finishing_) return;
  // If the system refuses a thread, fewer groups overlap.
  internal::WithinMemory([&] {
    internal::AssumeHeld(mutex_);
    syncers_.reserve(kLanes);
    syncers_.push_back(std::make_unique<Worker>(options_.start_thread, "once-syncer",
                                                [this, index] { return SyncDelegated(index); }));
  });
}

Worker::Rest Journal::SyncDelegated(std::size_t syncer) {
  const MutexLock lock(mutex_);
  Group* const group = stalled_ || failed() ? nullptr : NextToWrite();
  const auto start =
      group != nullptr && group->number <= delegated_ ? StartOf(*group) : kAfterASync;
  if (start == kAfterASync) return Worker::kUntilWoken;
  if (const auto now = steady_clock::now(); start > now) {
    return std::chrono::ceil<Worker::Rest>(start - now);
  }
  busy_syncers_ |= 1U << syncer;
  Write(*group).IgnoreError();  // Those who wait for the group find the error.
  busy_syncers_ &= ~(1U << syncer);
  return Worker::Rest::zero();
}

void Journal::Hasten() {
  if (!overlapping()) return;
  const MutexLock lock(mutex_);
  Delegate(appended());
}

void Journal::OnSynced(Position position, Callback callback) {
  if (overlapping()) {
    const MutexLock lock(mutex_);
    Delegate(position);
  }
  // Held to the end, since the callback may destroy the journal as soon as it can run.
  const MutexLock lock(listeners_mutex_);
  listeners_.push_back({position, std::move(callback)});
  if (listeners_.size() == 1 && notifier_) notifier_->Wake();
}

void Journal::FinishCallbacks() {
  if (notifier_) notifier_->Stop();
  MutexLock stopping(mutex_);
  finishing_ = true;
  std::vector<std::unique_ptr<Worker>> syncers = std::exchange(syncers_, {});
  stopping.unlock();
  syncers.clear();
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
  // While this thread wrote one group, it could not call back for an earlier one.
  const absl::Status status = Await(position, Writer::kSyncer);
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

}  // namespace once::journal
