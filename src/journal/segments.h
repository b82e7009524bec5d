#ifndef ONCE_JOURNAL_SEGMENTS_H_
#define ONCE_JOURNAL_SEGMENTS_H_

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "journal/folder.h"
#include "journal/format.h"
#include "journal/options.h"
#include "journal/reader.h"
#include "journal/snapshot_room.h"

namespace once::journal {

// Which disk space a record may use. Some is kept back for the writes that get a full store out of
// trouble: spending, deleting and completing.
enum class Room : bool { kOrdinary, kKept };

struct Segment {
  std::uint64_t number = 0;
  std::uint64_t id = 0;
  std::uint64_t bytes = 0;
  std::unique_ptr<File> file;
};

// The log's files. Each is made at its full size before it is needed, so a full disk is found
// before a record is accepted. Each is filled with zeros if there is time, because a sync over
// written blocks changes no metadata and takes half as long. Thread-safe.
//
// The last of the spares are the kept room. Any spare beyond those is made only if the snapshot's
// room can grow to match, so ordinary records never leave the disk too full to be compacted.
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
  // Makes segment `number` the newest, and syncs it. If it is blank from some offset on, one block
  // of that stays, to tell it from a file that was cut short. Nothing else may be using this
  // object.
  absl::Status Trim(std::uint64_t number, std::optional<std::uint64_t> blank_from);

  // Has the marker say that the log is synced up to this group. A crash may undo that.
  absl::Status MarkSynced(std::uint64_t group);
  // NotFound if the marker, or a segment from `first` on, has been removed, replaced or cut short.
  // Another thread may raise `first`, and then remove the segments before it.
  absl::Status CheckInPlace(const std::atomic<std::uint64_t>& first);

  bool HasSpare(std::uint64_t group_bytes, Room room) const;
  std::uint64_t SpareBytes() const;
  // Of a segment that is about to become a spare, or 0.
  std::uint64_t making_bytes() const { return making_bytes_; }
  std::uint64_t BytesBefore(std::uint64_t number) const;

 private:
  using Spares = std::deque<std::shared_ptr<Segment>>;

  std::uint64_t kept_bytes() const;
  // These two need mutex_. The first gives how many spares, from the front, are not kept room.
  std::size_t CountOrdinary() const;
  Spares::const_iterator Find(std::uint64_t group_bytes, Room room) const;

  // Settles for a smaller segment, down to `least`, if the disk is short of space.
  absl::Status MakeUpTo(std::uint64_t bytes, std::uint64_t least);
  absl::Status Make(std::uint64_t bytes);
  absl::Status Fill(const Segment& segment);
  absl::Status MoveMarker(Marker to);
  // Moves the marker to a segment whose name is synced already, and syncs that.
  absl::Status Mark(std::uint64_t number);

  Folder& folder_;
  SnapshotRoom& snapshot_room_;
  const Options options_;

  std::mutex making_;  // Held while a file is made. Taken before mutex_.
  std::uint64_t next_number_;
  Marker marker_;
  std::atomic<std::uint64_t> making_bytes_ = 0;
  std::atomic<int> in_a_hurry_ = 0;  // Calls of Provide.

  mutable std::mutex mutex_;
  std::map<std::uint64_t, std::uint64_t> sizes_;
  std::shared_ptr<Segment> taken_;  // The latest.
  Spares spares_;
  std::uint64_t next_bytes_;
};

}  // namespace once::journal

#endif  // ONCE_JOURNAL_SEGMENTS_H_
