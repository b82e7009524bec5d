#ifndef ONCE_JOURNAL_SNAPSHOT_ROOM_H_
#define ONCE_JOURNAL_SNAPSHOT_ROOM_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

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
    std::uint64_t least = 0;   // The size of the snapshot, were it written now.
    std::uint64_t margin = 0;  // What the log could add to that.
  };

  // Holds the least that `measure` asks for, and the margin too if the disk has room for it. On a
  // disk that is `full`, it leaves any more space to the log. Grow waits for it, so that no growth
  // is lost between the measuring and the holding. Not while the file is lent.
  absl::Status Hold(absl::FunctionRef<Need()> measure, bool full);
  // Holds this much more than was last wanted, for a log that is about to grow. It does
  // nothing if nothing has been wanted yet.
  absl::Status Grow(std::uint64_t bytes);
  // Holds as much of what was last wanted as the disk has. Slow if the disk is full.
  void HoldWhatIsLeft();

  // Gives the caller sole use of the file, until it calls Return or Install. Meanwhile the file
  // cannot grow, so Grow fails if the disk is `full` or was short of the margin. Otherwise it
  // succeeds, since the history that a snapshot frees is then more than the log can add.
  absl::StatusOr<File*> Lend(bool full);
  // Gives back any space that the borrower took beyond what was held.
  void Return();
  // Cuts the file to this size, syncs it and names it as the snapshot. After an error it is still
  // lent.
  absl::Status Install(std::uint64_t bytes);

  std::uint64_t held_bytes() const { return held_bytes_; }
  std::uint64_t wanted_bytes() const { return wanted_bytes_; }

 private:
  absl::Status CreateFile();
  absl::Status HoldAtLeast(std::uint64_t bytes);

  Folder& folder_;
  std::mutex mutex_;
  std::unique_ptr<File> file_;
  bool lent_ = false;
  bool short_when_lent_ = false;
  // Changed under mutex_, or by the borrower.
  std::atomic<std::uint64_t> held_bytes_ = 0;
  std::atomic<std::uint64_t> wanted_bytes_;
};

}  // namespace once::journal

#endif  // ONCE_JOURNAL_SNAPSHOT_ROOM_H_
