// Preloaded into once-server, this keeps each write in the process until its file is synced.
//
// The kernel's page cache outlives SIGKILL, so a kill alone cannot tell whether a sync was made.
// With this, a kill loses what a power cut might. With $SKIP_SYNCS set, syncs of the log do
// nothing.

#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "journal/format.h"

namespace {

using once::journal::Block;

struct Write {
  off_t offset;
  std::vector<Block> blocks;
};

std::mutex mutex;
std::map<int, std::vector<Write>> held;

bool Skipped(int fd) {
  return std::getenv("SKIP_SYNCS") != nullptr &&
         std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd)).extension() == ".log";
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t pwrite(int fd, const void* bytes, size_t size, off_t offset) {
  Write write{offset, std::vector<Block>(size / sizeof(Block))};
  std::memcpy(write.blocks.data(), bytes, size);
  const std::lock_guard lock(mutex);
  held[fd].push_back(std::move(write));
  return static_cast<ssize_t>(size);
}

extern "C" int fdatasync(int fd) {
  if (Skipped(fd)) return 0;
  // A slow disk leaves more time for an answer that does not wait.
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  std::unique_lock lock(mutex);
  const std::vector<Write> writes = std::exchange(held[fd], {});
  lock.unlock();
  for (const auto& [offset, blocks] : writes) {
    const auto size = static_cast<ssize_t>(blocks.size() * sizeof(Block));
    if (syscall(SYS_pwrite64, fd, blocks.data(), size, offset) != size) return -1;
  }
  return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
