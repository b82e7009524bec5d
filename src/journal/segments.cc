#include "journal/segments.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "journal/format.h"

namespace once::journal {
namespace {

constexpr std::size_t kSpares = 2;
// A sync of the log may queue behind one such write.
constexpr std::size_t kZeroBlocksAtOnce = 16;

bool Fits(const Segment& segment, std::uint64_t group_bytes) {
  return kBlockBytes + group_bytes <= segment.bytes;
}

}  // namespace

Segments::Segments(Folder& folder, const Options& options, const Layout& layout)
    : folder_(folder),
      options_(options),
      next_number_(layout.next_segment),
      marker_(layout.marker()),
      sizes_(layout.segments),
      next_bytes_(options.min_segment_bytes) {}

std::shared_ptr<Segment> Segments::Take(std::uint64_t group_bytes) {
  const std::lock_guard lock(mutex_);
  const auto found =
      std::ranges::find_if(spares_, [&](const auto& spare) { return Fits(*spare, group_bytes); });
  if (found == spares_.end()) return nullptr;
  std::shared_ptr<Segment> segment = *found;
  // Segments are used in order, so any that were too small stay empty.
  spares_.erase(spares_.begin(), found + 1);
  next_bytes_ = std::min(2 * next_bytes_, options_.max_segment_bytes);
  return segment;
}

absl::Status Segments::Provide(std::uint64_t group_bytes) {
  ++in_a_hurry_;
  const absl::Cleanup calm = [this] { --in_a_hurry_; };
  const std::lock_guard making(making_);
  if (HasSpare(group_bytes)) return absl::OkStatus();
  return Make(std::max(options_.min_segment_bytes, kBlockBytes + group_bytes));
}

absl::StatusOr<bool> Segments::Replenish() {
  const std::lock_guard making(making_);
  std::unique_lock lock(mutex_);
  if (spares_.size() >= kSpares) return false;
  const std::uint64_t bytes = next_bytes_;
  lock.unlock();
  if (absl::Status made = Make(bytes); !made.ok()) return made;
  return true;
}

absl::Status Segments::Make(std::uint64_t bytes) {
  auto segment = std::make_shared<Segment>();
  segment->number = next_number_;
  segment->id = NewFileId();
  segment->bytes = bytes;
  absl::Status status = Fill(*segment);
  if (status.ok()) status = folder_.Rename(kNewSegmentName, SegmentName(segment->number));
  const bool named = status.ok();
  if (status.ok()) status = folder_.Sync();
  if (status.ok()) status = Mark(segment->number);
  if (!status.ok()) folder_.Remove(kNewSegmentName).IgnoreError();

  const std::lock_guard lock(mutex_);
  // Even if it cannot be used, Trim must know of it. Another try replaces it.
  if (named) sizes_[segment->number] = bytes;
  if (status.ok()) {
    ++next_number_;
    spares_.push_back(std::move(segment));
  } else {
    next_bytes_ = options_.min_segment_bytes;
  }
  return status;
}

absl::Status Segments::Fill(Segment& segment) {
  absl::StatusOr<std::unique_ptr<File>> created = folder_.Create(kNewSegmentName);
  if (!created.ok()) return created.status();
  segment.file = *std::move(created);
  File& file = *segment.file;

  absl::Status status = file.Reserve(segment.bytes);
  const FileHeader header{.id = segment.id, .segment = segment.number, .made_bytes = segment.bytes};
  if (status.ok()) status = WriteFileHeader(header, file);
  const std::vector<Block> blocks(kZeroBlocksAtOnce);
  const std::string_view zeros(reinterpret_cast<const char*>(blocks.data()),
                               kZeroBlocksAtOnce * kBlockBytes);
  for (std::uint64_t offset = kBlockBytes;
       status.ok() && offset < segment.bytes && in_a_hurry_ == 0; offset += zeros.size()) {
    status = file.Write(offset, zeros.substr(0, segment.bytes - offset));
  }
  return status.ok() ? file.Sync() : status;
}

absl::Status Segments::Mark(std::uint64_t number) {
  if (number != marker_) {
    absl::Status moved = marker_ == 0 ? folder_.Create(MarkerName(number)).status()
                                      : folder_.Rename(MarkerName(marker_), MarkerName(number));
    if (!moved.ok()) return moved;
    marker_ = number;
  }
  return folder_.Sync();
}

absl::StatusOr<bool> Segments::RemoveOneBefore(std::uint64_t number) {
  std::unique_lock lock(mutex_);
  if (sizes_.empty() || sizes_.begin()->first >= number) return false;
  const std::uint64_t oldest = sizes_.begin()->first;
  lock.unlock();
  if (absl::Status removed = folder_.Remove(SegmentName(oldest)); !removed.ok()) return removed;
  lock.lock();
  sizes_.erase(oldest);
  return true;
}

absl::Status Segments::Trim(std::uint64_t number, std::optional<std::uint64_t> blank_from) {
  spares_.clear();
  if (absl::Status marked = Mark(number); !marked.ok()) return marked;
  // Newest first, and one at a time, since a gap in the numbers would read as a lost file.
  while (sizes_.rbegin()->first > number) {
    const std::uint64_t newest = sizes_.rbegin()->first;
    absl::Status status = folder_.Remove(SegmentName(newest));
    if (status.ok()) status = folder_.Sync();
    if (!status.ok()) return status;
    sizes_.erase(newest);
  }
  next_number_ = number + 1;
  std::uint64_t& bytes = sizes_[number];
  if (blank_from) bytes = std::min(bytes, *blank_from + kBlockBytes);
  const absl::StatusOr<std::unique_ptr<File>> file = folder_.Open(SegmentName(number));
  const absl::Status truncated = file.ok() ? (*file)->Truncate(bytes) : file.status();
  return truncated.ok() ? (*file)->Sync() : truncated;
}

bool Segments::HasSpare(std::uint64_t group_bytes) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(spares_, [&](const auto& spare) { return Fits(*spare, group_bytes); });
}

std::uint64_t Segments::BytesBefore(std::uint64_t number) const {
  const std::lock_guard lock(mutex_);
  std::uint64_t total = 0;
  for (auto it = sizes_.begin(); it != sizes_.end() && it->first < number; ++it) {
    total += it->second;
  }
  return total;
}

}  // namespace once::journal
