#include "store/process.h"

#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <string>

#include "table/region.h"

namespace once::internal {

ForkGuard::ForkGuard() {
  [[maybe_unused]] static const int kRegistered =
      pthread_atfork(nullptr, nullptr, [] { ++generation_; });
}

std::jthread StartThread(const char* name, std::function<void(std::stop_token)> body) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::jthread thread(std::move(body));
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_setname_np(thread.native_handle(), name);
  return thread;
}

std::size_t AllowedMemoryBytes(const std::filesystem::path& root) {
  std::size_t allowed = PhysicalMemoryBytes();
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
