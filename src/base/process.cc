#include "base/process.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <new>
#include <string>
#include <system_error>

#include "absl/cleanup/cleanup.h"

namespace once::internal {
namespace {

// A store uses only a share of each limit. The rest is for memory that is mapped but not resident:
// stacks, `malloc`'s arenas, and address space that the store has set aside.
std::size_t ShareOfLimit(int resource, std::size_t divisor) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit.rlim_cur / divisor;
}
std::size_t ShareOfAddressSpace() { return ShareOfLimit(RLIMIT_AS, 4); }

}  // namespace

std::uint32_t ForkGuard::generation_ = 0;

// Each shared library that links once has a count of its own, and may be handed a store that
// another has opened. So each counts from when it is loaded.
[[maybe_unused]] const ForkGuard kStartsCounting;

ForkGuard::ForkGuard() {
  [[maybe_unused]] static const int kRegistered =
      pthread_atfork(nullptr, nullptr, [] { ++generation_; });
}

std::jthread StartThread(const char* name, std::function<void(std::stop_token)> body) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const absl::Cleanup restore = [&before] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
  try {
    std::jthread thread(std::move(body));
    pthread_setname_np(thread.native_handle(), name);
    return thread;
  } catch (const std::system_error&) {
    throw std::bad_alloc();
  }
}

std::size_t PhysicalMemoryBytes() {
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

std::size_t TableAddressBytes(std::size_t limit_bytes) {
  const std::size_t machine = PhysicalMemoryBytes();
  return std::min(machine,
                  std::max(ShareOfAddressSpace(), std::min(limit_bytes, machine) / 10 * 13));
}

std::size_t AllowedByResourceLimits() {
  return std::min(ShareOfLimit(RLIMIT_DATA, 2), ShareOfAddressSpace());
}

std::size_t AllowedMemoryBytes(const std::filesystem::path& root) {
  std::size_t allowed = std::min(PhysicalMemoryBytes(), AllowedByResourceLimits());
  std::ifstream groups(root / "proc/self/cgroup");
  // Lines are "0::/path" in cgroup v2, and "N:memory:/path" in v1.
  for (std::string line; std::getline(groups, line);) {
    const bool v2 = line.starts_with("0::");
    if (!v2 && line.find(":memory:") == std::string::npos) continue;
    const std::filesystem::path mount = root / (v2 ? "sys/fs/cgroup" : "sys/fs/cgroup/memory");
    std::filesystem::path group = line.substr(line.find('/') + 1);
    for (bool top = false; !top; group = group.parent_path()) {
      top = !group.has_relative_path();
      std::ifstream file(mount / group / (v2 ? "memory.max" : "memory.limit_in_bytes"));
      if (std::size_t limit = 0; file >> limit) allowed = std::min(allowed, limit);
    }
  }
  return allowed;
}

}  // namespace once::internal
