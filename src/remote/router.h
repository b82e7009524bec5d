// Gets commands to the servers that have their keys, through redirects, restarts and failovers.
//
// A command is sent again only when it is known to have changed nothing: it never left, it only
// reads, or the server turned it away. Any other failure is the caller's to judge.

#ifndef ONCE_REMOTE_ROUTER_H_
#define ONCE_REMOTE_ROUTER_H_

#include <cstdint>
#include <span>
#include <utility>

#include "absl/status/status.h"
#include "base/process.h"
#include "remote/command.h"
#include "remote/refusal.h"
#include "remote/topology.h"

namespace once::remote {

// Safe from any thread.
class Router {
 public:
  explicit Router(Settings settings) : settings_(std::move(settings)), topology_(settings_) {}

  // Runs the commands, each server's in one pipeline. A server's error becomes a failed `reply`.
  void Run(std::span<Command> commands);
  absl::StatusOr<Reply> Run(Command command);

  [[nodiscard]] absl::Status CheckProcess() const { return remote::CheckProcess(process_); }

  [[nodiscard]] Topology& topology() { return topology_; }
  [[nodiscard]] const RemoteOptions& options() const { return settings_.options; }

 private:
  enum class Next : std::uint8_t { kDone, kAgainNow, kAgainLater };

  void RunOnce(std::span<Command*> commands);
  Next Judge(Command& command);

  const Settings settings_;
  const internal::ForkGuard process_;
  Topology topology_;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_ROUTER_H_
