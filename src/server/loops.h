// The event loops that serve one store, on connections that their owner accepts.

#ifndef ONCE_SERVER_LOOPS_H_
#define ONCE_SERVER_LOOPS_H_

#include <openssl/types.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "once/server.h"
#include "once/store.h"
#include "resp/service.h"
#include "resp/settings.h"
#include "server/event_loop.h"

namespace once::server {

// Gives `io_threads` and the two shared limits of memory their defaults, where they are zero.
void FitToMachine(ServerOptions& options);

// One thread at a time may call Admit.
class Loops {
 public:
  // `store`, `options` and `tls`, which may be null, must outlive this. The options have been
  // fitted to the machine.
  Loops(Store& store, const ServerOptions& options, resp::Settings settings, SSL_CTX* tls);
  ~Loops() { Stop(); }
  Loops(const Loops&) = delete;
  Loops& operator=(const Loops&) = delete;

  // Lets an idle loop sync the journal itself while syncs are quick, so a disk that stalls may hold
  // up even a PING. It also keeps the time that replies wait for the journal from counting against
  // `shutdown_timeout`. Call it before Start.
  void WaitForTheDisk() { shared_.waits_for_disk = true; }
  // A loop calls `resume_ticks` when ticks are needed again, after Tick has returned false.
  absl::Status Start(std::function<void()> resume_ticks = [] {});
  // Sends the replies to the commands already read, closes every connection, and ends the threads.
  void Stop();

  // Serves the connection, or turns it away if there are too many.
  void Admit(Arrival arrival);
  // Makes room by closing the idle connections of once:// clients, which open others at need.
  void DismissIdle();
  // Call this once a second. It drives the timeouts, and returns false while none is running and
  // no client is active.
  bool Tick();

  resp::Service& service() { return service_; }
  const Shared& shared() const { return shared_; }

 private:
  resp::Service service_;
  Shared shared_;
  std::vector<std::unique_ptr<EventLoop>> loops_;
  size_t arrivals_ = 0;
};

}  // namespace once::server

#endif  // ONCE_SERVER_LOOPS_H_
