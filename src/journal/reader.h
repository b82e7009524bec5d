// Reads a folder back: the snapshot, if there is one, and then the log that follows it.
//
// The log's groups are numbered without gaps, and each says how far the log was synced when it was
// written. A bad group that a later one or the marker shows to have been synced is damage: skipping
// it could bring spent tokens back. Any other may never have been answered, and is dropped as torn.
// So are the groups that overtook it on their way to the disk, since answers go in order.
//
// A crash never shortens a segment, and Segments::Trim leaves a blank block after its last group.
// So a short segment with no zeros after its last group has been cut, and may have lost answered
// groups. That is damage too, and so is a log that ends before the group that the marker names.

#ifndef ONCE_JOURNAL_READER_H_
#define ONCE_JOURNAL_READER_H_

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "journal/folder.h"
#include "journal/format.h"

namespace once::journal {

struct Damage {
  std::string description;  // Names the file and the offset.
  // A snapshot only says what existed, so what it lost cannot have undone anything that was read.
  bool in_snapshot = false;
};

struct Visitor {
  // Gets a run of whole records, in the order of their appends. An error counts as damage.
  std::function<absl::Status(std::string_view records)> on_records;
  // If set, reading goes on past damage. If not, damage is a DataLoss error.
  std::function<void(const Damage&)> on_damage = nullptr;
  // Optional. Called after each group.
  std::function<void(std::uint64_t bytes_read, std::uint64_t bytes_total)> on_progress = nullptr;
  // Optional. Journal::Open asks after each whole reading, and true starts another.
  std::function<bool()> read_again = nullptr;
};

// What a reading found.
struct Layout {
  bool found = false;  // The folder has some file of a journal's.
  bool has_snapshot = false;
  std::uint64_t snapshot_bytes = 0;
  std::uint64_t snapshot_room_bytes = 0;  // What the last run held for its next snapshot.
  // Each segment's number and size. Those before `first_segment` are left from a compaction.
  std::map<std::uint64_t, std::uint64_t> segments;
  std::uint64_t first_segment = 1;
  // The number for a new segment. It is never that of a missing one, which would hide the loss.
  std::uint64_t next_segment = 1;
  // Copying a folder over an older copy leaves several markers. Only the highest counts.
  std::set<Marker> markers;
  // Where the last good group ends. What comes after is unused, or torn.
  std::uint64_t end_segment = 1;
  std::uint64_t end_offset = kBlockBytes;
  std::uint64_t torn_bytes = 0;
  // Whether a group overtook the torn one. It must be erased before its number is used again.
  bool overtaken = false;
  std::uint64_t next_group = 1;
  bool damaged = false;

  Marker marker() const { return markers.empty() ? Marker{} : *markers.rbegin(); }
};

// Changes nothing. The caller holds the folder's lock.
absl::StatusOr<Layout> Read(Folder& folder, const Visitor& visitor);

// OK if the folder holds a journal, whole or not; otherwise NotFound.
absl::Status FindJournal(Folder& folder);

}  // namespace once::journal

#endif  // ONCE_JOURNAL_READER_H_
