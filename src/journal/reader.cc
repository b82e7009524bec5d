#include "journal/reader.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"

namespace once::journal {
namespace {

constexpr std::uint64_t kReadAheadBytes = 1 << 20;

bool IsBlank(std::string_view block) {
  return block == std::string_view(kZeroBlock.bytes.data(), block.size());
}

// Cuts one file into groups and the blocks between them, without judging what a bad one means.
class GroupScanner {
 public:
  // A group, whole or not, or a single block that starts none.
  struct Piece {
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
    bool blank = false;                       // All zeros: space that was never used.
    std::optional<std::uint64_t> number;      // Set if a group's header is intact.
    std::uint64_t synced = 0;                 // From that header.
    std::optional<std::string_view> records;  // Set if the whole group is. Lasts until Next.
  };

  GroupScanner(File& file, std::uint64_t file_bytes) : file_(file), file_bytes_(file_bytes) {}

  // Call once, first. Fails as ParseFileHeader does, or as File::Read does.
  absl::StatusOr<FileHeader> ReadHeader() {
    const absl::StatusOr<std::string_view> block = Peek(kBlockBytes);
    if (!block.ok()) return block.status();
    absl::StatusOr<FileHeader> header = ParseFileHeader(*block);
    if (header.ok()) file_id_ = header->id;
    offset_ = kBlockBytes;
    return header;
  }

  bool done() const { return offset_ >= file_bytes_; }
  absl::StatusOr<Piece> Next() {
    absl::StatusOr<std::string_view> blocks = Peek(kBlockBytes);
    if (!blocks.ok()) return blocks.status();
    Piece piece;
    piece.offset = offset_;
    if (const std::optional<GroupHeader> header = ParseGroupHeader(*blocks, file_id_)) {
      blocks = Peek(GroupBuffer::DiskBytes(std::min(header->record_bytes, file_bytes_)));
      if (!blocks.ok()) return blocks.status();
      piece.number = header->number;
      piece.synced = header->synced;
      piece.records = ParseGroup(*blocks, *header, file_id_);
    } else {
      piece.blank = IsBlank(*blocks);
    }
    piece.bytes = blocks->size();
    offset_ += piece.bytes;
    return piece;
  }

 private:
  // Up to `bytes` from the current offset; fewer at the end of the file.
  absl::StatusOr<std::string_view> Peek(std::uint64_t bytes) {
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

  File& file_;
  const std::uint64_t file_bytes_;
  std::uint64_t file_id_ = 0;
  std::uint64_t offset_ = 0;
  std::string window_;
  std::uint64_t window_offset_ = 0;
};

using Piece = GroupScanner::Piece;

struct Place {
  std::string file;
  std::uint64_t offset = 0;
};

absl::StatusOr<Layout> ListFiles(Folder& folder) {
  const absl::StatusOr<std::map<std::string, std::uint64_t>> files = folder.List();
  if (!files.ok()) return files.status();
  Layout layout;
  for (const auto& [name, bytes] : *files) {
    if (name == kSnapshotName) {
      layout.has_snapshot = true;
      layout.snapshot_bytes = bytes;
    } else if (const std::optional<std::uint64_t> number = SegmentNumber(name)) {
      layout.segments[*number] = bytes;
    } else if (const std::optional<Marker> marker = ParseMarkerName(name)) {
      layout.markers.insert(*marker);
    } else if (name == kNewSnapshotName) {
      // This file is made only after the log has begun, so by itself it shows that a log was lost.
      layout.snapshot_room_bytes = bytes;
    } else {
      continue;
    }
    layout.found = true;
  }
  return layout;
}

class Reader {
 public:
  Reader(Folder& folder, const Visitor& visitor, Layout layout)
      : folder_(folder), visitor_(visitor), layout_(std::move(layout)) {
    bytes_total_ = layout_.snapshot_bytes;
    for (const auto& [number, bytes] : layout_.segments) bytes_total_ += bytes;
  }

  absl::StatusOr<Layout> Run() && {
    if (layout_.has_snapshot) {
      if (absl::Status read = ReadSnapshot(); !read.ok()) return read;
    }
    if (layout_.found) {
      if (absl::Status read = ReadLog(); !read.ok()) return read;
    }
    // After damage, a new group must not take the number of a lost one, which would hide the loss.
    layout_.next_group = std::max(layout_.next_group, layout_.marker().group + 1);
    return std::move(layout_);
  }

 private:
  absl::Status ReadSnapshot() {
    std::uint64_t groups = 0;
    std::uint64_t last = 0;
    Place end{kSnapshotName, kBlockBytes};
    const auto on_header = [&](const FileHeader& header) {
      layout_.first_segment = layout_.end_segment = header.segment;
      layout_.next_group = first_group_ = header.first_group;
      groups = header.groups;
      return absl::OkStatus();
    };
    const auto on_piece = [&](const Piece& piece) {
      if (!piece.records) return absl::OkStatus();
      if (piece.number != last + 1) {
        if (absl::Status go_on = Report(end, "a group is unreadable"); !go_on.ok()) return go_on;
      }
      last = piece.number.value_or(0);
      end.offset = piece.offset + piece.bytes;
      return Deliver({kSnapshotName, piece.offset}, *piece.records);
    };
    absl::Status read = ReadFile(kSnapshotName, layout_.snapshot_bytes, on_header, on_piece);
    return read.ok() && last != groups ? Report(end, "the end of the file is unreadable") : read;
  }

  absl::Status ReadLog() {
    std::uint64_t expected = layout_.first_segment;
    const auto missing = [&] { return Report({SegmentName(expected), 0}, "the file is missing"); };
    for (const auto& [number, bytes] : layout_.segments) {
      if (number < layout_.first_segment) continue;
      if (number != expected) {
        if (absl::Status go_on = missing(); !go_on.ok()) return go_on;
      }
      if (absl::Status read = ReadSegment(number, bytes); !read.ok()) return read;
      expected = number + 1;
    }
    if (absl::Status go_on = ReportCut(); !go_on.ok()) return go_on;
    const Marker marker = layout_.marker();
    const std::uint64_t required = std::max(layout_.first_segment, marker.segment);
    layout_.next_segment = std::max(expected, required + 1);
    if (expected <= required) return missing();
    // The marker names a segment before it is used, so only an unwritten log may lack a marker.
    if (layout_.next_group > 1 && marker.segment < layout_.end_segment) {
      ++layout_.next_segment;
      return Report({MarkerName({expected - 1}), 0},
                    "the file is missing, and later log files may be");
    }
    if (first_cut_ || marker.group < layout_.next_group) return absl::OkStatus();
    return Report(first_bad_.value_or(Place{SegmentName(layout_.end_segment), layout_.end_offset}),
                  absl::StrCat("the log ends before group ", layout_.next_group,
                               ", but had been synced up to group ", marker.group));
  }

  absl::Status ReadSegment(std::uint64_t number, std::uint64_t bytes) {
    const std::string name = SegmentName(number);
    bool belongs = false;
    bool is_short = false;
    bool blank_follows = false;  // Whether zeros follow the last group.
    const auto on_header = [&](const FileHeader& header) {
      belongs = header.segment == number && header.first_group == 0;
      is_short = belongs && bytes < header.made_bytes;
      return belongs ? absl::OkStatus() : Report({name, 0}, "the header is that of another file");
    };
    // Another file's groups may be older than the damage, and would undo what was lost in it.
    absl::Status read = ReadFile(name, bytes, on_header, [&](const Piece& piece) {
      if (piece.number) blank_follows = false;
      if (piece.blank && piece.bytes >= GroupBuffer::kHeaderBytes) blank_follows = true;
      return belongs ? ReadLogPiece(number, name, piece) : absl::OkStatus();
    });
    if (is_short && !blank_follows && !first_cut_) first_cut_ = Place{name, bytes};
    return read;
  }

  // Reports a cut at the end of the log. After an earlier cut, the group numbers show any loss.
  absl::Status ReportCut() {
    if (!first_cut_) return absl::OkStatus();
    ++layout_.next_group;  // A group that is written after a cut must not hide it.
    return Report(
        *first_cut_,
        "the file has been cut short, as by an incomplete copy, and may have lost writes");
  }

  absl::Status ReadLogPiece(std::uint64_t segment, const std::string& name, const Piece& piece) {
    if (piece.blank) return absl::OkStatus();
    synced_ = std::max(synced_, piece.synced);
    // The first segment may begin with groups whose effects are all in the snapshot.
    const bool needed = piece.number >= first_group_;
    if (needed && piece.number > layout_.next_group && synced_ < layout_.next_group) {
      SetAside(segment, piece);
      return absl::OkStatus();
    }
    if (needed && piece.number != layout_.next_group) {
      const std::string what =
          absl::StrCat("group ", layout_.next_group, " is unreadable, and later ones follow it");
      if (absl::Status go_on = Report(Blame(segment, piece), what); !go_on.ok()) return go_on;
      layout_.overtaken = false;
      if (!overtakers_.empty()) return ReadOvertakersAnd(segment, name, piece);
      layout_.next_group = piece.number.value_or(0);
    }
    // A number that is used again shows that the groups that overtook it were not erased.
    if (needed && layout_.overtaken) {
      if (absl::Status go_on = Report(Blame(segment, piece), "a group is out of order");
          !go_on.ok()) {
        return go_on;
      }
      overtakers_.clear();
      layout_.overtaken = false;
    }
    if (!piece.records) {
      if (!first_bad_) first_bad_ = Place{name, piece.offset};
      layout_.torn_bytes += piece.bytes;
      return absl::OkStatus();
    }
    first_bad_.reset();
    first_cut_.reset();
    layout_.torn_bytes = 0;
    layout_.end_segment = segment;
    layout_.end_offset = piece.offset + piece.bytes;
    if (!needed) return absl::OkStatus();
    ++layout_.next_group;
    return Deliver({name, piece.offset}, *piece.records);
  }

  // Keeps a group that overtook a bad one, in case that proves to be damaged rather than torn.
  void SetAside(std::uint64_t segment, const Piece& piece) {
    if (!first_bad_) first_bad_ = Blame(segment, piece);
    layout_.overtaken = true;
    layout_.torn_bytes += piece.bytes;
    if (visitor_.on_damage && piece.records) {
      overtakers_.push_back({segment, piece, std::string(*piece.records)});
    }
  }

  // Goes on after damage, from the first group that was set aside.
  absl::Status ReadOvertakersAnd(std::uint64_t segment, const std::string& name,
                                 const Piece& last) {
    std::vector<Overtaker> overtakers = std::exchange(overtakers_, {});
    layout_.next_group = overtakers.front().piece.number.value_or(0);
    for (auto& [in, piece, records] : overtakers) {
      piece.records = records;
      if (absl::Status read = ReadLogPiece(in, SegmentName(in), piece); !read.ok()) return read;
    }
    return ReadLogPiece(segment, name, last);
  }

  // A group is missing before `later`. Returns where that group should have been.
  Place Blame(std::uint64_t segment, const Piece& later) const {
    if (first_bad_) return *first_bad_;
    if (segment != layout_.end_segment && later.offset > kBlockBytes) {
      return {SegmentName(segment), kBlockBytes};
    }
    return {SegmentName(layout_.end_segment), layout_.end_offset};
  }

  absl::Status ReadFile(const std::string& name, std::uint64_t bytes,
                        absl::FunctionRef<absl::Status(const FileHeader&)> on_header,
                        absl::FunctionRef<absl::Status(const Piece&)> on_piece) {
    const absl::StatusOr<std::unique_ptr<File>> file = folder_.Open(name);
    if (!file.ok()) return file.status();
    GroupScanner scanner(**file, bytes);
    const absl::StatusOr<FileHeader> header = scanner.ReadHeader();
    if (!header.ok()) return ExplainHeader(name, header.status());
    absl::Status status = on_header(*header);
    while (status.ok() && !scanner.done()) {
      const absl::StatusOr<Piece> piece = scanner.Next();
      if (!piece.ok()) return piece.status();
      status = on_piece(*piece);
      if (piece->records && visitor_.on_progress) {
        visitor_.on_progress(bytes_read_ + piece->offset + piece->bytes, bytes_total_);
      }
    }
    bytes_read_ += bytes;
    return status;
  }

  absl::Status ExplainHeader(const std::string& name, const absl::Status& error) {
    if (absl::IsDataLoss(error)) return Report({name, 0}, std::string(error.message()));
    if (!absl::IsFailedPrecondition(error)) return error;
    return absl::FailedPreconditionError(absl::StrCat(folder_.PathOf(name), " ", error.message()));
  }

  absl::Status Deliver(const Place& place, std::string_view records) {
    const absl::Status taken = visitor_.on_records(records);
    return taken.ok() ? taken : Report(place, std::string(taken.message()));
  }

  // OK if reading should go on.
  absl::Status Report(const Place& place, const std::string& what) {
    std::string description = absl::StrCat(folder_.PathOf(place.file), " is damaged at offset ",
                                           place.offset, ": ", what);
    if (!visitor_.on_damage) return absl::DataLossError(description);
    layout_.damaged = true;
    visitor_.on_damage({std::move(description), place.file == kSnapshotName});
    return absl::OkStatus();
  }

  struct Overtaker {
    std::uint64_t segment;
    Piece piece;
    std::string records;
  };

  Folder& folder_;
  const Visitor& visitor_;
  Layout layout_;
  std::uint64_t first_group_ = 1;
  std::uint64_t synced_ = layout_.marker().group;  // The log is known to have been synced so far.
  std::vector<Overtaker> overtakers_;              // Only for a visitor that reads past damage.
  // The first unreadable piece, and the first shortened file, since the last good group.
  std::optional<Place> first_bad_;
  std::optional<Place> first_cut_;
  std::uint64_t bytes_read_ = 0;
  std::uint64_t bytes_total_ = 0;
};

}  // namespace

absl::StatusOr<Layout> Read(Folder& folder, const Visitor& visitor) {
  absl::StatusOr<Layout> layout = ListFiles(folder);
  if (!layout.ok()) return layout;
  return Reader(folder, visitor, *std::move(layout)).Run();
}

absl::Status FindJournal(Folder& folder) {
  const absl::StatusOr<Layout> layout = ListFiles(folder);
  if (!layout.ok() || layout->found) return layout.status();
  return absl::NotFoundError(absl::StrCat("there is no store in ", folder.PathOf("")));
}

}  // namespace once::journal
