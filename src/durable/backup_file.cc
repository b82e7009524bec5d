#include "durable/backup_file.h"

#include <optional>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"

namespace once::internal {
namespace {

namespace fs = std::filesystem;
using journal::GroupBuffer;
using journal::kBlockBytes;

// On a disk that it shares with the store, a sync of the log may queue behind one group.
constexpr std::size_t kGroupBytes = 16 * kBlockBytes;

absl::StatusOr<std::unique_ptr<journal::Folder>> OpenParent(const fs::path& path,
                                                            journal::Access access) {
  return journal::OpenFolder(path.has_parent_path() ? path.parent_path() : ".", access);
}

absl::Status ExistsError(const std::string& path) {
  return absl::AlreadyExistsError(path + " exists already; a backup never replaces a file");
}

absl::Status ReadGroups(journal::File& file, std::uint64_t size, const BackupVisitor& visit) {
  std::uint64_t offset = 0;
  std::string blocks;
  const auto fault = [&](const char* what) {
    return absl::DataLossError(absl::StrCat("at offset ", offset, ", ", what));
  };
  const auto read = [&](std::uint64_t bytes) {
    if (bytes > size - offset) return fault("the file is cut short");
    blocks.resize(bytes);
    return file.Read(offset, blocks);
  };
  if (absl::Status status = read(kBlockBytes); !status.ok()) return status;
  const absl::StatusOr<journal::FileHeader> header = journal::ParseFileHeader(blocks);
  if (!header.ok()) return header.status();
  if (header->segment != 0) return absl::DataLossError("it is one of a store's own files");
  offset = kBlockBytes;

  for (std::uint64_t number = 1; number <= header->groups; ++number) {
    absl::Status status = read(kBlockBytes);
    if (!status.ok()) return status;
    const auto group = journal::ParseGroupHeader(blocks, header->id);
    if (!group || group->number != number) return fault("a group's header is damaged");
    if (group->record_bytes > size) return fault("the file is cut short");
    if (status = read(GroupBuffer::DiskBytes(group->record_bytes)); !status.ok()) return status;
    const auto effects = journal::ParseGroup(blocks, *group, header->id);
    if (!effects) return fault("a group has a wrong checksum");
    offset += blocks.size();
    status = visit(*effects, static_cast<double>(offset) / static_cast<double>(size));
    if (!status.ok()) return status;
  }
  return offset == size ? absl::OkStatus() : fault("there are bytes after the end");
}

}  // namespace

absl::StatusOr<std::unique_ptr<BackupWriter>> BackupWriter::Create(const fs::path& path) {
  std::error_code error;
  if (fs::exists(fs::symlink_status(path, error))) return ExistsError(path);
  if (!path.has_filename()) return absl::InvalidArgumentError("the backup needs a file name");
  auto folder = OpenParent(path, journal::Access::kWrite);
  if (!folder.ok()) return folder.status();
  std::unique_ptr<BackupWriter> writer(new BackupWriter(*std::move(folder), path.filename()));
  auto file = writer->folder_->Create(writer->temporary_name_);
  if (!file.ok()) return file.status();
  writer->file_ = *std::move(file);
  return writer;
}

// Nobody can guess the temporary name, and so nobody can have put a file or a link there.
BackupWriter::BackupWriter(std::unique_ptr<journal::Folder> folder, std::string name)
    : folder_(std::move(folder)),
      name_(std::move(name)),
      temporary_name_(absl::StrCat("once-backup-", absl::Hex(journal::NewFileId()), ".tmp")) {}

BackupWriter::~BackupWriter() {
  WithinMemory([this] { folder_->Remove(temporary_name_).IgnoreError(); });
}

absl::Status BackupWriter::Add(std::string_view effects) {
  if (effects.empty()) return absl::OkStatus();
  buffer_.Add(effects);
  return buffer_.record_bytes() < kGroupBytes ? absl::OkStatus() : WriteGroup();
}

absl::Status BackupWriter::WriteGroup() {
  if (buffer_.record_bytes() == 0) return absl::OkStatus();
  const std::string_view blocks = buffer_.Seal(header_.id, ++header_.groups);
  buffer_.Clear();
  return file_->Write(std::exchange(offset_, offset_ + blocks.size()), blocks);
}

absl::StatusOr<std::uint64_t> BackupWriter::Finish() {
  absl::Status status = WriteGroup();
  if (status.ok()) status = journal::WriteFileHeader(header_, *file_);
  if (status.ok()) status = file_->Sync();
  if (!status.ok()) return status;
  // `Folder::Rename` replaces, so look again for a file that came while the backup ran.
  if (folder_->SizeOf(name_).ok()) return ExistsError(folder_->PathOf(name_));
  status = folder_->Rename(temporary_name_, name_);
  if (status.ok()) status = folder_->Sync();
  if (!status.ok()) return status;
  return offset_;
}

absl::Status ReadBackup(const fs::path& path, const BackupVisitor& visit) {
  const auto folder = OpenParent(path, journal::Access::kRead);
  if (!folder.ok()) return folder.status();
  const absl::StatusOr<std::uint64_t> size = (*folder)->SizeOf(path.filename());
  if (!size.ok()) return size.status();
  const auto file = (*folder)->Open(path.filename());
  if (!file.ok()) return file.status();
  absl::Status status = ReadGroups(**file, *size, visit);
  if (!absl::IsDataLoss(status) && !absl::IsFailedPrecondition(status)) return status;
  return {status.code(),
          absl::StrCat(path.string(), " is not a usable backup: ", status.message())};
}

}  // namespace once::internal
