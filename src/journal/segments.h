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
#include "journal/options.h"
#include "journal/reader.h"

namespace once::journal {

struct Segment {
  std::uint64_t number = 0;
  std::uint64_t id = 0;
  std::uint64_t bytes = 0;
  std::unique_ptr<File> file;
};

// The log's files. Each is made at its full size before it is needed, so a full disk is found
// before a record is accepted. Each is filled with zeros if there is time, because a sync over
// written blocks changes no metadata and takes half as long. Thread-safe.
class Segments {
 public:
  Segments(Folder& folder, const Options& options, const Layout& layout);

  // The next spare with room for a group of this size, or null. Never waits for the disk.
  std::shared_ptr<Segment> Take(std::uint64_t group_bytes);
  // Makes such a spare as fast as it can, unless there is one.
  absl::Status Provide(std::uint64_t group_bytes);
  // Makes a spare, unless there are enough. Says whether it did.
  absl::StatusOr<bool> Replenish();

  // Removes the oldest segment if it comes before `number`. Says whether it did.
  absl::StatusOr<bool> RemoveOneBefore(std::uint64_t number);
  // Makes segment `number` the newest, and syncs it. If it is blank from some offset on, one block
  // of that stays, to tell it from a file that was cut short. Nothing else may be using this
  // object.
  absl::Status Trim(std::uint64_t number, std::optional<std::uint64_t> blank_from);

  bool HasSpare(std::uint64_t group_bytes) const;
  std::uint64_t BytesBefore(std::uint64_t number) const;

 private:
  absl::Status Make(std::uint64_t bytes);
  absl::Status Fill(Segment& segment);
  // Moves the marker to a segment whose name is synced already, and syncs that.
  absl::Status Mark(std::uint64_t number);

  Folder& folder_;
  const Options options_;

  std::mutex making_;  // Held while a file is made. Taken before mutex_.
  std::uint64_t next_number_;
  std::uint64_t marker_;             // 0 if there is none.
  std::atomic<int> in_a_hurry_ = 0;  // Calls of Provide.

  mutable std::mutex mutex_;
  std::map<std::uint64_t, std::uint64_t> sizes_;
  std::deque<std::shared_ptr<Segment>> spares_;
  std::uint64_t next_bytes_;
};

}  // namespace once::journal

#endif  // ONCE_JOURNAL_SEGMENTS_H_
