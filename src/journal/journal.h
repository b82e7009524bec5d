// An append-only log of opaque records that survives crashes.
//
//   absl::StatusOr<Position> position = journal.Append(record);  // in memory; under your own locks
//   absl::Status durable = journal.Wait(*position);              // on disk; holding no locks
//
// After a crash, Open gives back every record that was waited for, and perhaps some that followed,
// in order and each of them whole. It gives them in runs, so a record must show where it ends.
//
// Appends gather in a group. Whoever waits for a group while the disk is idle writes and syncs it,
// and meanwhile the next one gathers. If syncs are slow, the next does not wait for the disk to be
// idle, so groups overlap and may land in any order. A group counts as synced only once all the
// groups before it have landed too.

#ifndef ONCE_JOURNAL_JOURNAL_H_
#define ONCE_JOURNAL_JOURNAL_H_

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/worker.h"
#include "journal/folder.h"
#include "journal/format.h"
#include "journal/options.h"
#include "journal/overlap.h"
#include "journal/reader.h"
#include "journal/segments.h"
#include "journal/snapshot_room.h"

namespace once::journal {

// The number of a group. Later appends never get smaller ones, and 0 is always synced.
using Position = std::uint64_t;

// Thread-safe. Not to be used, or destroyed, in a forked child.
class Journal {
 public:
  using Callback = absl::AnyInvocable<void(absl::Status)>;

  // Locks the folder, shows the visitor what it holds, less any torn tail, and syncs that. A folder
  // that cannot be read is left as it was. So is a damaged one that the visitor chose to read on
  // through; it stays damaged until a Compaction has replaced its files.
  static absl::StatusOr<std::unique_ptr<Journal>> Open(std::unique_ptr<Folder> folder,
                                                       const Options& options,
                                                       const Visitor& visitor);

  // Syncs what was appended, runs the callbacks, and records the log's end in the marker. Unless
  // the disk is full, it gives back the log's unused space.
  ~Journal();

  // Accepts a record, which nothing writes until someone waits for it or for a later one. After an
  // error or std::bad_alloc it was not accepted. ResourceExhausted lasts until the disk has room
  // again. This waits for the disk if the space prepared ahead has run out, or far past
  // `congested`.
  absl::StatusOr<Position> Append(std::string_view record, Room room = Room::kOrdinary);
  // A caller that must never wait in Append asks this first. If it is not 0, ask again once that
  // position is synced. If it is 0, Append takes a margin without waiting: half of the smallest
  // segment, or twice the largest record so far, up to half of the largest segment.
  Position pause_until() const;

  // Returns once everything up to `position` is on disk, and never throws. After an error the data
  // may or may not be there. A write that only lacked space is tried again. After any other error
  // every later call fails, since a second sync can report success for pages that the first lost.
  absl::Status Wait(Position position) { return Await(position, Writer::kCaller); }
  // Returns at once, and later calls back with the result of Wait on the journal's own thread.
  // A callback may use the journal, even to wait; while it runs, other callbacks are held up.
  void OnSynced(Position position, Callback callback);
  // Says that everything appended so far will be waited for. If groups overlap, it is written
  // without waiting for that. Never throws.
  void Hasten();
  // Ends that thread, and runs the callbacks that are left, and any that they add, on this one.
  void FinishCallbacks();

  Position appended() const { return appended_.load(std::memory_order_acquire); }
  Position synced() const { return synced_.load(std::memory_order_acquire); }
  bool failed() const { return failed_.load(std::memory_order_acquire); }
  // Whether callers that do not wait for each append should now wait for appended().
  bool congested() const {
    return unsynced_bytes_.load(std::memory_order_relaxed) > options_.max_unsynced_bytes;
  }
  // Whether syncs are being slowed, so that a compaction can catch up.
  bool paced() const { return log_room_bytes_.load(std::memory_order_relaxed) < 0; }
  // Whether the disk has no room for ordinary records.
  bool full() const { return full_.load(std::memory_order_relaxed); }
  // OK, or the reason that ordinary records are refused.
  absl::Status health() const;
  // Whether Open found a journal in the folder.
  bool recovered() const { return recovered_; }

  // An idle journal stops checking that its files are still there. This checks at once if it has
  // stopped, and starts the checks again. Append calls it, and so should whoever relies on
  // `failed`.
  void NoteUse();
  bool asleep() const { return idleness_.asleep(); }

  // The steps of the threads. Prepare checks that the files are still there, moves the marker and
  // makes segments ahead. Notify runs the callbacks of OnSynced. While groups overlap, each of up
  // to kLanes syncers writes one for OnSynced or Hasten, and does not wait for the groups before
  // it.
  Worker::Rest Prepare();
  Worker::Rest Notify();
  Worker::Rest SyncDelegated(std::size_t syncer);

 private:
  friend class Compaction;

  struct Group {
    enum State : char { kGathering, kWriting, kStalled, kLanded };

    Position number;
    std::shared_ptr<Segment> segment;
    std::uint64_t offset;
    GroupBuffer buffer;  // Belongs to its writer during kWriting.
    State state = kGathering;
    std::size_t waiters = 0;  // The threads that wait for it and would write it.
  };

  // Who should write a group that is waited for.
  enum class Writer : bool { kCaller, kSyncer };

  struct Listener {
    Position position;
    Callback callback;
  };

  Journal(std::unique_ptr<Folder> folder, const Options& options, const Layout& layout);

  absl::Status Recover(const Layout& layout);
  absl::Status Close();
  Worker::Rest PrepareOrSleep();
  // Returns false if the record needs a segment that is yet to be made.
  bool TryAdd(std::string_view record, Room room) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Room room_in_use() const { return full() ? Room::kKept : Room::kOrdinary; }
  // What the log can take without another file.
  std::uint64_t room_bytes() const { return segment_room_bytes_ + segments_.SpareBytes(); }
  bool running_out() const;

  // These are in syncing.cc.
  absl::Status Await(Position position, Writer writer);
  absl::Status WriteOrAwait(Position position, MutexLock& lock)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // The oldest group that has stalled, or else the oldest that is gathering, or null.
  Group* NextToWrite() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // When that group may be written, as things stand. Opens the file that Write will use.
  std::chrono::steady_clock::time_point StartOf(const Group& group)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Releases the lock while it writes, and never throws.
  absl::Status Write(Group& group) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Stall(Group& group, const absl::Status& cause) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Counts as synced the landed groups that no other precedes. Releases the lock to wake threads.
  void Retire() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Returns whether the syncers will write the groups up to `position`.
  bool Delegate(Position position) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void WakeSyncer() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Group& GroupAt(Position position) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return groups_[position - synced() - 1];
  }
  std::condition_variable& TurnOf(Position position) { return turns_[position % turns_.size()]; }
  bool overlapping() const { return overlapping_.load(std::memory_order_relaxed); }
  void Recycle(GroupBuffer buffer) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Waits for `position`, and runs the callbacks that are then due.
  void RunCallbacks(Position position);
  void Pace(std::uint64_t group_bytes);

  absl::Status CheckInPlace();
  absl::Status MarkSynced();
  // Returns its argument. Any error but running out of something stops the journal for good.
  absl::Status StopUnlessTransient(absl::Status status) ABSL_LOCKS_EXCLUDED(mutex_);
  void Stop(const absl::Status& cause) ABSL_LOCKS_EXCLUDED(mutex_);

  const std::unique_ptr<Folder> folder_;
  const Options options_;
  const bool recovered_;
  const Position opened_at_;
  SnapshotRoom snapshot_room_;
  Segments segments_;
  // Where recovery would begin, and the size of the snapshot that it would read first.
  std::atomic<std::uint64_t> first_segment_;
  std::atomic<std::uint64_t> snapshot_bytes_;
  static constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();
  // How much the log may write before it is slowed for a compaction.
  std::atomic<std::int64_t> log_room_bytes_ = kUnlimited;
  // Counts the starts and ends of writes to a snapshot, so it is odd during one.
  std::atomic<std::uint64_t> snapshot_write_edges_ = 0;

  mutable Mutex mutex_;
  // A caller's position picks its condition variable, so that the end of a sync does not wake all
  // those who are waiting for later ones.
  std::array<std::condition_variable, 2 * kLanes> turns_;
  std::size_t expected_waiters_ ABSL_GUARDED_BY(mutex_) = 0;  // As many as the last sync left.
  Position timed_for_ ABSL_GUARDED_BY(mutex_) = 0;  // A waiter will write this group in time.
  Position linger_again_at_ ABSL_GUARDED_BY(mutex_) = 0;
  // Every group that is not synced. The first `started_` take no more appends.
  std::deque<Group> groups_ ABSL_GUARDED_BY(mutex_);
  std::size_t started_ ABSL_GUARDED_BY(mutex_) = 0;
  std::vector<GroupBuffer> idle_buffers_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<Segment> segment_ ABSL_GUARDED_BY(mutex_);  // Holds the newest group.
  std::uint64_t end_offset_ ABSL_GUARDED_BY(mutex_) = 0;      // Where the newest group ends.
  std::uint64_t synced_segment_ ABSL_GUARDED_BY(mutex_);      // Holds the newest synced group.
  std::uint64_t synced_offset_ ABSL_GUARDED_BY(mutex_) = 0;   // Where that group ends.
  // A bit for each group that is being written. Its number picks one of the segment's files.
  unsigned busy_lanes_ ABSL_GUARDED_BY(mutex_) = 0;
  std::chrono::steady_clock::time_point last_start_ ABSL_GUARDED_BY(mutex_);
  Overlap overlap_ ABSL_GUARDED_BY(mutex_);
  // The syncers start when they are first needed, and write the groups up to `delegated_`.
  std::vector<std::unique_ptr<Worker>> syncers_ ABSL_GUARDED_BY(mutex_);
  unsigned busy_syncers_ ABSL_GUARDED_BY(mutex_) = 0;  // A bit for each.
  Position delegated_ ABSL_GUARDED_BY(mutex_) = 0;
  bool finishing_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status refusal_ ABSL_GUARDED_BY(mutex_);  // Why all records are refused: failed or stalled.
  absl::Status shortage_ ABSL_GUARDED_BY(mutex_);  // Why ordinary ones are: the disk is full.

  // Changed under mutex_.
  std::atomic<Position> appended_;
  std::atomic<std::uint64_t> unsynced_bytes_ = 0;
  std::atomic<std::uint64_t> segment_room_bytes_ = 0;  // After the newest group.
  std::atomic<std::uint64_t> margin_bytes_;            // See pause_until.
  alignas(64) std::atomic<Position> synced_;
  std::atomic<bool> overlapping_;
  std::atomic<bool> failed_ = false;
  internal::Idleness idleness_;                // Of the preparer.
  std::atomic<bool> stalled_ = false;          // Some group's write lacked space.
  std::atomic<bool> full_ = false;             // shortage_ is set.
  std::atomic<bool> refused_outsize_ = false;  // Cleared by Compaction::TakeOutsizeRefusal.

  Mutex listeners_mutex_;
  std::vector<Listener> listeners_ ABSL_GUARDED_BY(listeners_mutex_);

  // Null without Options::start_thread.
  std::unique_ptr<Worker> preparer_;
  std::unique_ptr<Worker> notifier_;
};

}  // namespace once::journal

#endif  // ONCE_JOURNAL_JOURNAL_H_
