#ifndef ONCE_JOURNAL_COMPACTION_H_
#define ONCE_JOURNAL_COMPACTION_H_

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "journal/format.h"
#include "journal/journal.h"

namespace once::journal {

// Replaces a journal's history with a snapshot, while appends go on.
//
// Call Begin, Add records that rebuild the present state, and Finish. The state may change as it is
// read: recovery replays the snapshot and then every record appended since Begin, with perhaps a
// few from before. So replaying a record over a later state must come out the same in the end.
//
// Call Abandon after an error or an exception. A journal has one Compaction, used by one thread.
class Compaction {
 public:
  explicit Compaction(Journal& journal) : journal_(journal) {}
  ~Compaction() { Abandon(); }

  // What Finish would replace: the snapshot, and the segments that are no longer written to.
  std::uint64_t history_bytes() const;
  // The history, and what is synced of the segment that follows it.
  std::uint64_t synced_bytes() const;
  std::uint64_t snapshot_bytes() const { return journal_.snapshot_bytes_; }
  // The size so far of the snapshot that is being written.
  std::uint64_t written_bytes() const { return offset_; }
  // All that the folder holds.
  std::uint64_t disk_bytes() const;

  // Whether, since the last call, the disk refused a large log record but still took small ones.
  bool TakeOutsizeRefusal() { return journal_.refused_outsize_.exchange(false); }

  // Holds space for a next snapshot of about this size, and for all that the log could add to it,
  // so that a full disk can still be compacted. It fails only if it cannot hold the size itself.
  // Do not call it between Begin and Finish. A store that is `closing` holds less for the log.
  absl::Status Reserve(absl::FunctionRef<std::uint64_t()> size, bool closing = false);
  const SnapshotRoom& room() const { return journal_.snapshot_room_; }

  // Once the log has grown by this much more, each block of it waits for one Options::pause, and
  // then for any write of the snapshot that is under way, until the limit is raised. So however
  // slow the disk is, the snapshot grows about kLead times as fast as the log.
  static constexpr std::uint64_t kLead = 8;
  void LimitLog(std::int64_t bytes) { journal_.log_room_bytes_ = bytes; }
  void FreeLog() { LimitLog(Journal::kUnlimited); }

  absl::Status Begin();
  absl::Status Add(std::string_view record);
  absl::Status Finish();
  // Gives up the snapshot that is being written, if there is one.
  void Abandon();

  // Removes one segment that a snapshot has replaced. Says whether there was one.
  absl::StatusOr<bool> RemoveOneReplaced();

 private:
  std::uint64_t log_bytes() const { return journal_.segments_.BytesBefore(UINT64_MAX); }
  absl::Status WriteGroup();
  absl::Status Install();

  Journal& journal_;
  File* file_ = nullptr;  // Lent by the journal's SnapshotRoom.
  FileHeader header_;
  std::uint64_t offset_ = 0;
  GroupBuffer buffer_;
};

}  // namespace once::journal

#endif  // ONCE_JOURNAL_COMPACTION_H_
