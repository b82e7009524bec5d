#include "remote/router.h"

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <thread>

#include "absl/container/inlined_vector.h"
#include "remote/exchange.h"

namespace once::remote {
namespace {

// Enough for MOVED, ASK and NOSCRIPT in a row. More than that is a cluster at odds with itself.
constexpr int kRoundsWithoutPause = 4;
constexpr std::chrono::milliseconds kLongestPause(100);

// A server gives these in place of running the command, and for a reason that passes.
constexpr std::array<std::string_view, 7> kPassingErrors = {
    "TRYAGAIN", "CLUSTERDOWN", "LOADING", "READONLY", "MASTERDOWN", "NOREPLICAS", "BUSY"};

thread_local const absl::Status* refusal = nullptr;

}  // namespace

Refusal::Refusal(absl::Status reason)
    : reason_(std::move(reason)), outer_(std::exchange(refusal, &reason_)) {}

Refusal::~Refusal() { refusal = outer_; }

absl::Status Router::CheckProcess() const {
  if (!process_.forked()) return absl::OkStatus();
  return absl::FailedPreconditionError("the store was connected before a fork; connect again");
}

absl::StatusOr<Reply> Router::Run(Command command) {
  Run({&command, 1});
  return std::move(command.reply);
}

void Router::Run(std::span<Command> commands) {
  if (const absl::Status status = refusal != nullptr ? *refusal : CheckProcess(); !status.ok()) {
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
  if (std::ranges::find(kPassingErrors, code) == kPassingErrors.end()) return Next::kDone;
  if (code != "TRYAGAIN") {
    command.node->Suspect();
    topology_.Doubt();
  }
  return Next::kAgainLater;
}

}  // namespace once::remote
