// One thread that serves its share of the connections.
//
// It calls epoll itself. Asio's reactor is edge-triggered, so after each request it spends a second
// read, or an epoll_ctl, to learn that the socket is empty. Here a request costs one read and one
// write, and the disk is never waited for: a reply stays in its outbox until the journal, once per
// sync, posts to the mailbox. Loops::WaitForTheDisk makes the one exception.

#ifndef ONCE_SERVER_EVENT_LOOP_H_
#define ONCE_SERVER_EVENT_LOOP_H_

#include <openssl/types.h>
#include <sys/eventfd.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "base/descriptor.h"
#include "base/mutex.h"
#include "base/worker.h"
#include "once/server.h"
#include "resp/service.h"
#include "server/connection.h"
#include "server/stream.h"

namespace once::server {

struct Mail {
  std::vector<Arrival> arrivals;
  std::vector<int> woken;  // The sockets of sessions that have messages or an element.
  bool wake_all = false;   // There was no memory to add to `woken`.
  std::optional<absl::Status> sync_result;
  bool tick = false;
  bool shed_memory = false;
  bool dismiss_idle = false;
  bool stop = false;
};

// How other threads reach an event loop. However much they post, the loop is woken only once until
// it takes the mail.
class Mailbox {
 public:
  // For epoll, edge-triggered: every write is a new edge, so it is never read.
  const Descriptor& bell() const { return bell_; }

  // `edit` adds to the Mail that it is given.
  template <typename Edit>
  void Post(Edit edit) {
    internal::MutexLock lock(mutex_);
    edit(mail_);
    const bool already_rung = std::exchange(rung_, true);
    lock.unlock();
    if (!already_rung) eventfd_write(bell_.get(), 1);
  }

  Mail Take() {
    const internal::MutexLock lock(mutex_);
    rung_ = false;
    return std::exchange(mail_, {});
  }

 private:
  const Descriptor bell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  internal::Mutex mutex_;
  Mail mail_ ABSL_GUARDED_BY(mutex_);
  bool rung_ ABSL_GUARDED_BY(mutex_) = false;
};

// What the loops of one server have in common. Only the counts change while they run.
struct Shared {
  Shared(const ServerOptions& server_options, resp::Service& resp_service, SSL_CTX* tls_context)
      : options(server_options), service(resp_service), tls(tls_context) {}

  const ServerOptions& options;
  resp::Service& service;
  SSL_CTX* tls;
  bool waits_for_disk = false;  // See Loops::WaitForTheDisk.
  // Shared with the journal's callbacks, which may outlive a loop.
  std::vector<std::shared_ptr<Mailbox>> mailboxes;

  std::atomic<size_t> clients = 0;  // Raised as an arrival is posted; lowered by its loop.
  std::atomic<size_t> client_bytes = 0;
  std::atomic<uint64_t> evicted_clients = 0;

  // The ticks stop while no client is active and no timeout is running.
  internal::Idleness idleness;
  std::function<void()> resume_ticks;
};

class EventLoop {
 public:
  EventLoop(Shared& shared, std::shared_ptr<Mailbox> mailbox);

  // Starts the thread. It ends after Mail::stop, and the destructor waits for that.
  absl::Status Start();

 private:
  // A connection, and what the loop has last noted about it.
  struct Client : Connection {
    using Connection::Connection;

    uint32_t events = 0;
    size_t counted_bytes = 0;
    resp::WaitClock::time_point timer = resp::kNoTimeout;
    bool in_runnable = false;
    bool in_waiting = false;
  };

  void Run();
  void Turn();
  // How long epoll may wait, in milliseconds. -1 is for ever.
  int Patience() const;
  void TimeOutWaits();
  void Read(Mail mail);
  void Adopt(Arrival arrival);
  // Empties the list and advances its clients. Settle puts back those that still belong on it.
  void AdvanceAll(std::vector<int>& list, bool Client::* listed);
  void SyncIfQuick();
  void AdvanceSynced();
  void ShedMemory();
  void KeepTicking();

  // Brings epoll, the lists and the counts up to date with the client, or destroys it.
  void Settle(Client& client);
  void SetTimer(Client& client, resp::WaitClock::time_point deadline);
  void Count(Client& client, size_t bytes);
  // Calls `action` on the connection with this socket, if there still is one, and settles it. If
  // memory runs out meanwhile, the connection is closed.
  template <typename Action>
  void Visit(int fd, Action action);
  template <typename Action>
  void VisitAll(Action action);
  void Close(Client& client);

  Shared& shared_;
  const std::shared_ptr<Mailbox> mailbox_;
  const Descriptor epoll_;
  Workspace workspace_;

  // By socket. The lists hold sockets too: at worst, a reused number gets a needless look.
  std::vector<std::unique_ptr<Client>> clients_;
  std::vector<int> runnable_;
  std::vector<int> waiting_;  // For the journal.
  std::vector<int> batch_;
  std::set<std::pair<resp::WaitClock::time_point, int>> timers_;  // Of blocking pops.
  size_t client_count_ = 0;
  size_t client_bytes_ = 0;

  internal::Position first_awaited_;  // The lowest position that anyone in waiting_ needs.
  bool sync_requested_ = false;
  int sync_backoff_ = 0;  // See SyncIfQuick.
  int turns_without_sync_ = 0;
  std::optional<std::chrono::steady_clock::time_point> stop_deadline_;
  std::jthread thread_;
};

}  // namespace once::server

#endif  // ONCE_SERVER_EVENT_LOOP_H_
