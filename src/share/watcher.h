// A thread that mostly waits on a socket, and that can be stopped while it waits.

#ifndef ONCE_SHARE_WATCHER_H_
#define ONCE_SHARE_WATCHER_H_

#include <poll.h>
#include <sys/eventfd.h>

#include <chrono>
#include <functional>
#include <new>
#include <stop_token>
#include <thread>
#include <utility>

#include "base/descriptor.h"
#include "base/out_of_memory.h"
#include "base/process.h"

namespace once::share {

class Watcher {
 public:
  // Repeats `step` until that returns false or this is destroyed. A step that runs out of memory is
  // tried again after a while. Throws `std::bad_alloc` if the system has no room for a thread.
  Watcher(const char* name, std::function<bool(const Watcher&)> step) {
    if (!bell_.valid()) throw std::bad_alloc();
    thread_ = internal::StartThread(name, [this, step = std::move(step)](std::stop_token stop) {
      const std::stop_callback ring(stop, [this] { eventfd_write(bell_.get(), 1); });
      for (bool again = true; again && !stop.stop_requested();) {
        if (!internal::WithinMemory([&] { again = step(*this); })) Rest(kAfterAFailure);
      }
    });
  }

  // These are for a step. Both return early once the destructor has begun.
  void AwaitInput(const internal::Descriptor& socket) const { Poll(socket.get(), -1); }
  void Rest(std::chrono::milliseconds time) const { Poll(-1, static_cast<int>(time.count())); }

  // Trying at once after a lack of memory or of descriptors would fail again, and spin.
  static constexpr std::chrono::milliseconds kAfterAFailure{100};

 private:
  void Poll(int fd, int timeout_ms) const {
    pollfd watched[] = {{bell_.get(), POLLIN, 0}, {fd, POLLIN, 0}};
    poll(watched, 2, timeout_ms);
  }

  const internal::Descriptor bell_{[] { return eventfd(0, EFD_CLOEXEC); }};
  std::jthread thread_;
};

}  // namespace once::share

#endif  // ONCE_SHARE_WATCHER_H_
