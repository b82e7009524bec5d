#ifndef ONCE_JOURNAL_SEGMENTS_H_
#define ONCE_JOURNAL_SEGMENTS_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "journal/folder.h"
#include "journal/format.h"
#include "journal/options.h"
#include "journal/reader.h"
#include "journal/snapshot_room.h"

namespace once::journal {

// Which disk space a log record may use. Some is kept for the writes that get a full store out of
// trouble: spending, deleting and completing.
enum class Room : bool { kOrdinary, kKept };

// The most groups that are unsynced on the disk at once.
inline constexpr std::size_t kLanes = 8;

struct Segment {
  std::uint64_t number = 0;
  std::uint64_t id = 0;
  std::uint64_t bytes = 0;
  // Each group that is being written has an open file to itself. Linux reports a write error once
  // to each, so of two syncs through the same one, either could take the other's error. Only the
  // first is always open.
  std::array<std::unique_ptr<File>, kLanes> files;
};

// The log's files. Each is made at its full size before it is needed, so a full disk is found
// before a record is accepted. Each is filled with zeros if there is time, because a sync over
// written blocks changes no metadata and takes half as long. Thread-safe.
//
// A spare is a segment that is not yet in use. The last spares are the kept room. Any other is made
// only if the snapshot's room can grow to match, so ordinary writes never prevent a compaction.
class Segments {
 public:
  Segments(Folder& folder, SnapshotRoom& snapshot_room, const Options& options,
           const Layout& layout);

  // The next spare with room for a group of this size, or null. Never waits for the disk.
  std::shared_ptr<Segment> Take(std::uint64_t group_bytes, Room room);
  // Makes such a spare as fast as it can, unless there is one.
  absl::Status Provide(std::uint64_t group_bytes, Room room);
  // Makes a spare, unless there are enough. Says whether it did.
  absl::StatusOr<bool> Replenish();

  // Removes the oldest segment if it comes before `number`. Says whether it did.
  absl::StatusOr<bool> RemoveOneBefore(std::uint64_t number);
  // Removes the segments after `number`, and syncs that one. It is cut one block past `blank_from`,
  // and that block of zeros tells it from a damaged file. No group may be being written.
  absl::Status Trim(std::uint64_t number, std::optional<std::uint64_t> blank_from);
  // As Trim, where anything may lie at `offset` and beyond. If the disk lacks the space to write
  // the zeros, that is done before the next segment is made.
  absl::Status EraseFrom(std::uint64_t number, std::uint64_t offset);

  // Records in the marker that the log is synced up to this group. A crash may undo that.
  absl::Status MarkSynced(std::uint64_t group);
  // NotFound if the marker, or a segment from `first` on, has been removed, replaced or cut short.
  // Another thread may raise `first`, and then remove the segments before it.
  absl::Status CheckInPlace(const std::atomic<std::uint64_t>& first);

  bool HasSpare(std::uint64_t group_bytes, Room room) const;
  std::uint64_t SpareBytes() const;
  std::uint64_t kept_bytes() const;
  // The size of the segment that is being made, or 0.
  std::uint64_t making_bytes() const { return making_bytes_; }
  std::uint64_t BytesBefore(std::uint64_t number) const;

 private:
  using Spares = std::deque<std::shared_ptr<Segment>>;

  // How many spares, from the front, are not kept room.
  std::size_t CountOrdinary() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Spares::const_iterator Find(std::uint64_t group_bytes, Room room) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::uint64_t next_bytes() const ABSL_LOCKS_EXCLUDED(mutex_);
  // Settles for a smaller segment, down to `least`, if the disk is short of space.
  absl::Status MakeUpTo(std::uint64_t bytes, std::uint64_t least)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(making_);
  absl::Status Make(std::uint64_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(making_);
  absl::Status TrimNow(std::uint64_t number, std::optional<std::uint64_t> blank_from)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(making_);
  absl::Status FinishErasing() ABSL_EXCLUSIVE_LOCKS_REQUIRED(making_);
  absl::Status Fill(const Segment& segment);
  absl::Status MoveMarker(Marker to) ABSL_EXCLUSIVE_LOCKS_REQUIRED(making_);
  // Moves the marker to a segment whose name is synced already, and syncs that.
  absl::Status Mark(std::uint64_t number) ABSL_EXCLUSIVE_LOCKS_REQUIRED(making_);

  Folder& folder_;
  SnapshotRoom& snapshot_room_;
  const Options options_;

  Mutex making_ ABSL_ACQUIRED_BEFORE(mutex_);  // Held while a file is made or the marker moves.
  std::uint64_t next_number_ ABSL_GUARDED_BY(making_);
  struct Place {
    std::uint64_t segment;
    std::uint64_t offset;
  };
  std::optional<Place> to_erase_ ABSL_GUARDED_BY(making_);
  Marker marker_ ABSL_GUARDED_BY(making_);
  std::atomic<std::uint64_t> making_bytes_ = 0;
  std::atomic<int> in_a_hurry_ = 0;  // Counts the calls of Provide that are under way.

  mutable Mutex mutex_;
  std::map<std::uint64_t, std::uint64_t> sizes_ ABSL_GUARDED_BY(mutex_);  // By segment number.
  std::shared_ptr<Segment> taken_ ABSL_GUARDED_BY(mutex_);                // What Take last gave.
  std::uint64_t taken_count_ ABSL_GUARDED_BY(mutex_) = 0;
  Spares spares_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t next_bytes_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace once::journal

#endif  // ONCE_JOURNAL_SEGMENTS_H_
