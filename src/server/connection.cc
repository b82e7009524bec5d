#include "server/connection.h"

#include <sys/epoll.h>

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "resp/reply.h"

namespace once::server {
namespace {

// How much output one turn makes, and sends, before other connections get theirs.
constexpr size_t kTurnBytes = 64 << 10;
constexpr size_t kSendTurnBytes = 2 << 20;
// Output of this size is sent at once, while it is in cache, and its memory serves the next reply.
constexpr size_t kSendAtOnceBytes = 16 << 10;

// Follows the last reply, and so tells a client that its unanswered commands did not run.
constexpr std::string_view kGoodbye = "-CLOSING the server is stopping\r\n";

}  // namespace

Connection::Connection(Workspace& workspace, Stream stream, resp::Peer peer,
                       std::function<void()> wake)
    : workspace_(workspace),
      stream_(std::move(stream)),
      session_(workspace.worker, std::move(peer), std::move(wake)),
      opened_(workspace.now),
      last_read_(workspace.now),
      last_write_(workspace.now) {}

void Connection::Receive(uint32_t events) {
  HeedJournal();
  if ((events & EPOLLOUT) != 0) socket_full_ = false;
  const bool broken = (events & (EPOLLERR | EPOLLHUP)) != 0;
  const bool readable = (events & EPOLLIN) != 0 || stream_.read_needs_write();

  if (state_ == State::kLingering) {
    if (stream_.Discard(workspace_.input).result != Transfer::kOk) Abort();
  } else if (readable && may_read()) {
    std::span<char> buffer = session_.RoomForLongWord();
    if (buffer.empty()) buffer = workspace_.input;
    const Transfer read = stream_.Read(buffer);
    if (read.result == Transfer::kFailed) return Abort();
    if (read.result == Transfer::kEnded) return Drain();
    if (read.bytes == 0) return;
    last_read_ = workspace_.now;
    Run({buffer.data(), read.bytes});
    if (outbox_.bytes() >= kSendAtOnceBytes) Flush();
  } else if (broken) {
    Abort();
  } else if ((events & EPOLLRDHUP) != 0) {
    Drain();
  }
}

void Connection::Advance() {
  HeedJournal();
  if (runnable()) Run({});
  if (state_ > State::kFlushing) return;
  if (session_.waiting() && (state_ != State::kOpen || session_.closing())) EndWait();
  if (session_.closing()) {
    state_ = State::kFlushing;
  } else if (state_ == State::kDraining && !session_.has_work()) {
    state_ = State::kFlushing;
    if (session_.native()) outbox_.Add(std::string(kGoodbye), session_.position());
  }
  Flush();
  // A killed client is still sent the replies to what it has done, since one may hold an element
  // that exists nowhere else. The server waits for their sync, but not for a client that is behind.
  if (session_.killed() && socket_full_) return Abort();
  if (state_ == State::kFlushing && outbox_.bytes() == 0) EndOutput();
}

void Connection::Drain() { state_ = std::max(state_, State::kDraining); }

void Connection::DismissIfIdle() {
  if (!session_.native() || memory_bytes() > 0) return;
  Drain();
  Advance();
}

void Connection::FailHeldReplies(const absl::Status& why) {
  outbox_.Release(workspace_.synced());
  if (!outbox_.has_held()) return;
  outbox_.DropHeld();
  // The first command gets this and the rest a closed connection; both mean "in doubt".
  const std::string reason = absl::StrReplaceAll(why.message(), {{"\r", " "}, {"\n", " "}});
  outbox_.Add(absl::StrCat("-IOERR the command may or may not have happened: ", reason, "\r\n"), 0);
  state_ = std::max(state_, State::kFlushing);
}

void Connection::CheckTimeouts() {
  const ServerLimits& limits = workspace_.limits;
  const auto lasted = [&](std::chrono::seconds since, std::chrono::seconds timeout) {
    return timeout.count() > 0 && workspace_.now - since > timeout;
  };
  // RESET logs a client out again, but the login timeout applies only to its first login.
  has_logged_in_ = has_logged_in_ || logged_in();
  // The kernel's buffer is large, so a slow reader shows there long before it allows a write.
  const bool blocked = socket_full_ || state_ == State::kLingering;
  const int undelivered = blocked ? stream_.undelivered_bytes() : 0;
  if (std::exchange(undelivered_, undelivered) != undelivered) last_write_ = workspace_.now;
  const bool idle =
      !session_.subscribed() && !session_.waiting() && outbox_.bytes() == 0 && paused_until_ == 0;
  if ((!has_logged_in_ && lasted(opened_, limits.login_timeout)) ||
      (blocked && lasted(last_write_, limits.stall_timeout)) ||
      (idle && lasted(std::max(last_read_, last_write_), limits.idle_timeout)) ||
      (state_ == State::kLingering && undelivered == 0)) {
    Abort();
  }
}

bool Connection::timeout_running() const {
  return !has_logged_in_ || socket_full_ || state_ == State::kLingering ||
         workspace_.limits.idle_timeout.count() > 0;
}

uint32_t Connection::wanted_events() const {
  if (state_ == State::kLingering) return EPOLLIN;
  const bool reads = may_read();
  if (reads && stream_.read_needs_write()) return EPOLLOUT;
  // A waiter that is not being read must still be seen to leave.
  const bool may_leave = !reads && state_ == State::kOpen && session_.waiting();
  return (reads ? EPOLLIN : 0U) | (may_leave ? EPOLLRDHUP : 0U) |
         (outbox_.has_ready() ? EPOLLOUT : 0U);
}

std::optional<internal::Position> Connection::awaited() const {
  if (outbox_.has_held()) return outbox_.awaited();
  return paused_until_ != 0 ? std::optional(paused_until_) : std::nullopt;
}

size_t Connection::memory_bytes() const {
  return session_.input_bytes() + session_.transaction_bytes() + outbox_.bytes();
}

// Asks the journal whether writers must pause. The answer is kept so that has_room and awaited
// agree, or a connection could pause and never be woken.
void Connection::HeedJournal() {
  const bool may_write = workspace_.log != nullptr && session_.authenticated();
  paused_until_ = may_write ? workspace_.log->pause_until() : 0;
}

bool Connection::has_room() const {
  if (paused_until_ != 0) return false;
  // The backlog is generous because some clients write a whole pipeline before they read. Messages
  // wait in the session instead, under the limits for subscribers. A client that has not logged in
  // gets little.
  const bool generous = session_.authenticated() && !session_.subscribed();
  if (outbox_.bytes() >= (generous ? workspace_.limits.output_bytes : kTurnBytes)) return false;
  return !(outbox_.has_held() && workspace_.log != nullptr && workspace_.log->congested());
}

bool Connection::may_read() const {
  // Left-over commands run first, so that input cannot pile up behind them. A stream of messages
  // must not keep out an UNSUBSCRIBE, though.
  return state_ == State::kOpen && has_room() &&
         (!session_.has_work() || session_.input_bytes() <= kTurnBytes / 4);
}

void Connection::Run(std::string_view input) {
  std::string& output = workspace_.output;
  // The next connection gets the buffer empty, even if the outbox throws.
  const absl::Cleanup clear = [&] { resp::ClearForReuse(output, 4 * kTurnBytes); };
  resp::Loan loan;
  session_.Feed(input, output, kTurnBytes, &loan);
  if (loan.owner != nullptr) {
    outbox_.Add(output, std::move(loan), session_.position());
  } else {
    // A large reply takes the buffer with it. A small one is copied, to hold no more than it needs.
    // Testing the capacity too spares a false -Warray-bounds from GCC 12.
    const bool large = output.size() > 2 * kTurnBytes && output.capacity() > 2 * kTurnBytes;
    outbox_.Add(large ? std::exchange(output, {}) : output, session_.position());
  }
}

void Connection::EndWait() {
  session_.StopWaiting();
  // A push may have popped for it at the last moment. A session that is closing is never runnable.
  if (session_.closing() && state_ < State::kFlushing) Run({});
}

void Connection::Flush() {
  if (outbox_.has_held()) outbox_.Release(workspace_.synced());
  size_t sent = 0;
  while (outbox_.has_ready() && !socket_full_ && sent < kSendTurnBytes) {
    const std::string_view bytes = outbox_.Ready().substr(0, kSendTurnBytes);
    const Transfer write = stream_.Write(bytes, outbox_.has_second_piece());
    if (write.result != Transfer::kOk) return Abort();
    socket_full_ = write.bytes < bytes.size();
    last_write_ = workspace_.now;
    outbox_.Consume(write.bytes);
    sent += write.bytes;
  }
}

void Connection::EndOutput() {
  // The kernel answers input to a closed socket with a reset, and drops what it had yet to deliver.
  const bool delivered = stream_.undelivered_bytes() == 0 || stream_.delivers_at_once();
  state_ = delivered ? State::kFinished : State::kLingering;
  stream_.EndOutput();
  last_write_ = workspace_.now;
}

}  // namespace once::server
