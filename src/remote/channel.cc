#include "remote/channel.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "api/protocol.h"
#include "remote/refusal.h"

namespace once::remote {
namespace {

constexpr std::chrono::milliseconds kLongestPause(20);

bool IsUnknownCommand(const Reply& reply) {
  return reply.error().starts_with("ERR unknown command");
}

// After ONCE.HELLO, an error of the store starts with the name of its status code.
absl::Status ErrorOf(const Reply& reply) {
  absl::Status status = reply.Unexpected();
  if (IsUnknownCommand(reply)) return absl::FailedPreconditionError(status.message());
  using enum absl::StatusCode;
  for (int n = static_cast<int>(kCancelled); n <= static_cast<int>(kUnauthenticated); ++n) {
    const auto code = static_cast<absl::StatusCode>(n);
    if (reply.error_code() == absl::StatusCodeToString(code)) return {code, status.message()};
  }
  return status;
}

absl::Status CheckGreeting(const Reply& hello, const RemoteOptions& options) {
  if (IsUnknownCommand(hello)) {
    return absl::FailedPreconditionError(
        "once:// needs once-server 0.2.0 or later; for Valkey, Redis or an older once-server, use "
        "redis://");
  }
  if (hello.error_code() == "NOPROTO") {
    return absl::FailedPreconditionError(hello.Unexpected().message());
  }
  if (!hello.Field("version").text()) return hello.Unexpected();
  const auto& lifetime = options.unknown_request_lifetime;
  if (lifetime && hello.Field("unknown_request_lifetime").integer() != lifetime->count()) {
    return absl::FailedPreconditionError(
        "unknown_request_lifetime differs from the server's, which decides it; leave it out");
  }
  return absl::OkStatus();
}

}  // namespace

// One call of `Run`: the commands that still lack their replies, and the time left for them.
class Channel::Errand {
 public:
  Errand(Channel& channel, std::span<Command> commands, Undo undo)
      : channel_(channel), undo_(undo) {
    for (Command& command : commands) pending_.push_back(&command);
  }

  // Returns why some commands were never answered, if any were not.
  absl::Status Finish();

 private:
  absl::Status TryOnce();
  absl::StatusOr<Pool::Loan> Borrow();
  absl::StatusOr<std::unique_ptr<Connection>> Connect();
  absl::Status Exchange(Connection& connection);
  // Gives up on the pending commands that may have run and are not safe to repeat.
  absl::Status Doubt(const absl::Status& failure);

  Channel& channel_;
  const Undo undo_;
  absl::InlinedVector<Command*, 1> pending_;
  const std::chrono::milliseconds timeout_ = channel_.options().timeout;
  Clock::time_point deadline_ = Clock::now() + timeout_;
  bool hopeless_ = false;
  bool lost_a_connection_ = false;
};

absl::Status Channel::Errand::Finish() {
  for (std::chrono::milliseconds pause(0);;) {
    absl::Status failure = TryOnce();
    if (pending_.empty()) return failure;
    if (hopeless_ || !absl::IsUnavailable(failure) || Clock::now() >= deadline_) {
      failure = channel_.Blame(failure);
      for (Command* command : pending_) {
        command->reply = command->in_doubt ? InDoubt(failure) : failure;
      }
      return failure;
    }
    std::this_thread::sleep_for(pause);
    pause = std::min(2 * pause + std::chrono::milliseconds(1), kLongestPause);
  }
}

absl::Status Channel::Errand::TryOnce() {
  absl::StatusOr<Pool::Loan> loan = Borrow();
  if (!loan.ok()) return loan.status();
  Connection& connection = **loan;
  absl::Status status = Exchange(connection);
  if (status.ok()) {
    channel_.pool_.Return(*std::move(loan));
  } else if (connection.timed_out()) {
    hopeless_ = true;
  } else {
    channel_.pool_.CloseIdle();
    // The wait for a server that is away starts now, however long it took to go.
    if (!std::exchange(lost_a_connection_, true)) deadline_ = Clock::now() + timeout_;
  }
  return status;
}

absl::StatusOr<Pool::Loan> Channel::Errand::Borrow() {
  // A write to a Unix socket whose peer has gone fails, so one command needs no look beforehand.
  const bool tcp = !channel_.dial_ && channel_.settings_.url.address.path.empty();
  const auto usable = [&](const Connection& idle) {
    return (!tcp && pending_.size() == 1) || idle.Usable();
  };
  bool had_turn = false;
  absl::StatusOr<Pool::Loan> loan = channel_.pool_.Borrow(usable, [&] {
    had_turn = true;
    return Connect();
  });
  if (!loan.ok() && !had_turn) {
    // The connections that this call waited for may all have been dialling.
    const Clock::time_point dialled =
        channel_.dialling_ > 0 ? Clock::now() : channel_.dialled_.load();
    deadline_ = std::max(deadline_, dialled + timeout_);
  }
  return loan;
}

absl::StatusOr<std::unique_ptr<Connection>> Channel::Errand::Connect() {
  const Settings& settings = channel_.settings_;
  if (!channel_.dial_) {
    return channel_.Greet(Stream::Open(settings.url.address, timeout_, settings.tls.get()));
  }
  const Clock::time_point began = Clock::now();
  const absl::StatusOr<int> socket = [&] {
    ++channel_.dialling_;
    const absl::Cleanup done = [&] { --channel_.dialling_; };
    absl::StatusOr<int> dialled = channel_.dial_();
    if (dialled.ok()) channel_.dialled_ = Clock::now();
    return dialled;
  }();
  deadline_ += Clock::now() - began;
  hopeless_ = !socket.ok();
  if (hopeless_) return socket.status();
  return channel_.Greet(Stream::Adopt(*socket, timeout_));
}

absl::Status Channel::Errand::Exchange(Connection& connection) {
  for (const Command* command : pending_) command->QueueOn(connection);
  absl::Status sent = connection.Flush();
  if (!sent.ok() && pending_.size() == 1) return sent;
  if (connection.timed_out()) return Doubt(sent);

  // The front of a pipeline may have been answered, even if the rest could not be sent.
  std::size_t answered = 0;
  absl::Status failure;
  bool closing = false;
  while (answered < pending_.size() && failure.ok()) {
    absl::StatusOr<Reply> reply = connection.Receive();
    closing = reply.ok() && reply->error_code() == internal::kClosingCode;
    if (!reply.ok()) {
      failure = reply.status();
    } else if (closing || reply->error_code() == "IOERR") {
      failure = reply->Unexpected();
    } else if (reply->error().empty()) {
      pending_[answered++]->reply = std::move(reply);
    } else {
      pending_[answered++]->reply = channel_.Blame(ErrorOf(*reply));
    }
  }
  pending_.erase(pending_.begin(), pending_.begin() + answered);
  if (failure.ok() || closing) return failure;
  if (undo_ && connection.timed_out()) {
    (*undo_)().QueueOn(connection);
    connection.Flush().IgnoreError();
  }
  return Doubt(failure);
}

absl::Status Channel::Errand::Doubt(const absl::Status& failure) {
  const absl::Status doubt = InDoubt(channel_.Blame(failure));
  const auto lost = std::ranges::remove_if(pending_, [&](Command* command) {
    command->in_doubt = command->access() != Access::kRead;
    if (command->access() != Access::kWrite) return false;
    command->reply = doubt;
    return true;
  });
  pending_.erase(lost.begin(), lost.end());
  return failure;
}

absl::Status Channel::Open() {
  const auto connect = [this] {
    return Greet(Stream::Open(settings_.url.address, options().timeout, settings_.tls.get()));
  };
  absl::StatusOr<Pool::Loan> loan = pool_.Borrow(&Connection::Usable, connect);
  if (!loan.ok()) return Blame(loan.status());
  pool_.Return(*std::move(loan));
  return absl::OkStatus();
}

void Channel::Run(std::span<Command> commands, Undo undo) {
  if (const absl::Status refusal = Refusal::Check(process_); !refusal.ok()) {
    for (Command& command : commands) command.reply = refusal;
    return;
  }
  const bool failed = !Errand(*this, commands, undo).Finish().ok();
  if (failing_ != failed) failing_ = failed;
}

absl::StatusOr<std::unique_ptr<Connection>> Channel::Greet(absl::StatusOr<Stream> stream) const {
  auto connection = Connection::Over(std::move(stream), settings_.url);
  if (!connection.ok()) return connection;
  const absl::StatusOr<Reply> hello =
      (*connection)->Call({"ONCE.HELLO", std::to_string(internal::kProtocolVersion)});
  absl::Status status = hello.ok() ? CheckGreeting(*hello, options()) : hello.status();
  if (!status.ok()) return status;
  return connection;
}

absl::Status Channel::Blame(const absl::Status& failure) const {
  if (dial_) return failure;
  return {failure.code(), absl::StrCat(settings_.url.address.ToString(), ": ", failure.message())};
}

absl::Status InDoubt(const absl::Status& failure) {
  return absl::UnavailableError(absl::StrCat(failure.message(), "; the write may have happened"));
}

}  // namespace once::remote
