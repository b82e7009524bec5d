// Preloaded, this makes every sync take 2 ms longer, as on a cloud disk. Syncs on several threads
// overlap.

#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <thread>

namespace {

int Slowly(int call, int fd) {
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  return static_cast<int>(syscall(call, fd));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int fsync(int fd) { return Slowly(SYS_fsync, fd); }
extern "C" [[gnu::visibility("default")]] int fdatasync(int fd) {
  return Slowly(SYS_fdatasync, fd);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
