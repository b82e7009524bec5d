#include "journal/compaction.h"

#include <algorithm>
#include <utility>

namespace once::journal {
namespace {

// A sync of the log may queue behind one write of this size.
constexpr std::size_t kGroupBytes = Compaction::kLead * kBlockBytes;

}  // namespace

std::uint64_t Compaction::history_bytes() const {
  const MutexLock lock(journal_.mutex_);
  return snapshot_bytes() + journal_.segments_.BytesBefore(journal_.synced_segment_);
}

std::uint64_t Compaction::synced_bytes() const {
  const MutexLock lock(journal_.mutex_);
  return snapshot_bytes() + journal_.segments_.BytesBefore(journal_.synced_segment_) +
         journal_.synced_offset_;
}

std::uint64_t Compaction::disk_bytes() const {
  return snapshot_bytes() + std::max(journal_.snapshot_room_.held_bytes(), offset_) + log_bytes();
}

absl::Status Compaction::Reserve(absl::FunctionRef<std::uint64_t()> size, bool closing) {
  const Segments& segments = journal_.segments_;
  const std::uint64_t smallest = journal_.options_.min_segment_bytes;
  const auto measure = [&] {
    // The room is read first, so a log record that is appended meanwhile is never left out.
    const std::uint64_t unused = journal_.room_bytes();
    const std::uint64_t room = std::max(segments.making_bytes() + unused, smallest);
    const std::uint64_t history = history_bytes();
    const auto with_margin = [&](std::uint64_t bytes) {
      // A closed log cannot grow. The next run needs its kept room, and a segment to move on to.
      const std::uint64_t grown = bytes + (closing ? 0 : room);
      const std::uint64_t restart = closing ? segments.kept_bytes() + smallest + kGroupBytes : 0;
      // The snapshot after this one needs as much again. The history that is freed provides that,
      // except for the entries that are in the newest segments.
      return grown + bytes / 20 + (grown - std::min(grown, history)) + restart;
    };
    // Every live entry is in the last snapshot or in the log. The eighth allows for padding.
    const std::uint64_t logged = std::max(log_bytes(), unused) - unused;
    const std::uint64_t estimate = size();
    const std::uint64_t bound = std::max(estimate, snapshot_bytes() + logged + logged / 8);
    return SnapshotRoom::Need{estimate, with_margin(estimate), with_margin(bound)};
  };
  return journal_.StopUnlessTransient(journal_.snapshot_room_.Hold(measure, journal_.full()));
}

absl::Status Compaction::Begin() {
  {
    const MutexLock lock(journal_.mutex_);
    header_ = {.segment = journal_.synced_segment_, .first_group = journal_.synced() + 1};
  }
  header_.id = NewFileId();
  const absl::StatusOr<File*> file = journal_.snapshot_room_.Lend(journal_.full());
  if (!file.ok()) return journal_.StopUnlessTransient(file.status());
  file_ = *file;
  offset_ = kBlockBytes;
  buffer_.Clear();
  return absl::OkStatus();
}

absl::Status Compaction::Add(std::string_view record) {
  if (GroupBuffer::DiskBytes(buffer_.record_bytes() + record.size()) > kGroupBytes) {
    if (absl::Status written = WriteGroup(); !written.ok()) return written;
  }
  buffer_.Add(record);
  return absl::OkStatus();
}

absl::Status Compaction::Finish() {
  absl::Status status = WriteGroup();
  // The snapshot may hold part of a log record that is not yet synced, which a crash would split.
  if (status.ok()) status = journal_.Wait(journal_.appended());
  return status.ok() ? journal_.StopUnlessTransient(Install()) : status;
}

void Compaction::Abandon() {
  FreeLog();
  if (std::exchange(file_, nullptr) != nullptr) journal_.snapshot_room_.Return();
  offset_ = 0;
  buffer_ = {};
}

absl::StatusOr<bool> Compaction::RemoveOneReplaced() {
  absl::StatusOr<bool> removed = journal_.segments_.RemoveOneBefore(journal_.first_segment_);
  journal_.StopUnlessTransient(removed.status()).IgnoreError();
  return removed;
}

absl::Status Compaction::WriteGroup() {
  if (buffer_.record_bytes() == 0) return absl::OkStatus();
  const std::string_view blocks = buffer_.Seal(header_.id, ++header_.groups);
  ++journal_.snapshot_write_edges_;
  const absl::Status written = file_->Write(offset_, blocks);
  ++journal_.snapshot_write_edges_;
  offset_ += blocks.size();
  buffer_.Clear();
  return journal_.StopUnlessTransient(written);
}

absl::Status Compaction::Install() {
  const std::uint64_t bytes = offset_;
  absl::Status status = WriteFileHeader(header_, *file_);
  if (status.ok()) status = journal_.snapshot_room_.Install(*file_, bytes);
  if (!status.ok()) return status;
  file_ = nullptr;
  offset_ = 0;
  buffer_ = {};
  status = journal_.folder_->Sync();
  if (!status.ok()) return status;
  journal_.snapshot_bytes_ = bytes;
  journal_.first_segment_ = header_.segment;
  return status;
}

}  // namespace once::journal
