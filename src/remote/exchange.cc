#include "remote/exchange.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace once::remote {

Exchange::Exchange(Node& node, std::span<Command* const> commands)
    : node_(node), commands_(commands) {
  absl::StatusOr<Node::Loan> loan = node_.Borrow();
  status_ = loan.status();
  if (!status_.ok()) return;
  connection_ = *std::move(loan);
  status_ = Send();
}

absl::Status Exchange::Send() {
  inspects_ = node_.due();
  if (inspects_) connection_->Queue({"INFO"});
  const Clock::time_point now = Clock::now();
  for (Command* command : commands_) {
    command->sent = now;
    if (command->asking) connection_->Queue({"ASKING"});
    command->QueueOn(*connection_);
  }
  const int replicas = node_.replicas();
  if (replicas > 0 && std::ranges::any_of(commands_, &Command::writes)) QueueWait(replicas);
  return connection_->Flush();
}

void Exchange::QueueWait(int replicas) {
  awaited_ = replicas;
  const auto limit_ms = (node_.settings().options.timeout.count() + 1) / 2;  // 0 is for ever.
  connection_->Queue({"WAIT", absl::StrCat(awaited_), absl::StrCat(limit_ms)});
}

absl::Status Exchange::Receive() {
  absl::Status fitness;
  if (inspects_) {
    const absl::StatusOr<Reply> info = connection_->Receive();
    if (!info.ok()) return info.status();
    fitness = node_.Inspect(*info);
  }
  for (Command* command : commands_) {
    if (command->asking) {
      if (const auto asked = connection_->Receive(); !asked.ok()) return asked.status();
    }
    command->reply = connection_->Receive();
    if (!command->reply.ok()) return command->reply.status();
    ++answered_;
    // What an unfit server says cannot be trusted, but it does show whether the command wrote.
    if (!fitness.ok() && !command->wrote()) command->reply = node_.Blame(fitness);
  }
  return fitness;
}

absl::Status Exchange::Confirm() {
  const bool wrote = std::ranges::any_of(commands_, &Command::wrote);
  // The count may have changed since the commands were sent.
  const int needed = wrote ? node_.replicas() : 0;
  std::int64_t acknowledged = 0;
  while (awaited_ > 0 || acknowledged < needed) {
    if (awaited_ == 0) {
      QueueWait(needed);
      if (absl::Status status = connection_->Flush(); !status.ok()) return status;
    }
    const absl::StatusOr<Reply> count = connection_->Receive();
    if (!count.ok()) return count.status();
    if (wrote && !count->integer()) return count->Unexpected();
    acknowledged = count->integer().value_or(0);
    if (acknowledged < std::min(std::exchange(awaited_, 0), needed)) {
      return absl::UnavailableError(
          absl::StrCat(acknowledged, " of ", needed, " replicas acknowledged in time"));
    }
  }
  return absl::OkStatus();
}

void Exchange::Finish() {
  const bool sent = connection_ != nullptr;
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
    command.in_doubt = i < answered_ ? command.wrote() : sent && command.writes();
    if (command.in_doubt || i >= answered_) command.reply = command.in_doubt ? doubt : failure;
  }
}

}  // namespace once::remote
