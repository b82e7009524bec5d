#include "remote/exchange.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "remote/scripts.h"

namespace once::remote {
namespace {

// After a WAIT this long, the replicas are counted again, since one may have left.
constexpr std::chrono::milliseconds kLongestWait(100);

// Never zero, which WAIT takes to mean for ever.
std::chrono::milliseconds PatienceOf(const Node& node) {
  return (node.settings().options.timeout + std::chrono::milliseconds(1)) / 2;
}

// Whether a failover could make the command's reply untrue.
bool ShowsData(const Command* command) {
  return command->has_key() && command->reply.ok() && command->reply->error().empty();
}

}  // namespace

Exchange::Exchange(Node& node, std::span<Command* const> commands)
    : node_(node), commands_(commands) {
  absl::StatusOr<Node::Loan> loan = node_.Borrow();
  status_ = loan.status();
  if (!status_.ok()) return;
  connection_ = *std::move(loan);
  if (node_.replicas().blocked() && commands_.front()->has_key()) status_ = TryReplicas();
  if (status_.ok()) status_ = Send();
}

// If this fails, nothing has been sent, so no token is spent for a caller who gets an error.
absl::Status Exchange::TryReplicas() {
  if (absl::Status status = Inspect(); !status.ok()) return status;
  const absl::StatusOr<Reply> touched = Touch(*commands_.front());
  if (!touched.ok()) return touched.status();
  // The command will get the same error, such as MOVED, and the router knows what to do with it.
  return touched->error().empty() ? AwaitReplicas() : SkipWait();
}

absl::Status Exchange::Send() {
  sent_ = true;
  inspects_ = node_.due();
  if (inspects_) connection_->Queue({"INFO"});
  const Clock::time_point now = Clock::now();
  for (Command* command : commands_) {
    command->sent = now;
    Queue(*command);
  }
  if (commands_.back()->writes()) QueueWait();
  return connection_->Flush();
}

absl::Status Exchange::Receive() {
  absl::Status fitness;
  if (inspects_) {
    const absl::StatusOr<Reply> info = connection_->Receive();
    if (!info.ok()) return info.status();
    fitness = node_.Inspect(*info);
  }
  for (Command* command : commands_) {
    command->reply = ReplyTo(*command);
    if (!command->reply.ok()) return command->reply.status();
    ++answered_;
    // What an unfit server says cannot be trusted, but it does show whether the command wrote.
    if (!fitness.ok() && !command->wrote()) command->reply = node_.Blame(fitness);
  }
  return fitness;
}

absl::Status Exchange::Confirm() {
  if (awaited_ == 0 && node_.replicas().wanted() == 0) return absl::OkStatus();
  const auto last = std::find_if(commands_.rbegin(), commands_.rend(), ShowsData);
  if (last == commands_.rend()) return SkipWait();
  if ((*last)->wrote()) return AwaitReplicas();

  // Since Redis 7.2, WAIT covers the stream only up to this connection's own last write. What the
  // command saw may be a later write of another's.
  if (absl::Status status = SkipWait(); !status.ok()) return status;
  const absl::StatusOr<Reply> touched = Touch(**last);
  if (!touched.ok()) return touched.status();
  if (!touched->error().empty()) {
    for (Command* command : commands_) {
      if (ShowsData(command) && !command->wrote()) {
        command->reply = node_.Blame(touched->Unexpected());
      }
    }
  }
  return AwaitReplicas();
}

void Exchange::Finish() {
  if (status_.ok()) status_ = Receive();
  if (status_.ok()) status_ = Confirm();
  if (status_.ok()) return node_.Return(std::move(connection_));

  connection_.reset();
  node_.Suspect();
  const absl::Status failure = node_.Blame(status_);
  const absl::Status doubt(failure.code(),
                           absl::StrCat(failure.message(), "; the write may have happened"));
  for (std::size_t i = 0; i < commands_.size(); ++i) {
    Command& command = *commands_[i];
    command.in_doubt = i < answered_ ? command.wrote() : sent_ && command.writes();
    if (i >= answered_ || ShowsData(&command)) command.reply = command.in_doubt ? doubt : failure;
  }
}

void Exchange::Queue(const Command& command) {
  if (command.asking) connection_->Queue({"ASKING"});
  command.QueueOn(*connection_);
}

absl::StatusOr<Reply> Exchange::ReplyTo(const Command& command) {
  if (command.asking) {
    if (const auto asked = connection_->Receive(); !asked.ok()) return asked.status();
  }
  return connection_->Receive();
}

absl::Status Exchange::Inspect() {
  const absl::StatusOr<Reply> info = connection_->Call({"INFO"});
  return info.ok() ? node_.Inspect(*info) : info.status();
}

void Exchange::QueueWait() {
  awaited_ = node_.replicas().wanted();
  if (awaited_ == 0) return;
  const auto limit = std::min(PatienceOf(node_), kLongestWait);
  connection_->Queue({"WAIT", absl::StrCat(awaited_), absl::StrCat(limit.count())});
}

absl::StatusOr<Reply> Exchange::Touch(const Command& command) {
  Command touch(Access::kWrite, command.slot(), TouchScript(), 1);
  touch.Add(command.key());
  touch.asking = command.asking;
  touch.with_source = true;
  Queue(touch);
  QueueWait();
  if (absl::Status status = connection_->Flush(); !status.ok()) return status;
  return ReplyTo(touch);
}

absl::Status Exchange::AwaitReplicas() {
  Replicas& replicas = node_.replicas();
  const Clock::time_point deadline = Clock::now() + PatienceOf(node_);
  for (std::int64_t acknowledged = 0; awaited_ > 0 || acknowledged < replicas.wanted();) {
    if (awaited_ == 0) {
      QueueWait();
      if (absl::Status status = connection_->Flush(); !status.ok()) return status;
      continue;
    }
    const absl::StatusOr<Reply> count = connection_->Receive();
    if (!count.ok()) return count.status();
    if (!count->integer()) return count->Unexpected();
    acknowledged = *count->integer();
    if (acknowledged >= std::exchange(awaited_, 0)) continue;

    const bool late = Clock::now() >= deadline;
    if (late) replicas.StopHoping();
    if (absl::Status status = Inspect(); !status.ok()) return status;
    if (!node_.primary()) return absl::UnavailableError("the server has become a replica");
    if (const int required = replicas.required(); late && acknowledged < required) {
      replicas.set_stalled(true);
      return absl::UnavailableError(
          absl::StrCat(acknowledged, " of ", required, " replicas acknowledged in time"));
    }
    acknowledged = 0;  // The replica that left may be the one that had acknowledged.
  }
  replicas.set_stalled(false);
  return absl::OkStatus();
}

absl::Status Exchange::SkipWait() {
  return std::exchange(awaited_, 0) > 0 ? connection_->Receive().status() : absl::OkStatus();
}

}  // namespace once::remote
