// How other threads reach an event loop.

#ifndef ONCE_SERVER_MAILBOX_H_
#define ONCE_SERVER_MAILBOX_H_

#include <sys/eventfd.h>

#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "server/descriptor.h"
#include "server/listeners.h"

namespace once::server {

struct Mail {
  std::vector<Arrival> arrivals;
  std::vector<int> woken;  // The sockets of sessions that have messages.
  bool wake_all = false;   // There was no memory to add to `woken`.
  std::optional<absl::Status> sync_result;
  bool tick = false;
  bool shed_memory = false;
  bool stop = false;
};

// Thread-safe. However much is posted, the loop is woken once until it takes the mail.
class Mailbox {
 public:
  // For epoll, edge-triggered: every write is a new edge, so it is never read.
  const Descriptor& bell() const { return bell_; }

  // `edit` adds to the Mail that it is given.
  template <typename Edit>
  void Post(Edit edit) {
    std::unique_lock lock(mutex_);
    edit(mail_);
    const bool already_rung = std::exchange(rung_, true);
    lock.unlock();
    if (!already_rung) eventfd_write(bell_.get(), 1);
  }

  Mail Take() {
    const std::lock_guard lock(mutex_);
    rung_ = false;
    return std::exchange(mail_, {});
  }

 private:
  const Descriptor bell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::mutex mutex_;
  Mail mail_;
  bool rung_ = false;
};

}  // namespace once::server

#endif  // ONCE_SERVER_MAILBOX_H_
