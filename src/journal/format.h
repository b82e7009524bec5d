// The bytes on disk, which docs/durability.md describes. A file is a header block and then groups,
// each of which starts on a fresh block.

#ifndef ONCE_JOURNAL_FORMAT_H_
#define ONCE_JOURNAL_FORMAT_H_

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "journal/folder.h"

namespace once::journal {

inline constexpr std::uint64_t kFormatVersion = 2;

inline constexpr char kSnapshotName[] = "snapshot";
// A file has one of these names until it is whole and synced. Recovery removes them unread.
inline constexpr char kNewSnapshotName[] = "snapshot.tmp";
inline constexpr char kNewSegmentName[] = "log.tmp";

// The log is a series of files, called segments, numbered from 1.
std::string SegmentName(std::uint64_t number);
std::optional<std::uint64_t> SegmentNumber(const std::string& name);

// The log marker is an empty file whose name says how far the log must reach. Without it, a log
// that had lost its end would read as a whole, shorter one.
struct Marker {
  std::uint64_t segment = 0;  // The segments up to this one exist. 0 stands for no marker.
  std::uint64_t group = 0;    // The groups up to this one were synced. Always 0 in version 1.

  friend auto operator<=>(const Marker&, const Marker&) = default;
};
std::string MarkerName(Marker marker);
std::optional<Marker> ParseMarkerName(const std::string& name);

// Memory that File::Write accepts.
struct alignas(kBlockBytes) Block {
  std::array<char, kBlockBytes> bytes;
};

inline constexpr Block kZeroBlock{};

struct FileHeader {
  // Random, and the seed of the groups' checksums, so that neither a stale block from another file
  // nor a stored value that imitates a group can pass for one.
  std::uint64_t id = 0;
  // A segment's own number. In a snapshot, the first segment to replay after it.
  std::uint64_t segment = 0;
  // Only in a snapshot: the first log group to replay after it, and its own number of groups.
  std::uint64_t first_group = 0;
  std::uint64_t groups = 0;
  // Only in a segment: the size at which it was made, or 0 if its writer did not say.
  std::uint64_t made_bytes = 0;
};

std::uint64_t NewFileId();
absl::Status WriteFileHeader(const FileHeader& header, File& file);
// FailedPrecondition for a newer format; DataLoss for anything else that is not a whole header.
absl::StatusOr<FileHeader> ParseFileHeader(std::string_view block);

// Collects records, and lays them out as a group.
class GroupBuffer {
 public:
  static constexpr std::size_t kHeaderBytes = 32;

  // What a group with this many bytes of records takes on disk.
  static constexpr std::uint64_t DiskBytes(std::uint64_t record_bytes) {
    return RoundUpToBlock(kHeaderBytes + record_bytes);
  }

  std::size_t record_bytes() const { return record_bytes_; }
  std::size_t capacity_bytes() const { return capacity_bytes_; }
  // If this throws, nothing has changed.
  void Add(std::string_view record);
  // The blocks to write. They last until the next Add. Needs at least one Add before it.
  // `unsynced_before` is how many of the groups just before this one are not yet synced.
  std::string_view Seal(std::uint64_t file_id, std::uint64_t number,
                        std::uint64_t unsynced_before = 0);
  void Clear() { record_bytes_ = 0; }

 private:
  char* data() { return reinterpret_cast<char*>(blocks_.get()); }

  std::unique_ptr<Block[]> blocks_;
  std::size_t capacity_bytes_ = 0;
  std::size_t record_bytes_ = 0;
};

// The header has a checksum of its own. A group that was torn after its header still proves how
// far the log had been synced.
struct GroupHeader {
  std::uint64_t number = 0;
  std::uint64_t record_bytes = 0;
  std::uint64_t body_checksum = 0;
  std::uint64_t synced = 0;  // The last group that was synced when this one was written.
};

std::optional<GroupHeader> ParseGroupHeader(std::string_view block, std::uint64_t file_id);
// The records in `blocks`, which hold the whole group, unless its checksum is wrong.
std::optional<std::string_view> ParseGroup(std::string_view blocks, const GroupHeader& header,
                                           std::uint64_t file_id);

}  // namespace once::journal

#endif  // ONCE_JOURNAL_FORMAT_H_
