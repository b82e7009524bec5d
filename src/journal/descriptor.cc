#include "journal/descriptor.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mutex>
#include <vector>

namespace once::journal {
namespace {

// The mutex is held across fork, so the child sees exactly the descriptors that are open.
struct Registry {
  std::mutex mutex;
  std::vector<int> fds;
};

Registry& OpenDescriptors() {
  // Never destroyed: a store with static storage may close its files later than any static would.
  static Registry* const registry = [] {
    pthread_atfork([] { OpenDescriptors().mutex.lock(); }, [] { OpenDescriptors().mutex.unlock(); },
                   [] {
                     Registry& inherited = OpenDescriptors();
                     for (const int fd : inherited.fds) close(fd);
                     inherited.fds.clear();
                     inherited.mutex.unlock();
                   });
    return new Registry;
  }();
  return *registry;
}

}  // namespace

Descriptor::Descriptor(int folder, const std::string& name, int flags) {
  Registry& registry = OpenDescriptors();
  const std::lock_guard lock(registry.mutex);
  registry.fds.reserve(registry.fds.size() + 1);  // Nothing may throw once the file is open.
  fd_ = openat(folder, name.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (fd_ >= 0) registry.fds.push_back(fd_);
}

Descriptor::~Descriptor() {
  if (fd_ < 0) return;
  Registry& registry = OpenDescriptors();
  const std::lock_guard lock(registry.mutex);
  std::erase(registry.fds, fd_);
  close(fd_);
}

}  // namespace once::journal
