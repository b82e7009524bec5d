#ifndef ONCE_JOURNAL_SNAPSHOT_ROOM_H_
#define ONCE_JOURNAL_SNAPSHOT_ROOM_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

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

  // Holds about `wanted` bytes, or failing that at least `least`.
  absl::Status Hold(std::uint64_t least, std::uint64_t wanted);
  // Holds this much more than was last wanted, for a log that may take this much more. It does
  // nothing while the file is lent, or if nothing has been wanted yet.
  absl::Status Grow(std::uint64_t bytes);

  // Gives the caller sole use of the file, until it calls Return or Install.
  absl::StatusOr<File*> Lend();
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
  // Changed under mutex_, or by the borrower.
  std::atomic<std::uint64_t> held_bytes_ = 0;
  std::atomic<std::uint64_t> wanted_bytes_;
};

}  // namespace once::journal

#endif  // ONCE_JOURNAL_SNAPSHOT_ROOM_H_
