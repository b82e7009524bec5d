#ifndef ONCE_TESTING_SIMULATED_DISK_H_
#define ONCE_TESTING_SIMULATED_DISK_H_

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "journal/folder.h"

namespace once::journal {

// One folder in memory that knows what has been synced, and so what a crash could leave of it.
// It must outlive the folders that it mounts. Thread-safe. FailingAllocations does not reach its
// changes or its hook, which stand for the kernel.
class SimulatedDisk {
 public:
  enum class Operation {
    kCreate,
    kReserve,
    kWrite,
    kTruncate,
    kSync,
    kRename,
    kRemove,
    kSyncFolder
  };
  // Runs before each change, holding no lock. An error fails the change, except that Cancelled
  // makes it report success and do nothing.
  using Hook = std::function<absl::Status(Operation, const std::string& name)>;
  using Files = std::map<std::string, std::string>;

  SimulatedDisk() = default;
  // Everything in `files` is synced.
  explicit SimulatedDisk(const Files& files);

  std::unique_ptr<Folder> Mount();

  // What a reader sees now.
  Files files() const;
  // What a power cut now might leave. Each unsynced block is kept, dropped, torn or garbled; each
  // unsynced change of a file's size, and each of the folder, is kept or undone.
  Files AfterPowerCut(std::mt19937_64& random) const;
  // What killing the process leaves: the same contents, with no more of them synced.
  std::unique_ptr<SimulatedDisk> AfterKill() const;

  void set_hook(Hook hook);
  // Growing the files past this total fails with ResourceExhausted.
  void set_capacity(std::uint64_t bytes);
  std::uint64_t used_bytes() const;

 private:
  class SimulatedFile;
  class SimulatedFolder;

  struct Inode {
    std::string bytes;
    std::string synced_bytes;
    std::set<std::uint64_t> dirty_blocks;
  };
  using Names = std::map<std::string, std::size_t>;  // To indexes of inodes_.

  // Unlinks `from` and links `to`; either may be empty.
  struct Relink {
    std::string from;
    std::string to;
    std::size_t inode = 0;

    void ApplyTo(Names& names) const;
  };

  struct State {
    std::map<std::size_t, Inode> inodes;
    std::size_t next_inode = 0;
    Names names;
    Names synced_names;
    std::vector<Relink> unsynced_relinks;
  };

  // Runs the hook, and then `change` under the lock.
  absl::Status Do(Operation operation, const std::string& name,
                  absl::FunctionRef<absl::Status()> change);
  absl::Status Grow(Inode& inode, std::uint64_t bytes);
  void Record(const Relink& relink);
  std::string NameOf(std::size_t inode) const;

  mutable std::recursive_mutex mutex_;
  State state_;
  Hook hook_;
  std::uint64_t capacity_ = std::numeric_limits<std::uint64_t>::max();
  bool locked_ = false;
};

}  // namespace once::journal

#endif  // ONCE_TESTING_SIMULATED_DISK_H_
