// What the store needs to know of its process: forks, threads and the memory allowed.

#ifndef ONCE_BASE_PROCESS_H_
#define ONCE_BASE_PROCESS_H_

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
  [[gnu::visibility("hidden")]] static std::uint32_t generation_;
  std::uint32_t born_in_ = generation_;
};

// Starts a named thread with all signals blocked, so that it takes none meant for the application.
// Throws `std::bad_alloc` if the system has no room for another.
std::jthread StartThread(const char* name, std::function<void(std::stop_token)> body);

std::size_t PhysicalMemoryBytes();

// The share of `ulimit -d` and `ulimit -v` that a store can use.
std::size_t AllowedByResourceLimits();

// The least of `AllowedByResourceLimits`, the machine's memory, and the limits of this process's
// cgroup and its ancestors. `root` is where /proc and /sys are.
std::size_t AllowedMemoryBytes(const std::filesystem::path& root = "/");

// The address space to set aside for a table's slots. A recovered store may be larger than its
// `limit_bytes`, so this is as much as the machine has, unless `ulimit -v` makes that scarce.
std::size_t TableAddressBytes(std::size_t limit_bytes);

}  // namespace once::internal

#endif  // ONCE_BASE_PROCESS_H_
