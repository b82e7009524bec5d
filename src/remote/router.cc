#include "remote/router.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <optional>
#include <thread>
#include <utility>

#include "absl/container/inlined_vector.h"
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

// One visit to one server: a pipeline of commands, and the wait for its replicas.
// Sending and receiving are separate steps, so that one thread can keep several servers busy.
class Exchange {
 public:
  // Sends the commands, unless the replicas are known to be stalled and stay so.
  Exchange(Node& node, std::span<Command* const> commands);

  // Gives each command its `reply` and `in_doubt`. A reply is kept only if the replicas have
  // acknowledged all that the command wrote or saw.
  void Finish();

  // After `Finish`: whether the server failed, or has other replicas than the cluster last listed.
  [[nodiscard]] bool casts_doubt_on_map() const {
    return !status_.ok() || (inspects_ && !node_.replicas().agree_with_list());
  }

 private:
  absl::Status TryReplicas();
  absl::Status Send();
  absl::Status Receive();
  absl::Status Confirm();

  void Queue(const Command& command);
  absl::StatusOr<Reply> ReplyTo(const Command& command);
  absl::Status Inspect();
  // Asks for as many replicas as are wanted now, if any.
  void QueueWait();
  // Sends a write that changes nothing, at the command's key, and a WAIT. Returns the write's
  // reply.
  absl::StatusOr<Reply> Touch(const Command& command);
  // Returns once the replicas have this connection's last write.
  absl::Status AwaitReplicas();
  // Reads the reply to a WAIT that is no longer needed.
  absl::Status SkipWait();

  Node& node_;
  std::span<Command* const> commands_;
  Pool::Loan connection_;
  absl::Status status_;
  std::size_t answered_ = 0;
  bool sent_ = false;
  bool inspects_ = false;
  int awaited_ = 0;  // How many replicas the outstanding WAIT, if any, asks for.
};

Exchange::Exchange(Node& node, std::span<Command* const> commands)
    : node_(node), commands_(commands) {
  absl::StatusOr<Pool::Loan> loan = node_.Borrow();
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

  // Since Redis 7.2, WAIT covers the stream only up to this connection's own last write. The
  // command may have seen a later write by another client.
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

// Enough for MOVED, ASK and NOSCRIPT in a row. More rounds mean that the nodes disagree.
constexpr int kRoundsWithoutPause = 4;
constexpr std::chrono::milliseconds kLongestPause(100);

// With these errors the server has not run the command, and a later try may succeed.
constexpr std::array<std::string_view, 7> kTransientErrors = {
    "TRYAGAIN", "CLUSTERDOWN", "LOADING", "READONLY", "MASTERDOWN", "NOREPLICAS", "BUSY"};

}  // namespace

absl::StatusOr<Reply> Router::Run(Command command) {
  Run({&command, 1});
  return std::move(command.reply);
}

void Router::Run(std::span<Command> commands) {
  if (const absl::Status status = Refusal::Check(process_); !status.ok()) {
    for (Command& command : commands) command.reply = status;
    return;
  }
  absl::InlinedVector<Command*, 1> pending;
  for (Command& command : commands) pending.push_back(&command);

  const Clock::time_point deadline = Clock::now() + options().timeout;
  std::chrono::milliseconds pause(1);
  for (int round = 1; !pending.empty(); ++round) {
    RunOnce(pending);
    bool pauses = round >= kRoundsWithoutPause;
    const auto done = std::ranges::remove_if(pending, [&](Command* command) {
      const Next next = Judge(*command);
      pauses |= next == Next::kAgainLater;
      return next == Next::kDone;
    });
    pending.erase(done.begin(), done.end());
    if (pending.empty() || !pauses) continue;
    if (Clock::now() >= deadline) return;  // Each keeps its last failure.
    std::this_thread::sleep_for(pause);
    pause = std::min(2 * pause, kLongestPause);
  }
}

void Router::RunOnce(std::span<Command*> commands) {
  topology_.RefreshIfDoubted();
  for (Command* command : commands) {
    if (!command->asking) command->node = &topology_.OwnerOf(command->slot());
  }
  // Every thread borrows from the pools in this order, so they cannot deadlock.
  // A node's commands keep the caller's order, which is that of their addresses.
  std::ranges::sort(commands, [](const Command* left, const Command* right) {
    return left->node != right->node ? std::less()(left->node, right->node) : left < right;
  });
  absl::InlinedVector<Exchange, 1> exchanges;
  for (auto first = commands.begin(); first != commands.end();) {
    Node* const node = (*first)->node;
    const auto last = std::ranges::upper_bound(commands, node, std::less(), &Command::node);
    exchanges.emplace_back(*node, std::span(first, last));
    first = last;
  }
  for (Exchange& exchange : exchanges) {
    exchange.Finish();
    if (exchange.casts_doubt_on_map()) topology_.Doubt();
  }
}

Router::Next Router::Judge(Command& command) {
  const bool was_asking = std::exchange(command.asking, false);
  if (!command.reply.ok()) {
    const bool again = !command.in_doubt && absl::IsUnavailable(command.reply.status());
    return again ? Next::kAgainLater : Next::kDone;
  }
  if (command.reply->error().empty()) return Next::kDone;

  const Reply reply = *std::move(command.reply);
  command.reply = command.node->Blame(reply.Unexpected());
  const std::string_view code = reply.error_code();
  if (code == "NOSCRIPT" && !command.with_source) {
    command.with_source = true;
    command.asking = was_asking;
    return Next::kAgainNow;
  }
  if (topology_.clustered() && (code == "MOVED" || code == "ASK")) {
    const std::optional<Address> target = ParseRedirect(reply.error(), command.node->address());
    if (!target) return Next::kDone;
    command.node = &topology_.NodeAt(*target);
    command.asking = code == "ASK";
    if (!command.asking) {
      topology_.SetOwner(command.slot(), *command.node);
      topology_.Doubt();
    }
    return Next::kAgainNow;
  }
  if (std::ranges::find(kTransientErrors, code) == kTransientErrors.end()) return Next::kDone;
  if (code != "TRYAGAIN") {
    command.node->Suspect();
    topology_.Doubt();
  }
  return Next::kAgainLater;
}

}  // namespace once::remote
