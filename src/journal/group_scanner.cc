#include "journal/group_scanner.h"

#include <algorithm>

namespace once::journal {
namespace {

constexpr std::uint64_t kReadAheadBytes = 1 << 20;

bool IsBlank(std::string_view block) {
  static constexpr Block kZeros{};
  return block == std::string_view(kZeros.bytes.data(), block.size());
}

}  // namespace

absl::StatusOr<FileHeader> GroupScanner::ReadHeader() {
  const absl::StatusOr<std::string_view> block = Peek(kBlockBytes);
  if (!block.ok()) return block.status();
  absl::StatusOr<FileHeader> header = ParseFileHeader(*block);
  if (header.ok()) file_id_ = header->id;
  offset_ = kBlockBytes;
  return header;
}

absl::StatusOr<GroupScanner::Piece> GroupScanner::Next() {
  absl::StatusOr<std::string_view> blocks = Peek(kBlockBytes);
  if (!blocks.ok()) return blocks.status();
  Piece piece;
  piece.offset = offset_;
  if (const std::optional<GroupHeader> header = ParseGroupHeader(*blocks, file_id_)) {
    blocks = Peek(GroupBuffer::DiskBytes(std::min(header->record_bytes, file_bytes_)));
    if (!blocks.ok()) return blocks.status();
    piece.number = header->number;
    piece.records = ParseGroup(*blocks, *header, file_id_);
  } else {
    piece.blank = IsBlank(*blocks);
  }
  piece.bytes = blocks->size();
  offset_ += piece.bytes;
  return piece;
}

absl::StatusOr<std::string_view> GroupScanner::Peek(std::uint64_t bytes) {
  const std::uint64_t left = file_bytes_ - offset_;
  bytes = std::min(bytes, left);
  if (offset_ + bytes > window_offset_ + window_.size()) {
    window_offset_ = offset_;
    const std::uint64_t size = std::min(std::max(bytes, kReadAheadBytes), left);
    // Resizing in place would hold a large group twice, and keep its memory afterwards.
    if (size != window_.size()) std::string().swap(window_);
    window_.resize(size);
    if (absl::Status read = file_.Read(offset_, window_); !read.ok()) return read;
  }
  return std::string_view(window_).substr(offset_ - window_offset_, bytes);
}

}  // namespace once::journal
