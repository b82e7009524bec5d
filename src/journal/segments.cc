#include "journal/segments.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace once::journal {
namespace {

// Zeros are written in small pieces, because a sync of the log may queue behind one piece.
constexpr std::size_t kZeroBlocksAtOnce = 16;

bool Fits(const Segment& segment, std::uint64_t group_bytes) {
  return kBlockBytes + group_bytes <= segment.bytes;
}

}  // namespace

Segments::Segments(Folder& folder, SnapshotRoom& snapshot_room, const Options& options,
                   const Layout& layout)
    : folder_(folder),
      snapshot_room_(snapshot_room),
      options_(options),
      next_number_(layout.next_segment),
      marker_(layout.marker()),
      sizes_(layout.segments),
      next_bytes_(options.min_segment_bytes) {}

// Only a compaction gives used room back, so a larger store keeps more.
std::uint64_t Segments::kept_bytes() const {
  if (!options_.keep_room) return 0;
  return std::clamp(RoundUpToBlock(snapshot_room_.wanted_bytes() / 8), options_.min_segment_bytes,
                    options_.max_segment_bytes);
}

std::size_t Segments::CountOrdinary() const {
  const std::uint64_t kept = kept_bytes();
  std::size_t count = spares_.size();
  for (std::uint64_t bytes = 0; count > 0 && bytes < kept;) bytes += spares_[--count]->bytes;
  return count;
}

Segments::Spares::const_iterator Segments::Find(std::uint64_t group_bytes, Room room) const {
  const auto found =
      std::ranges::find_if(spares_, [&](const auto& spare) { return Fits(*spare, group_bytes); });
  const bool allowed =
      room == Room::kKept || std::cmp_less(found - spares_.begin(), CountOrdinary());
  return allowed ? found : spares_.end();
}

std::shared_ptr<Segment> Segments::Take(std::uint64_t group_bytes, Room room) {
  const MutexLock lock(mutex_);
  const auto found = Find(group_bytes, room);
  if (found == spares_.end()) return nullptr;
  if (++taken_count_ > 1) next_bytes_ = std::min(2 * next_bytes_, options_.max_segment_bytes);
  taken_ = *found;
  // Segments are used in order, so any that were too small stay empty.
  spares_.erase(spares_.begin(), found + 1);
  return taken_;
}

absl::Status Segments::Provide(std::uint64_t group_bytes, Room room) {
  ++in_a_hurry_;
  const absl::Cleanup calm = [this] { --in_a_hurry_; };
  const MutexLock making(making_);
  const std::uint64_t fitting = kBlockBytes + group_bytes;
  const std::uint64_t usual = std::max(options_.min_segment_bytes, fitting);
  absl::Status status;
  while (status.ok() && !HasSpare(group_bytes, room)) {
    // A spare that fits becomes ordinary once there is enough kept room behind it.
    status = HasSpare(group_bytes, Room::kKept)
                 ? MakeUpTo(kept_bytes(), options_.min_segment_bytes)
                 : MakeUpTo(std::max(usual, next_bytes()), room == Room::kKept ? fitting : usual);
  }
  return status;
}

absl::StatusOr<bool> Segments::Replenish() {
  const MutexLock making(making_);
  MutexLock lock(mutex_);
  // A log that has yet to fill a segment is a quiet one.
  const bool quiet = taken_count_ < 2;
  if (CountOrdinary() >= (quiet ? 1 : 2)) return false;
  lock.unlock();
  const std::uint64_t bytes = next_bytes();
  if (absl::Status made = MakeUpTo(bytes, options_.min_segment_bytes); !made.ok()) return made;
  return true;
}

absl::Status Segments::MakeUpTo(std::uint64_t bytes, std::uint64_t least) {
  while (true) {
    absl::Status made = Make(std::max(bytes, least));
    if (!absl::IsResourceExhausted(made) || bytes <= least) return made;
    bytes = RoundUpToBlock(bytes / 2);
  }
}

absl::Status Segments::Make(std::uint64_t bytes) {
  if (absl::Status erased = FinishErasing(); !erased.ok()) return erased;
  auto segment = std::make_shared<Segment>();
  segment->number = next_number_;
  segment->id = NewFileId();
  segment->bytes = bytes;
  const std::string name = SegmentName(segment->number);
  MutexLock lock(mutex_);
  // Even if the file cannot be used, Trim must know of it. Another try replaces it.
  sizes_.try_emplace(segment->number, 0);
  lock.unlock();

  making_bytes_ = bytes;
  const absl::Cleanup done = [this] { making_bytes_ = 0; };
  absl::Status status = Fill(*segment);
  if (status.ok()) status = folder_.Rename(kNewSegmentName, name);
  if (status.ok()) status = folder_.Sync();
  if (status.ok()) status = Mark(segment->number);
  // Opened again, so that the file's errors give the name that it now has.
  absl::StatusOr<std::unique_ptr<File>> file = status.ok() ? folder_.Open(name) : status;
  if (!file.ok()) folder_.Remove(kNewSegmentName).IgnoreError();

  lock.lock();
  if (!file.ok()) {
    next_bytes_ = options_.min_segment_bytes;
    return file.status();
  }
  segment->files[0] = *std::move(file);
  spares_.push_back(std::move(segment));
  sizes_[next_number_++] = bytes;
  return absl::OkStatus();
}

absl::Status Segments::Fill(const Segment& segment) {
  const absl::StatusOr<std::unique_ptr<File>> created = folder_.Create(kNewSegmentName);
  if (!created.ok()) return created.status();
  File& file = **created;

  absl::Status status = file.Reserve(segment.bytes);
  if (status.ok() && SpareBytes() + segment.bytes >= kept_bytes() + options_.min_segment_bytes) {
    // The segment's entries may go into two snapshots before a compaction frees the segment.
    status = snapshot_room_.Grow(2 * segment.bytes);
  }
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

absl::Status Segments::MoveMarker(Marker to) {
  if (to == marker_) return absl::OkStatus();
  absl::Status moved = marker_ == Marker{} ? folder_.Create(MarkerName(to)).status()
                                           : folder_.Rename(MarkerName(marker_), MarkerName(to));
  if (moved.ok()) marker_ = to;
  return moved;
}

absl::Status Segments::Mark(std::uint64_t number) {
  const absl::Status moved = MoveMarker({number, marker_.group});
  return moved.ok() ? folder_.Sync() : moved;
}

absl::Status Segments::MarkSynced(std::uint64_t group) {
  const MutexLock making(making_);
  return MoveMarker({marker_.segment, group});
}

absl::Status Segments::CheckInPlace(const std::atomic<std::uint64_t>& first) {
  MutexLock making(making_);
  if (to_erase_) return absl::OkStatus();  // Nothing has been written, and files are about to go.
  if (marker_ != Marker{}) {
    absl::Status found = folder_.SizeOf(MarkerName(marker_)).status();
    if (absl::IsNotFound(found)) return found;
  }
  making.unlock();

  MutexLock lock(mutex_);
  const std::map<std::uint64_t, std::uint64_t> sizes = sizes_;
  Spares open = spares_;
  if (taken_) open.push_back(taken_);
  lock.unlock();
  for (const auto& segment : open) {
    absl::Status found = segment->files[0]->CheckInPlace();
    if (!found.ok() && segment->number >= first) return found;
  }
  for (const auto& [number, bytes] : sizes) {
    const std::string name = SegmentName(number);
    const absl::StatusOr<std::uint64_t> found = folder_.SizeOf(name);
    const bool harmed = found.ok() ? *found < bytes : absl::IsNotFound(found.status());
    if (harmed && bytes > 0 && number >= first) {
      return absl::NotFoundError(
          absl::StrCat(folder_.PathOf(name), " has been removed or cut short"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Segments::RemoveOneBefore(std::uint64_t number) {
  MutexLock lock(mutex_);
  if (sizes_.empty() || sizes_.begin()->first >= number) return false;
  const std::uint64_t oldest = sizes_.begin()->first;
  lock.unlock();
  if (absl::Status removed = folder_.Remove(SegmentName(oldest)); !removed.ok()) return removed;
  lock.lock();
  sizes_.erase(oldest);
  return true;
}

absl::Status Segments::Trim(std::uint64_t number, std::optional<std::uint64_t> blank_from) {
  const MutexLock making(making_);
  return TrimNow(number, blank_from);
}

absl::Status Segments::EraseFrom(std::uint64_t number, std::uint64_t offset) {
  const MutexLock making(making_);
  to_erase_ = {number, offset};
  const absl::Status erased = FinishErasing();
  return absl::IsResourceExhausted(erased) ? absl::OkStatus() : erased;
}

// The zeros are synced before the cut, since a short file without them would read as damaged.
absl::Status Segments::FinishErasing() {
  if (!to_erase_) return absl::OkStatus();
  const auto [number, offset] = *to_erase_;
  const absl::StatusOr<std::unique_ptr<File>> file = folder_.Open(SegmentName(number));
  absl::Status status = file.status();
  // The torn group may have been the first of the next segment, and this one full.
  const absl::StatusOr<std::uint64_t> bytes = folder_.SizeOf(SegmentName(number));
  status.Update(bytes.status());
  if (status.ok() && offset < *bytes) {
    status = (*file)->Write(offset, {kZeroBlock.bytes.data(), kBlockBytes});
  }
  if (status.ok()) status = (*file)->Sync();
  if (status.ok()) status = TrimNow(number, offset);
  if (status.ok()) to_erase_.reset();
  return status;
}

absl::Status Segments::TrimNow(std::uint64_t number, std::optional<std::uint64_t> blank_from) {
  const MutexLock lock(mutex_);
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

bool Segments::HasSpare(std::uint64_t group_bytes, Room room) const {
  const MutexLock lock(mutex_);
  return Find(group_bytes, room) != spares_.end();
}

// A segment takes three times its size, with the snapshot's room. On a small disk, large ones would
// hold all of the space before the log had any history for a compaction to free.
std::uint64_t Segments::next_bytes() const {
  constexpr std::uint64_t kShareOfFreeSpace = 32;
  const std::uint64_t free = folder_.FreeBytes();
  const MutexLock lock(mutex_);
  return std::min(next_bytes_, RoundUpToBlock(free / kShareOfFreeSpace));
}

std::uint64_t Segments::SpareBytes() const {
  const MutexLock lock(mutex_);
  std::uint64_t total = 0;
  for (const auto& spare : spares_) total += spare->bytes;
  return total;
}

std::uint64_t Segments::BytesBefore(std::uint64_t number) const {
  const MutexLock lock(mutex_);
  std::uint64_t total = 0;
  for (auto it = sizes_.begin(); it != sizes_.end() && it->first < number; ++it) {
    total += it->second;
  }
  return total;
}

}  // namespace once::journal
