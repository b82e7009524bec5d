#include "journal/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/descriptor.h"
#include "journal/board.h"

namespace once::journal {
namespace {

using internal::Descriptor;

absl::Status Error(int number, const char* action, const std::string& path) noexcept {
  // A limit on the size of files (ulimit -f) is one more way for a disk to be full.
  return MakeStatus(absl::ErrnoToStatusCode(number == EFBIG ? ENOSPC : number), [&] {
    return absl::StrCat("cannot ", action, " ", path, ": ",
                        std::generic_category().message(number));
  });
}

// For a system call that returns a negative number and sets errno when it fails.
absl::Status Check(int result, const char* action, const std::string& path) {
  return result < 0 ? Error(errno, action, path) : absl::OkStatus();
}

// A file that this creates is private to the user. On failure, errno says why.
Descriptor OpenAt(int folder, const std::string& name, int flags) {
  return Descriptor([&] { return openat(folder, name.c_str(), flags | O_CLOEXEC, 0600); });
}

// NotFound if `path` no longer names the open file. A failure to look it up for another reason,
// such as a permission that the process has given up, is no error.
absl::Status CheckLeadsTo(const std::string& path, const Descriptor& fd) {
  struct stat held{};
  struct stat named{};
  if (fstat(fd.get(), &held) != 0) return absl::OkStatus();
  const bool gone = stat(path.c_str(), &named) != 0
                        ? errno == ENOENT || errno == ENOTDIR
                        : named.st_dev != held.st_dev || named.st_ino != held.st_ino;
  if (!gone) return absl::OkStatus();
  return MakeStatus(absl::StatusCode::kNotFound,
                    [&] { return path + " has been removed, moved or replaced"; });
}

// Btrfs puts every write in new space, even one over reserved blocks, unless the file was given
// this flag while it was empty. Other file systems decline the flag.
void AskToWriteInPlace(const Descriptor& fd) {
  int flags = 0;
  if (ioctl(fd.get(), FS_IOC_GETFLAGS, &flags) != 0) return;
  flags |= FS_NOCOW_FL;
  ioctl(fd.get(), FS_IOC_SETFLAGS, &flags);
}

class PosixFile final : public File {
 public:
  PosixFile(Descriptor fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {}

  absl::Status Read(std::uint64_t offset, std::span<char> out) override {
    return Transfer(pread, "read", offset, out.data(), out.size());
  }

  absl::Status Write(std::uint64_t offset, std::string_view blocks) override {
    // Direct I/O takes a third less CPU time for each sync. A file system that refuses the flag is
    // as safe, since Sync is what makes a write last. The flag is set at the first write because
    // posix_fallocate, where the C library emulates it, writes single bytes.
    if (!std::exchange(written_, true)) fcntl(fd_.get(), F_SETFL, O_DIRECT);
    const auto write = [&] {
      return Transfer(pwrite, "write", offset, blocks.data(), blocks.size());
    };
    absl::Status status = write();
    // Direct I/O fails with EINVAL where pages or the device's blocks are larger than kBlockBytes.
    if (absl::IsInvalidArgument(status) && fcntl(fd_.get(), F_SETFL, 0) == 0) status = write();
    return status;
  }

  absl::Status Reserve(std::uint64_t bytes) override {
    int number = EINTR;
    while (number == EINTR) number = posix_fallocate(fd_.get(), 0, static_cast<off_t>(bytes));
    return number == 0 ? absl::OkStatus() : Error(number, "reserve space for", path_);
  }

  absl::Status Truncate(std::uint64_t bytes) override {
    return Check(ftruncate(fd_.get(), static_cast<off_t>(bytes)), "truncate", path_);
  }

  absl::Status Sync() override { return Check(fdatasync(fd_.get()), "sync", path_); }

  absl::Status CheckInPlace() const override { return CheckLeadsTo(path_, fd_); }

 private:
  template <typename Call, typename Byte>
  absl::Status Transfer(Call call, const char* action, std::uint64_t offset, Byte* data,
                        std::size_t size) {
    for (std::size_t done = 0; done < size;) {
      const ssize_t moved = call(fd_.get(), data + done, size - done, offset + done);
      if (moved > 0) {
        done += moved;
      } else if (moved == 0 || errno != EINTR) {
        return Error(moved == 0 ? EIO : errno, action, path_);
      }
    }
    return absl::OkStatus();
  }

  Descriptor fd_;
  std::string path_;
  bool written_ = false;
};

class PosixFolder final : public Folder {
 public:
  PosixFolder(Descriptor fd, std::filesystem::path path, Access access, Use use)
      : fd_(std::move(fd)),
        path_(std::move(path)),
        mode_(access == Access::kRead ? O_RDONLY : O_RDWR),
        use_(use) {}

  // Unlocks explicitly, since a child that was just forked may not have closed its copies yet.
  ~PosixFolder() override {
    if (lock_) flock(lock_->get(), LOCK_UN);
    flock(fd_.get(), LOCK_UN);
  }

  std::string PathOf(const std::string& name) const override { return path_ / name; }

  // Locks both the folder and the file `lock`. Someone may remove the file, but its lock is the
  // only one that release 0.1.0 heeds, and the only one that a network file system shares.
  absl::Status Lock() override {
    // A shared folder is in use even between one holder and the next.
    if (board_.Agree(Topic::kUse, static_cast<std::uint64_t>(use_))) return InUse();
    if (absl::Status locked = TakeLock(fd_, path_); !locked.ok()) return locked;
    const std::string name = "lock";
    const std::string path = PathOf(name);
    if (!lock_ || !lock_->valid()) lock_ = OpenAt(fd_.get(), name, mode_ | O_CREAT);
    return lock_->get() < 0 ? Error(errno, "open", path) : TakeLock(*lock_, path);
  }

  absl::StatusOr<std::map<std::string, std::uint64_t>> List() override {
    const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(path_.c_str()), closedir);
    if (!entries) return Error(errno, "list", path_.native());
    std::map<std::string, std::uint64_t> sizes;
    while (true) {
      errno = 0;
      const dirent* const entry = readdir(entries.get());
      if (entry == nullptr) break;
      const absl::StatusOr<std::uint64_t> bytes = SizeOf(entry->d_name);
      if (bytes.ok()) {
        sizes[entry->d_name] = *bytes;
      } else if (!absl::IsNotFound(bytes.status())) {
        return bytes.status();
      }
    }
    if (errno != 0) return Error(errno, "list", path_.native());
    return sizes;
  }

  absl::StatusOr<std::uint64_t> SizeOf(const std::string& name) override {
    struct stat found{};
    const int number = fstatat(fd_.get(), name.c_str(), &found, 0) == 0 ? 0 : errno;
    if (number == 0 && S_ISREG(found.st_mode)) return found.st_size;
    return Error(number == 0 ? ENOENT : number, "find", PathOf(name));
  }

  std::uint64_t FreeBytes() const override {
    struct statvfs disk{};
    const bool known = fstatvfs(fd_.get(), &disk) == 0 && disk.f_blocks > 0;
    return known ? std::uint64_t{disk.f_bavail} * disk.f_frsize : std::uint64_t{1} << 60;
  }

  absl::StatusOr<std::unique_ptr<File>> Open(const std::string& name) override {
    return OpenFile(name, mode_);
  }

  absl::StatusOr<std::unique_ptr<File>> Create(const std::string& name) override {
    return OpenFile(name, O_RDWR | O_CREAT | O_TRUNC);
  }

  absl::Status Rename(const std::string& from, const std::string& to) override {
    const std::string path = PathOf(from);
    return Check(renameat(fd_.get(), from.c_str(), fd_.get(), to.c_str()), "rename", path);
  }

  absl::Status Remove(const std::string& name) override {
    const std::string path = PathOf(name);
    const int result = unlinkat(fd_.get(), name.c_str(), 0);
    return result < 0 && errno == ENOENT ? absl::OkStatus() : Check(result, "remove", path);
  }

  absl::Status Sync() override { return Check(fsync(fd_.get()), "sync", path_.native()); }

  absl::Status CheckInPlace() const override { return CheckLeadsTo(path_.native(), fd_); }

 private:
  absl::Status TakeLock(const Descriptor& fd, const std::string& path) const {
    if (flock(fd.get(), (mode_ == O_RDONLY ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0) {
      return absl::OkStatus();
    }
    return errno == EWOULDBLOCK ? InUse() : Error(errno, "lock", path);
  }

  absl::Status InUse() const {
    return absl::FailedPreconditionError(
        absl::StrCat(path_.string(),
                     " is in use by another process, or by another store in this one; to use a "
                     "folder from several at once, open it with once::Share in all of them"));
  }

  absl::StatusOr<std::unique_ptr<File>> OpenFile(const std::string& name, int flags) {
    std::string path = PathOf(name);
    Descriptor file = OpenAt(fd_.get(), name, flags);
    if (file.get() < 0) return Error(errno, "open", path);
    if ((flags & O_CREAT) != 0) AskToWriteInPlace(file);
    return std::make_unique<PosixFile>(std::move(file), std::move(path));
  }

  Descriptor fd_;
  std::filesystem::path path_;
  int mode_;
  Use use_;
  Board board_{fd_};
  std::optional<Descriptor> lock_;
};

// Syncs the parent of a folder that it makes, or a crash could take the whole store with it.
absl::Status MakeFolder(const std::filesystem::path& path) {
  if (access(path.c_str(), F_OK) == 0 || errno != ENOENT) return absl::OkStatus();
  const std::filesystem::path parent =
      (path.has_filename() ? path : path.parent_path()).parent_path();
  if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    if (errno != ENOENT) return Error(errno, "create", path.native());
    return absl::NotFoundError(absl::StrCat("cannot create ", path.string(), ": ", parent.string(),
                                            " does not exist; mount or create it first"));
  }
  const absl::StatusOr<std::unique_ptr<Folder>> above = OpenFolder(parent, Access::kRead);
  return above.ok() ? (*above)->Sync() : above.status();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Folder>> OpenFolder(const std::filesystem::path& path, Access access,
                                                   Use use) {
  if (path.empty()) return absl::InvalidArgumentError("the store's folder has an empty name");
  std::error_code error;
  std::filesystem::path whole = std::filesystem::absolute(path, error);
  if (error) return Error(error.value(), "find", path);
  if (access == Access::kCreate) {
    if (absl::Status made = MakeFolder(whole); !made.ok()) return made;
  }
  Descriptor fd = OpenAt(AT_FDCWD, whole, O_RDONLY | O_DIRECTORY);
  if (fd.get() < 0) return Error(errno, "open", whole);
  return std::make_unique<PosixFolder>(std::move(fd), std::move(whole), access, use);
}

}  // namespace once::journal
