// A backup on disk. The file is laid out as a snapshot is, with a checksum on each group and the
// number of groups in its header. Its header names segment 0, which no snapshot does.

#ifndef ONCE_DURABLE_BACKUP_FILE_H_
#define ONCE_DURABLE_BACKUP_FILE_H_

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "journal/folder.h"
#include "journal/format.h"

namespace once::internal {

// Writes under a temporary name, so that the path never leads to part of a backup.
class BackupWriter {
 public:
  // The file is private to the user. AlreadyExists if anything is at `path`.
  static absl::StatusOr<std::unique_ptr<BackupWriter>> Create(const std::filesystem::path& path);
  ~BackupWriter();
  BackupWriter(const BackupWriter&) = delete;
  BackupWriter& operator=(const BackupWriter&) = delete;

  absl::Status Add(std::string_view effects);
  // Syncs the file and gives it its name. Returns its size.
  absl::StatusOr<std::uint64_t> Finish();

 private:
  BackupWriter(std::unique_ptr<journal::Folder> folder, std::string name);
  absl::Status WriteGroup();

  const std::unique_ptr<journal::Folder> folder_;
  journal::FileHeader header_{.id = journal::NewFileId()};
  const std::string name_;
  const std::string temporary_name_;
  std::unique_ptr<journal::File> file_;
  journal::GroupBuffer buffer_;
  std::uint64_t offset_ = journal::kBlockBytes;
};

// Gives `visit` each group's effects, with the share of the file that has been read. DataLoss if
// the file is not a whole backup, in which case `visit` may have seen a part of it.
using BackupVisitor = std::function<absl::Status(std::string_view effects, double share_read)>;
absl::Status ReadBackup(const std::filesystem::path& path, const BackupVisitor& visit);

}  // namespace once::internal

#endif  // ONCE_DURABLE_BACKUP_FILE_H_
