// Preloaded, this holds every sync while the file $PROBES/disk.sync exists, and says so by writing
// the step "sync" to $PROBES/disk. It is the disk's side of `Probe` in probe.py.

#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

namespace {

int WhenLetGo(int call, int fd) {
  const std::filesystem::path probes = std::getenv("PROBES");  // NOLINT(concurrency-mt-unsafe)
  const auto held = [&] { return std::filesystem::exists(probes / "disk.sync"); };
  if (held()) std::ofstream(probes / "disk", std::ios::app) << "sync\n";
  while (held()) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  return static_cast<int>(syscall(call, fd));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int fsync(int fd) { return WhenLetGo(SYS_fsync, fd); }
extern "C" [[gnu::visibility("default")]] int fdatasync(int fd) {
  return WhenLetGo(SYS_fdatasync, fd);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
