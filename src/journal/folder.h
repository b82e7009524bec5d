// The one seam between the journal and the file system. Tests put a simulated disk behind it.
//
// A crash may keep, drop or garble any block written since its file's last Sync, and may keep or
// undo any creation, rename or removal since the folder's last Sync.
//
// ResourceExhausted means that something ran out, such as space, and that trying later may work.
// A call that is given a name may throw std::bad_alloc. The calls of a File, and Sync, never throw.

#ifndef ONCE_JOURNAL_FOLDER_H_
#define ONCE_JOURNAL_FOLDER_H_

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "base/out_of_memory.h"

namespace once::journal {

using internal::MakeStatus;
using internal::Mutex;
using internal::MutexLock;
using internal::UnlessOutOfMemory;

// The journal assumes that a torn write harms only the blocks that it was writing.
inline constexpr std::size_t kBlockBytes = 4096;

constexpr std::uint64_t RoundUpToBlock(std::uint64_t bytes) {
  return (bytes + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
}

// Used by one thread at a time, except that any thread may call CheckInPlace.
class File {
 public:
  virtual ~File() = default;

  // Fills all of `out`, or fails. Only for a file from Folder::Open.
  virtual absl::Status Read(std::uint64_t offset, std::span<char> out) = 0;
  // The offset, the size and the address of `blocks` are multiples of kBlockBytes.
  virtual absl::Status Write(std::uint64_t offset, std::string_view blocks) = 0;
  // Sets space aside for the first `bytes` of the file, growing it with zeros.
  virtual absl::Status Reserve(std::uint64_t bytes) = 0;
  virtual absl::Status Truncate(std::uint64_t bytes) = 0;
  virtual absl::Status Sync() = 0;
  // NotFound if the path by which the file was opened now leads to another file, or to none.
  virtual absl::Status CheckInPlace() const = 0;
};

// Thread-safe.
class Folder {
 public:
  virtual ~Folder() = default;

  // How to name a file in a message.
  virtual std::string PathOf(const std::string& name) const = 0;
  // Shuts out every other journal, in this process or another, until this object is destroyed.
  // FailedPrecondition if the folder is in use. A second call does no harm.
  virtual absl::Status Lock() = 0;
  // Each file's name and size.
  virtual absl::StatusOr<std::map<std::string, std::uint64_t>> List() = 0;
  // NotFound if there is no such file.
  virtual absl::StatusOr<std::uint64_t> SizeOf(const std::string& name) = 0;
  // The space that the disk has left. One that does not say, such as ramfs, seems to have plenty.
  virtual std::uint64_t FreeBytes() const = 0;
  virtual absl::StatusOr<std::unique_ptr<File>> Open(const std::string& name) = 0;
  // Makes an empty file, or empties the one that is there.
  virtual absl::StatusOr<std::unique_ptr<File>> Create(const std::string& name) = 0;
  // Replaces `to` atomically.
  virtual absl::Status Rename(const std::string& from, const std::string& to) = 0;
  // A file that is already gone is no error.
  virtual absl::Status Remove(const std::string& name) = 0;
  virtual absl::Status Sync() = 0;
  // NotFound if the folder's path now leads to another folder, or to none.
  virtual absl::Status CheckInPlace() const = 0;
};

enum class Access { kRead, kWrite, kCreate };
// Whether the folder is for one store, or for stores that hold it in turn. It cannot be locked for
// one use while the other is posted on its `Board`.
enum class Use { kExclusive, kShared };

// A folder on the real file system. kCreate makes a missing folder, private to the user, but never
// its parent, whose absence may mean that a volume is not mounted. A forked child holds neither the
// folder's files nor its lock.
absl::StatusOr<std::unique_ptr<Folder>> OpenFolder(const std::filesystem::path& path, Access access,
                                                   Use use = Use::kExclusive);

}  // namespace once::journal

#endif  // ONCE_JOURNAL_FOLDER_H_
