// What the store needs to know of its process: forks, threads and the memory allowed.

#ifndef ONCE_STORE_PROCESS_H_
#define ONCE_STORE_PROCESS_H_

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <stop_token>
#include <thread>

namespace once::internal {

// Tells whether this is still the process that made the object.
class ForkGuard {
 public:
  ForkGuard();
  [[nodiscard]] bool forked() const { return born_in_ != generation_; }

 private:
  // Changes only in a new child, while it has one thread.
  static inline std::uint32_t generation_ = 0;
  std::uint32_t born_in_ = generation_;
};

// Starts a named thread with all signals blocked, so that it takes none meant for the application.
std::jthread StartThread(const char* name, std::function<void(std::stop_token)> body);

// The machine's memory, or the tightest limit of this process's cgroup and those above it.
// `root` is where /proc and /sys are.
std::size_t AllowedMemoryBytes(const std::filesystem::path& root = "/");

}  // namespace once::internal

#endif  // ONCE_STORE_PROCESS_H_
