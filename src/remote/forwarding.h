// Each operation of a once:// store as a command, and its reply as a result.

#ifndef ONCE_REMOTE_FORWARDING_H_
#define ONCE_REMOTE_FORWARDING_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/forwarder.h"
#include "once/stats.h"
#include "once/token.h"
#include "remote/channel.h"
#include "remote/repairs.h"

namespace once::remote {

class Forwarding final : public internal::Forwarder {
 public:
  using Millis = internal::Millis;
  using Text = std::string_view;

  explicit Forwarding(Channel& channel) : channel_(channel) {}
  // The last repairs call this object, so they run while it is whole.
  ~Forwarding() override { repairs_.Finish(); }

  [[nodiscard]] Repairs& repairs() { return repairs_; }

  // Each of these implements the `Backend` method of the same name.
  absl::Status Issue(Text owner, Millis ttl, std::span<Token> tokens);
  Outcome Consume(const Token& token, Text owner);
  std::vector<Outcome> ConsumeMany(std::span<const Token> tokens, std::span<const Text> owners);
  Outcome Revoke(const Token& token);
  Outcome Claim(Text key, Text value, Millis ttl);
  Outcome EraseIfEqual(Text key, Text expected);
  Stats stats();

  OutcomeOf<std::string> GetKey(Text key) override;
  OutcomeOf<std::string> TakeKey(Text key) override;
  absl::Status PutKey(Text key, Text value, Millis ttl) override;
  Outcome EraseKey(Text key) override;
  Outcome SwapKey(Text key, Text expected, Text desired) override;
  Outcome ExpireKey(Text key, Millis ttl) override;

  OutcomeOf<Version> CreateRecord(Text key, Text state, Text value, Millis ttl) override;
  absl::StatusOr<std::optional<Record>> GetRecord(Text key) override;
  OutcomeOf<Version> UpdateRecord(Text key, Version expected, Text value) override;
  OutcomeOf<Version> MoveRecord(Text key, std::span<const Text> from, Text to) override;
  Outcome EraseRecord(Text key, Version expected) override;

  OutcomeOf<std::uint64_t> AcquireLock(Text name, Text holder, Millis lease) override;
  Outcome RenewLock(Text name, Text holder, Millis lease) override;
  Outcome ReleaseLock(Text name, Text holder) override;

  absl::Status BeginRequest(const Request& request, Text attempt, internal::Opening& opening,
                            std::optional<std::string>& response) override;
  Outcome CompleteRequest(Text name, Text attempt, std::optional<Text> response) override;
  Outcome ReleaseRequest(Text name, Text attempt) override;
  Outcome RenewRequest(Text name, Text attempt, Millis lease) override;
  Outcome AbandonRequest(Text name, Text attempt) override;
  absl::StatusOr<std::optional<RequestInfo>> InspectRequest(Text scope, Text key) override;
  absl::StatusOr<UnknownRequests> ListUnknown(Text cursor) override;
  Outcome ResolveRequest(Text scope, Text key, std::uint64_t fence,
                         std::optional<Text> response) override;

 private:
  // Returns the command's reply.
  const absl::StatusOr<Reply>& Run(Command& command);
  // Runs a command that takes a request or a lock. If it fails and yet may have run, its caller
  // will neither work nor release, so what `undo` makes is run in the background.
  const absl::StatusOr<Reply>& Take(Command& command, absl::FunctionRef<Command()> undo);
  // Sends the command in the background until the server answers it.
  void KeepSending(Command command);

  Channel& channel_;
  Repairs repairs_;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_FORWARDING_H_
