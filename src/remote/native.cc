#include "remote/native.h"

#include <utility>

#include "remote/connected_backend.h"
#include "remote/forwarded_credentials.h"
#include "remote/forwarding.h"
#include "remote/workers.h"

namespace once::remote {
namespace {

using internal::Millis;
using internal::Position;
using std::string_view;

struct Client {
  Client(Settings settings, Dial dial) : channel(std::move(settings), std::move(dial)) {}

  [[nodiscard]] Repairs& repairs() { return server.repairs(); }

  Channel channel;
  Forwarding server{channel};
  ForwardedCredentials credentials{channel};
  // Declared last, since its tasks use the other members.
  Workers workers{channel.options().max_connections, channel.options().timeout,
                  [this] { return channel.failing(); }};
};

absl::Status NoRulesError() {
  return absl::InternalError("a once:// store runs no rule itself, and lacks this operation");
}

class NativeBackend final : public ConnectedBackend<Client> {
 public:
  explicit NativeBackend(std::unique_ptr<Client> owned) : ConnectedBackend(std::move(owned)) {
    set_forwarder(&client().server);
  }
  ~NativeBackend() override { Close(); }

  absl::Status Issue(string_view owner, Millis ttl, std::span<Token> tokens, Position&) override {
    return client().server.Issue(owner, ttl, tokens);
  }

  Outcome Consume(const Token& token, string_view owner, Position&) override {
    return client().server.Consume(token, owner);
  }

  std::vector<Outcome> ConsumeMany(std::span<const Token> tokens,
                                   std::span<const string_view> owners, Position&) override {
    return client().server.ConsumeMany(tokens, owners);
  }

  Outcome Revoke(const Token& token, Position&) override { return client().server.Revoke(token); }

  Outcome Claim(string_view key, string_view value, Millis ttl, Position&) override {
    return client().server.Claim(key, value, ttl);
  }

  Outcome EraseIfEqual(internal::Space space, string_view key, string_view expected,
                       Position&) override {
    if (space != internal::Database(0)) return Outcome(NoRulesError());
    return client().server.EraseIfEqual(key, expected);
  }

  absl::Status Update(internal::Space, string_view, internal::Rule, Position&) override {
    return NoRulesError();
  }

  absl::Status UpdateRequest(string_view, const internal::IssuedToken*, internal::Rule,
                             Position&) override {
    return NoRulesError();
  }

  absl::StatusOr<std::string> ScanRequests(string_view, internal::RequestVisitor,
                                           Position&) override {
    return NoRulesError();
  }

  internal::Credentials& credentials() override { return client().credentials; }

  // The server applies its own.
  [[nodiscard]] Millis unknown_request_lifetime() const override { return internal::kNever; }

  [[nodiscard]] Stats stats() const override { return client().server.stats(); }
};

}  // namespace

absl::StatusOr<Store> ConnectNatively(Settings settings) {
  auto client = std::make_unique<Client>(std::move(settings), nullptr);
  if (absl::Status status = client->channel.Open(); !status.ok()) return status;
  return Store(std::make_shared<NativeBackend>(std::move(client)));
}

std::shared_ptr<internal::Backend> MakeNativeBackend(Dial dial, const RemoteOptions& options) {
  return std::make_shared<NativeBackend>(std::make_unique<Client>(
      Settings{.url = {}, .options = options, .tls = nullptr}, std::move(dial)));
}

}  // namespace once::remote
