// Moves one client's bytes between its socket and its session, and decides when it may read, must
// wait, or is finished. No call blocks, and each does a bounded turn of work. After any call has
// thrown std::bad_alloc, abort the connection: some of its replies may be lost.

#ifndef ONCE_SERVER_CONNECTION_H_
#define ONCE_SERVER_CONNECTION_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "engine/log.h"
#include "once/server.h"
#include "resp/session.h"
#include "server/outbox.h"
#include "server/stream.h"

namespace once::server {

// What the connections of one thread share, so that an idle one holds no buffers.
struct Workspace {
  Workspace(resp::Service& service, const ServerLimits& server_limits)
      : limits(server_limits), log(service.engine().log()), worker(service) {}

  internal::Position synced() const { return log != nullptr ? log->synced() : 0; }

  const ServerLimits& limits;
  internal::Log* const log;  // Null for a store in memory.
  resp::Worker worker;
  std::vector<char> input = std::vector<char>(4 * kMinReadBytes);
  std::string output;
  std::chrono::seconds now{0};  // Counts the loop's ticks.
};

class Connection {
 public:
  Connection(Workspace& workspace, Stream stream, resp::Peer peer, std::function<void()> wake);

  // Reads once if `events` from epoll allow it, and runs the commands. Call Advance next.
  void Receive(uint32_t events);
  // Runs commands that were left over, and sends what is safe to send.
  void Advance();

  // Reads no more, and finishes once the commands already read are answered. A blocking pop that
  // would have to wait is not answered, and nor is anything behind it.
  void Drain();
  // Drains it if nothing is under way, and its client will connect again with no call lost.
  void DismissIfIdle();
  // The journal will never sync the replies that are held, so an error takes their place.
  void FailHeldReplies(const absl::Status& why);
  // Finishes it if it has run into one of the timeouts.
  void CheckTimeouts();
  // Whether a later CheckTimeouts could close the connection, though nothing else happens.
  bool timeout_running() const;
  // When a blocking pop runs out of time, or kNoTimeout. Then call TimeOutWait and Advance.
  resp::WaitClock::time_point wait_deadline() const { return session_.wait_deadline(); }
  void TimeOutWait() { session_.TimeOut(); }
  void Abort() { state_ = State::kFinished; }

  // What it needs next. When it is finished, destroy it.
  bool finished() const { return state_ == State::kFinished; }
  uint32_t wanted_events() const;
  bool runnable() const { return state_ <= State::kDraining && session_.has_work() && has_room(); }
  // The position in the journal after whose sync it needs Advance, if any.
  std::optional<internal::Position> awaited() const;

  int fd() const { return stream_.fd(); }
  bool logged_in() const { return session_.authenticated() && !stream_.handshaking(); }
  // What counts towards ServerLimits::all_clients_bytes.
  size_t memory_bytes() const;

 private:
  // A connection only moves down this list.
  enum class State {
    kOpen,
    kDraining,   // Runs the commands that it has, but reads no more.
    kFlushing,   // Only sends what is in the outbox.
    kLingering,  // Discards input until the kernel has delivered the last reply.
    kFinished,
  };

  void HeedJournal();
  bool has_room() const;
  bool may_read() const;
  void Run(std::string_view input);
  void EndWait();
  void Flush();
  void EndOutput();

  Workspace& workspace_;
  Stream stream_;
  resp::Session session_;
  Outbox outbox_;
  State state_ = State::kOpen;
  internal::Position paused_until_ = 0;  // See HeedJournal.
  bool has_logged_in_ = false;
  bool socket_full_ = false;
  int undelivered_ = 0;  // As CheckTimeouts last saw it.
  std::chrono::seconds opened_;
  std::chrono::seconds last_read_;
  std::chrono::seconds last_write_;  // When the output last made progress.
};

}  // namespace once::server

#endif  // ONCE_SERVER_CONNECTION_H_
