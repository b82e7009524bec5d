#include "journal/format.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <random>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace once::journal {
namespace {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

constexpr std::string_view kMagic = "once-log";

// Both kinds of header are 64-bit words.
enum FileWord : std::size_t {
  kMagicWord,
  kVersion,
  kFileChecksum,
  kId,
  kSegment,
  kFirstGroup,
  kGroups,
  kMadeBytes
};
enum GroupWord : std::size_t { kHeaderChecksum, kNumber, kRecordBytes, kBodyChecksum };

// The top byte of kRecordBytes counts the unsynced groups before this one. Version 1 synced each
// group before it wrote the next, and has a zero there.
constexpr int kSizeBits = 56;

constexpr std::size_t kWordBytes = sizeof(std::uint64_t);

std::uint64_t Load(std::string_view bytes, std::size_t word) {
  std::uint64_t value = 0;
  std::memcpy(&value, bytes.data() + word * kWordBytes, kWordBytes);
  return value;
}

void Store(char* bytes, std::size_t word, std::uint64_t value) {
  std::memcpy(bytes + word * kWordBytes, &value, kWordBytes);
}

std::uint64_t Checksum(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::uint64_t FileChecksum(std::string_view block, std::uint64_t version) {
  return Checksum(block.substr(kId * kWordBytes), version);
}

std::uint64_t HeaderChecksum(std::string_view group, std::uint64_t file_id) {
  return Checksum(group.substr(kWordBytes, GroupBuffer::kHeaderBytes - kWordBytes), file_id);
}

std::uint64_t BodyChecksum(std::string_view group, std::uint64_t file_id) {
  return Checksum(group.substr(GroupBuffer::kHeaderBytes), file_id);
}

}  // namespace

std::string SegmentName(std::uint64_t number) {
  return absl::StrCat(absl::Dec(number, absl::kZeroPad10), ".log");
}

std::optional<std::uint64_t> SegmentNumber(const std::string& name) {
  std::uint64_t number = 0;
  const bool numeric = absl::SimpleAtoi(name.substr(0, name.find('.')), &number);
  return numeric && name == SegmentName(number) ? std::optional(number) : std::nullopt;
}

std::string MarkerName(Marker marker) {
  std::string name = absl::StrCat("newest-", absl::Dec(marker.segment, absl::kZeroPad10));
  if (marker.group > 0) absl::StrAppend(&name, "-", marker.group);
  return name;
}

std::optional<Marker> ParseMarkerName(const std::string& name) {
  const std::vector<std::string> words = absl::StrSplit(name, '-');
  Marker marker;
  const bool numeric = words.size() > 1 && absl::SimpleAtoi(words[1], &marker.segment) &&
                       (words.size() == 2 || absl::SimpleAtoi(words[2], &marker.group));
  return numeric && name == MarkerName(marker) ? std::optional(marker) : std::nullopt;
}

std::uint64_t NewFileId() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

absl::Status WriteFileHeader(const FileHeader& header, File& file) {
  Block block{};
  char* const bytes = block.bytes.data();
  const std::string_view view(bytes, kBlockBytes);
  std::ranges::copy(kMagic, bytes);
  Store(bytes, kVersion, kFormatVersion);
  Store(bytes, kId, header.id);
  Store(bytes, kSegment, header.segment);
  Store(bytes, kFirstGroup, header.first_group);
  Store(bytes, kGroups, header.groups);
  Store(bytes, kMadeBytes, header.made_bytes);
  Store(bytes, kFileChecksum, FileChecksum(view, kFormatVersion));
  return file.Write(0, view);
}

absl::StatusOr<FileHeader> ParseFileHeader(std::string_view block) {
  if (block.size() != kBlockBytes || !block.starts_with(kMagic)) {
    return absl::DataLossError("the file's header is missing");
  }
  // The checksum is seeded with the version, which tells a newer file from a damaged number.
  std::uint64_t sealed_as = kFormatVersion;
  while (sealed_as > 0 && Load(block, kFileChecksum) != FileChecksum(block, sealed_as)) --sealed_as;
  const bool ours = sealed_as > 0;
  const std::uint64_t version = Load(block, kVersion);
  if (!ours && version > kFormatVersion) {
    return absl::FailedPreconditionError(absl::StrCat("has format version ", version,
                                                      ", and this release reads up to version ",
                                                      kFormatVersion, "; use a newer release"));
  }
  if (!ours || version != sealed_as) {
    return absl::DataLossError("the file's header has a wrong checksum");
  }
  return FileHeader{.id = Load(block, kId),
                    .segment = Load(block, kSegment),
                    .first_group = Load(block, kFirstGroup),
                    .groups = Load(block, kGroups),
                    .made_bytes = Load(block, kMadeBytes)};
}

void GroupBuffer::Add(std::string_view record) {
  if (const std::size_t needed = DiskBytes(record_bytes_ + record.size());
      needed > capacity_bytes_) {
    const std::size_t capacity = std::max(needed, 2 * capacity_bytes_);
    auto larger = std::make_unique_for_overwrite<Block[]>(capacity / kBlockBytes);
    if (record_bytes_ > 0) std::memcpy(larger.get(), data(), kHeaderBytes + record_bytes_);
    blocks_ = std::move(larger);
    capacity_bytes_ = capacity;
  }
  record_bytes_ += record.copy(data() + kHeaderBytes + record_bytes_, record.size());
}

std::string_view GroupBuffer::Seal(std::uint64_t file_id, std::uint64_t number,
                                   std::uint64_t unsynced_before) {
  const std::string_view group(data(), DiskBytes(record_bytes_));
  std::fill(data() + kHeaderBytes + record_bytes_, data() + group.size(), '\0');
  Store(data(), kNumber, number);
  Store(data(), kRecordBytes, record_bytes_ | unsynced_before << kSizeBits);
  Store(data(), kBodyChecksum, BodyChecksum(group, file_id));
  Store(data(), kHeaderChecksum, HeaderChecksum(group, file_id));
  return group;
}

std::optional<GroupHeader> ParseGroupHeader(std::string_view block, std::uint64_t file_id) {
  if (block.size() < GroupBuffer::kHeaderBytes ||
      Load(block, kHeaderChecksum) != HeaderChecksum(block, file_id)) {
    return std::nullopt;
  }
  const std::uint64_t number = Load(block, kNumber);
  const std::uint64_t size = Load(block, kRecordBytes);
  return GroupHeader{.number = number,
                     .record_bytes = size % (std::uint64_t{1} << kSizeBits),
                     .body_checksum = Load(block, kBodyChecksum),
                     .synced = number - std::min(number, 1 + (size >> kSizeBits))};
}

std::optional<std::string_view> ParseGroup(std::string_view blocks, const GroupHeader& header,
                                           std::uint64_t file_id) {
  if (blocks.size() != GroupBuffer::DiskBytes(header.record_bytes) ||
      header.body_checksum != BodyChecksum(blocks, file_id)) {
    return std::nullopt;
  }
  return blocks.substr(GroupBuffer::kHeaderBytes, header.record_bytes);
}

}  // namespace once::journal
