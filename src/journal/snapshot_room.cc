#include "journal/snapshot_room.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/strings/str_cat.h"
#include "journal/format.h"

namespace once::journal {

absl::Status SnapshotRoom::Hold(absl::FunctionRef<Need()> measure, bool full) {
  const MutexLock lock(mutex_);
  // Someone who clears out temporary files may have removed this one, which loses nothing.
  if (file_ && !file_->CheckInPlace().ok()) {
    file_.reset();
    held_bytes_ = 0;
  }
  const auto [least, usual, most] = measure();
  tight_ = most > usual && held_bytes_ + folder_.FreeBytes() < most + (most - usual);
  const std::uint64_t wanted = wanted_bytes_ = RoundUpToBlock(tight_ ? most : usual);
  unheld_bytes_ = tight_ ? 0 : RoundUpToBlock(most - usual);
  margin_bytes_ = usual - least;
  // A little too much is left alone, or a busy store would resize the file at every call.
  if (held_bytes_ > wanted + least / 20) {
    held_bytes_ = wanted;
    return file_->Truncate(wanted);
  }
  if (!full) {
    if (absl::Status held = HoldAtLeast(wanted); !absl::IsResourceExhausted(held)) return held;
  }
  return HoldAtLeast(RoundUpToBlock(least));
}

absl::Status SnapshotRoom::Grow(std::uint64_t bytes) {
  const MutexLock lock(mutex_);
  const bool crowded = folder_.FreeBytes() < unheld_bytes_ + bytes;
  if (lent_ && (short_when_lent_ || crowded)) {
    return absl::ResourceExhaustedError(
        absl::StrCat("cannot reserve space for ", folder_.PathOf(kNewSnapshotName),
                     ": No space left on device, until a compaction has made some"));
  }
  if (lent_) {
    unheld_bytes_ += bytes;
  } else if (wanted_bytes_ > 0) {
    if (crowded) wanted_bytes_ += std::exchange(unheld_bytes_, 0);
    if (absl::Status held = HoldAtLeast(wanted_bytes_ + bytes); !held.ok()) return held;
    wanted_bytes_ += bytes;
  }
  margin_bytes_ += bytes;
  return absl::OkStatus();
}

void SnapshotRoom::HoldWhatIsLeft() {
  const MutexLock lock(mutex_);
  for (std::uint64_t step = std::bit_floor(wanted_bytes_.load()); step >= kBlockBytes; step /= 2) {
    if (held_bytes_ + step <= wanted_bytes_) HoldAtLeast(held_bytes_ + step).IgnoreError();
  }
}

absl::StatusOr<File*> SnapshotRoom::Lend(bool full) {
  const MutexLock lock(mutex_);
  if (absl::Status created = CreateFile(); !created.ok()) return created;
  lent_ = true;
  short_when_lent_ = full || held_bytes_ < wanted_bytes_;
  return file_.get();
}

void SnapshotRoom::Return() {
  const MutexLock lock(mutex_);
  lent_ = false;
  file_->Truncate(held_bytes_).IgnoreError();
}

absl::Status SnapshotRoom::Install(File& file, std::uint64_t bytes) {
  // These steps are slow, and need no lock while the file is lent.
  held_bytes_ = bytes;
  absl::Status status = file.Truncate(bytes);
  if (status.ok()) status = file.Sync();
  if (status.ok()) status = folder_.Rename(kNewSnapshotName, kSnapshotName);
  if (!status.ok()) return status;
  const MutexLock lock(mutex_);
  lent_ = false;
  file_.reset();
  held_bytes_ = 0;
  // The log may grow before the next Hold, so what the next snapshot needs is worked out now.
  const std::uint64_t needed = RoundUpToBlock(bytes + margin_bytes_);
  unheld_bytes_ = needed - std::min(needed, wanted_bytes_.load());
  return status;
}

absl::Status SnapshotRoom::CreateFile() {
  if (file_) return absl::OkStatus();
  absl::StatusOr<std::unique_ptr<File>> created = folder_.Create(kNewSnapshotName);
  if (!created.ok()) return created.status();
  file_ = *std::move(created);
  return absl::OkStatus();
}

absl::Status SnapshotRoom::HoldAtLeast(std::uint64_t bytes) {
  if (bytes <= held_bytes_) return absl::OkStatus();
  if (absl::Status created = CreateFile(); !created.ok()) return created;
  absl::Status reserved = file_->Reserve(bytes);
  if (reserved.ok()) {
    held_bytes_ = bytes;
  } else {
    file_->Truncate(held_bytes_).IgnoreError();  // A failed call may keep all that it could get.
  }
  return reserved;
}

}  // namespace once::journal
