#ifndef ONCE_JOURNAL_SNAPSHOT_ROOM_H_
#define ONCE_JOURNAL_SNAPSHOT_ROOM_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "journal/folder.h"

namespace once::journal {

// The file that the next snapshot will be written to. It holds its space ahead of time, so that a
// full disk can still be compacted, and it stays when the journal closes. Thread-safe.
class SnapshotRoom {
 public:
  SnapshotRoom(Folder& folder, std::uint64_t wanted_bytes)
      : folder_(folder), wanted_bytes_(wanted_bytes) {}

  struct Need {
    std::uint64_t least = 0;  // The estimated size of the snapshot, were it written now.
    std::uint64_t usual = 0;  // `least`, and what the log could add to it.
    std::uint64_t most = 0;   // What `usual` would be if all of the history were still live.
  };

  // Holds the `usual` size, or `most` once the disk is nearly too full for that, since an estimate
  // can be far too low. If the disk is `full` or lacks the space, it settles for `least`. `measure`
  // runs under the lock, so that no Grow is lost meanwhile. The file must not be lent.
  absl::Status Hold(absl::FunctionRef<Need()> measure, bool full);
  // Holds this much more, for a log that is about to grow. Does nothing before the first Hold.
  absl::Status Grow(std::uint64_t bytes);
  // Holds as much of what was last wanted as the disk has. Slow if the disk is full.
  void HoldWhatIsLeft();

  // Gives the caller sole use of the file, until it calls Return or Install. Meanwhile the file
  // cannot grow, so Grow counts on free space instead. It fails if the disk lacks that, is `full`,
  // or was too short of space for the snapshot.
  absl::StatusOr<File*> Lend(bool full);
  // Gives back any space that the borrower took beyond what was held.
  void Return();
  // Cuts the lent file to this size, syncs it and makes it the snapshot. It stays lent on failure.
  absl::Status Install(File& file, std::uint64_t bytes);

  std::uint64_t held_bytes() const { return held_bytes_; }
  std::uint64_t wanted_bytes() const { return wanted_bytes_; }
  // Whether the last Hold found the disk so short of space that it wanted `most`.
  bool tight() const { return tight_; }

 private:
  absl::Status CreateFile() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status HoldAtLeast(std::uint64_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Folder& folder_;
  Mutex mutex_;
  std::unique_ptr<File> file_ ABSL_GUARDED_BY(mutex_);
  bool lent_ ABSL_GUARDED_BY(mutex_) = false;
  bool short_when_lent_ ABSL_GUARDED_BY(mutex_) = false;
  // The space that is needed and not held. The log must leave this much of the disk free.
  std::uint64_t unheld_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  // What the log could add to a snapshot: the margin of the last Hold, and each Grow since.
  std::uint64_t margin_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  // Changed under mutex_, or by the borrower.
  std::atomic<bool> tight_ = false;
  std::atomic<std::uint64_t> held_bytes_ = 0;
  std::atomic<std::uint64_t> wanted_bytes_;
};

}  // namespace once::journal

#endif  // ONCE_JOURNAL_SNAPSHOT_ROOM_H_
