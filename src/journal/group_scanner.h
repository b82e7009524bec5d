#ifndef ONCE_JOURNAL_GROUP_SCANNER_H_
#define ONCE_JOURNAL_GROUP_SCANNER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "journal/folder.h"
#include "journal/format.h"

namespace once::journal {

// Cuts one file into groups and the blocks between them, without judging what a bad one means.
class GroupScanner {
 public:
  // A group, whole or not, or a single block that starts none.
  struct Piece {
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
    bool blank = false;                       // All zeros: space that was never used.
    std::optional<std::uint64_t> number;      // Set if a group's header is intact.
    std::optional<std::string_view> records;  // Set if the whole group is. Lasts until Next.
  };

  GroupScanner(File& file, std::uint64_t file_bytes) : file_(file), file_bytes_(file_bytes) {}

  // Call once, first. Fails as ParseFileHeader does, or as File::Read does.
  absl::StatusOr<FileHeader> ReadHeader();

  bool done() const { return offset_ >= file_bytes_; }
  absl::StatusOr<Piece> Next();

 private:
  // Up to `bytes` from the current offset; fewer at the end of the file.
  absl::StatusOr<std::string_view> Peek(std::uint64_t bytes);

  File& file_;
  const std::uint64_t file_bytes_;
  std::uint64_t file_id_ = 0;
  std::uint64_t offset_ = 0;
  std::string window_;
  std::uint64_t window_offset_ = 0;
};

}  // namespace once::journal

#endif  // ONCE_JOURNAL_GROUP_SCANNER_H_
