// An append-only log of opaque records that survives crashes.
//
//   absl::StatusOr<Position> position = journal.Append(record);  // in memory; under your own locks
//   absl::Status durable = journal.Wait(*position);              // on disk; holding no locks
//
// After a crash, Open gives back every record that was waited for, and perhaps some that followed,
// in order and each of them whole. It gives them in runs, so a record must show where it ends.
//
// Appends gather in a group. Whoever waits for a group while the disk is idle writes and syncs it,
// and meanwhile the next one gathers. Only one group is unsynced at a time.

#ifndef ONCE_JOURNAL_JOURNAL_H_
#define ONCE_JOURNAL_JOURNAL_H_

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <limits>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/worker.h"
#include "journal/folder.h"
#include "journal/format.h"
#include "journal/options.h"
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
  absl::Status Wait(Position position);
  // Returns at once, and later calls back with the result of Wait on the journal's own thread.
  // A callback may use the journal, even to wait; while it runs, other callbacks are held up.
  void OnSynced(Position position, Callback callback);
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

  // The steps of the two threads. Prepare checks that the files are still there, moves the marker
  // and makes segments ahead. Notify runs the callbacks of OnSynced.
  Worker::Rest Prepare();
  Worker::Rest Notify();

 private:
  friend class Compaction;

  struct Group {
    Position number;
    std::shared_ptr<Segment> segment;
    std::uint64_t offset;
    GroupBuffer buffer;
  };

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
  absl::Status WriteOrAwait(Position position, MutexLock& lock)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Releases the lock while it writes, and never throws.
  absl::Status WriteOldestGroup() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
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
  // The lowest bit of a caller's position picks its condition variable and its count, so that the
  // end of a sync does not wake all those who are waiting for the next.
  std::array<std::condition_variable, 2> turns_;
  std::array<std::size_t, 2> waiters_ ABSL_GUARDED_BY(mutex_) = {};
  std::size_t expected_waiters_ ABSL_GUARDED_BY(mutex_) = 0;  // As many as the last sync left.
  Position lingering_for_ ABSL_GUARDED_BY(mutex_) = 0;
  Position linger_again_at_ ABSL_GUARDED_BY(mutex_) = 0;
  std::deque<Group> groups_
      ABSL_GUARDED_BY(mutex_);  // Not yet being written. The last takes appends.
  // Being written, or left by a write that lacked space. Only the thread that set writing_ uses it.
  std::optional<Group> outgoing_ ABSL_GUARDED_BY(mutex_);
  std::vector<GroupBuffer> idle_buffers_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<Segment> segment_ ABSL_GUARDED_BY(mutex_);  // Holds the newest group.
  std::uint64_t end_offset_ ABSL_GUARDED_BY(mutex_) = 0;      // Where the newest group ends.
  std::uint64_t synced_segment_ ABSL_GUARDED_BY(mutex_);      // Holds the newest synced group.
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status refusal_ ABSL_GUARDED_BY(mutex_);  // Why all records are refused: failed or stalled.
  absl::Status shortage_ ABSL_GUARDED_BY(mutex_);  // Why ordinary ones are: the disk is full.

  // Changed under mutex_.
  std::atomic<Position> appended_;
  std::atomic<std::uint64_t> unsynced_bytes_ = 0;
  std::atomic<std::uint64_t> segment_room_bytes_ = 0;  // After the newest group.
  std::atomic<std::uint64_t> margin_bytes_;            // See pause_until.
  alignas(64) std::atomic<Position> synced_;
  std::atomic<bool> failed_ = false;
  internal::Idleness idleness_;                // Of the preparer.
  std::atomic<bool> stalled_ = false;          // The last write lacked space.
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
