#include "journal/reader.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "journal/format.h"
#include "journal/group_scanner.h"

namespace once::journal {
namespace {

using Piece = GroupScanner::Piece;

struct Place {
  std::string file;
  std::uint64_t offset = 0;
};

absl::StatusOr<Layout> ListFiles(Folder& folder, bool& has_snapshot) {
  const absl::StatusOr<std::map<std::string, std::uint64_t>> files = folder.List();
  if (!files.ok()) return files.status();
  Layout layout;
  for (const auto& [name, bytes] : *files) {
    if (name == kSnapshotName) {
      has_snapshot = true;
      layout.snapshot_bytes = bytes;
    } else if (const std::optional<std::uint64_t> number = SegmentNumber(name)) {
      layout.segments[*number] = bytes;
    } else if (const std::optional<Marker> marker = ParseMarkerName(name)) {
      layout.markers.insert(*marker);
    } else if (name == kNewSnapshotName) {
      // This is made only after the log has begun, so by itself it shows that a log was lost.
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

  absl::StatusOr<Layout> Run(bool has_snapshot) && {
    if (has_snapshot) {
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
    // A segment is marked before it is used, so only a log that was never written may lack that.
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
    bool blank_follows = false;  // The last group.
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

  // Only at the end of the log. Before that, the next group's number shows whether any were lost.
  absl::Status ReportCut() {
    if (!first_cut_) return absl::OkStatus();
    ++layout_.next_group;  // A group that is written after a cut must not hide it.
    return Report(
        *first_cut_,
        "the file has been cut short, as by an incomplete copy, and may have lost writes");
  }

  absl::Status ReadLogPiece(std::uint64_t segment, const std::string& name, const Piece& piece) {
    if (piece.blank) return absl::OkStatus();
    // The first segment may begin with groups whose effects are all in the snapshot.
    const bool needed = piece.number >= first_group_;
    if (needed && piece.number != layout_.next_group) {
      const std::string what =
          absl::StrCat("group ", layout_.next_group, " is unreadable, and later ones follow it");
      if (absl::Status go_on = Report(Blame(segment, piece), what); !go_on.ok()) return go_on;
      layout_.next_group = piece.number.value_or(0);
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

  // Where the group should have been that is missing before `later`.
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

  Folder& folder_;
  const Visitor& visitor_;
  Layout layout_;
  std::uint64_t first_group_ = 1;
  std::optional<Place> first_bad_;  // Since the last good group.
  std::optional<Place> first_cut_;  // Likewise.
  std::uint64_t bytes_read_ = 0;
  std::uint64_t bytes_total_ = 0;
};

}  // namespace

absl::StatusOr<Layout> Read(Folder& folder, const Visitor& visitor) {
  bool has_snapshot = false;
  absl::StatusOr<Layout> layout = ListFiles(folder, has_snapshot);
  if (!layout.ok()) return layout;
  return Reader(folder, visitor, *std::move(layout)).Run(has_snapshot);
}

absl::Status FindJournal(Folder& folder) {
  bool has_snapshot = false;
  const absl::StatusOr<Layout> layout = ListFiles(folder, has_snapshot);
  if (!layout.ok() || layout->found) return layout.status();
  return absl::NotFoundError(absl::StrCat("there is no store in ", folder.PathOf("")));
}

}  // namespace once::journal
