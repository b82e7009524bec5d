// Gets commands to one once-server, through its restarts.
//
// A command is surely not run if it never left whole, or if the server said that it was closing
// before it answered. Such a command is always sent again. If the connection ends in any other way,
// only a read or a repeatable write is. If the server falls silent, the call's time is up.

#ifndef ONCE_REMOTE_CHANNEL_H_
#define ONCE_REMOTE_CHANNEL_H_

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/process.h"
#include "remote/command.h"
#include "remote/connection.h"
#include "remote/pool.h"

namespace once::remote {

// Gives a connected, blocking Unix socket, which the caller closes. It is safe from any thread and
// does its own waiting, so its time does not count against a call's timeout, and its error is
// final.
using Dial = std::function<absl::StatusOr<int>()>;

// Safe from any thread.
class Channel {
 public:
  // Makes the command that takes another one back.
  using Undo = std::optional<absl::FunctionRef<Command()>>;

  // Without `dial`, it connects to the URL's address.
  Channel(Settings settings, Dial dial) : settings_(std::move(settings)), dial_(std::move(dial)) {}

  // Makes the first connection, with one try.
  absl::Status Open();

  // Runs the commands in one pipeline. A server's error becomes a failed `reply`. `in_doubt` says
  // that a write may have run unanswered, even if a later try brought a reply.
  //
  // A silent server may wake and run a command after its caller has given up. So `undo` is then
  // sent behind it, on the same connection.
  void Run(std::span<Command> commands, Undo undo = {});

  // Whether the last call to end could not reach the server.
  [[nodiscard]] bool failing() const { return failing_; }
  [[nodiscard]] const RemoteOptions& options() const { return settings_.options; }

 private:
  class Errand;

  absl::StatusOr<std::unique_ptr<Connection>> Greet(absl::StatusOr<Stream> stream) const;
  // The same error, saying which server it came from.
  [[nodiscard]] absl::Status Blame(const absl::Status& failure) const;

  const Settings settings_;
  const Dial dial_;
  const internal::ForkGuard process_;
  Pool pool_{settings_.options};
  std::atomic<bool> failing_ = false;
  // When `dial_` last returned, and how many calls of it are under way.
  std::atomic<Clock::time_point> dialled_{};
  std::atomic<int> dialling_ = 0;
};

// The error of a write that may have run.
absl::Status InDoubt(const absl::Status& failure);

}  // namespace once::remote

#endif  // ONCE_REMOTE_CHANNEL_H_
