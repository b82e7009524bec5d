// `Connect`, and the backend of a store that it makes from a redis:// URL.

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <utility>

#include "api/credentials.h"
#include "once/remote.h"
#include "remote/connected_backend.h"
#include "remote/credentials.h"
#include "remote/entries.h"
#include "remote/native.h"
#include "remote/router.h"
#include "remote/tokens.h"
#include "remote/workers.h"

namespace once::remote {
namespace {

using internal::Event;
using internal::Millis;
using internal::Position;

// Everything that has a lock, a socket or a thread.
struct Client {
  explicit Client(Settings settings)
      : router(std::move(settings)),
        layout(router.options().key_prefix),
        workers(router.options().max_connections, router.options().timeout) {}

  [[nodiscard]] Repairs& repairs() { return entries.repairs(); }

  Router router;
  const Layout layout;
  const RemoteTokens tokens{router, layout};
  RoutingKey routing_key{router, layout};
  RemoteEntries entries{router, layout};
  Workers workers;  // Declared last, since its tasks use the other members.
};

class RemoteBackend final : public ConnectedBackend<Client> {
 public:
  using ConnectedBackend::ConnectedBackend;
  ~RemoteBackend() override { Close(); }

  absl::Status Issue(std::string_view owner, Millis ttl, std::span<Token> tokens,
                     Position&) override {
    absl::Status status = client().tokens.Issue(owner, ttl, tokens);
    if (status.ok()) Count(Event::kIssued, tokens.size());
    return Noted(std::move(status));
  }

  Outcome Consume(const Token& token, std::string_view owner, Position&) override {
    Outcome outcome = client().tokens.Consume(token, owner);
    CountConsumes({&outcome, 1});
    return outcome;
  }

  std::vector<Outcome> ConsumeMany(std::span<const Token> tokens,
                                   std::span<const std::string_view> owners, Position&) override {
    std::vector<Outcome> outcomes = client().tokens.ConsumeMany(tokens, owners);
    CountConsumes(outcomes);
    return outcomes;
  }

  Outcome Revoke(const Token& token, Position&) override { return client().tokens.Revoke(token); }

  Outcome Claim(std::string_view key, std::string_view value, Millis ttl, Position&) override {
    Outcome outcome = client().entries.Claim(key, value, ttl);
    return outcome.error() ? Outcome(Noted(outcome.status())) : outcome;
  }

  Outcome EraseIfEqual(internal::Space space, std::string_view key, std::string_view expected,
                       Position&) override {
    return client().entries.EraseIfEqual(space, key, expected);
  }

  absl::Status Update(internal::Space space, std::string_view key, internal::Rule rule,
                      Position&) override {
    return Counted(client().entries.Update(space, key, nullptr, rule));
  }

  absl::Status UpdateRequest(std::string_view name, const internal::IssuedToken* issued,
                             internal::Rule rule, Position&) override {
    return Counted(client().entries.Update(internal::kRequestSpace, name, issued, rule));
  }

  absl::StatusOr<std::string> ScanRequests(std::string_view cursor, internal::RequestVisitor visit,
                                           Position&) override {
    return client().entries.ScanRequests(cursor, visit);
  }

  internal::Credentials& credentials() override { return credentials_; }

  auto WithEntries(Position&, auto operation) {
    const auto count = [this](Event event) { Count(event); };
    ServerEntries entries(client().router, client().layout, client().routing_key, count);
    return operation(entries);
  }

  [[nodiscard]] Millis unknown_request_lifetime() const override {
    const auto& lifetime = client().router.options().unknown_request_lifetime;
    return lifetime ? lifetime->count() : internal::kNever;
  }

  [[nodiscard]] Stats stats() const override {
    const auto total = [&](Event event) { return counts_[static_cast<std::size_t>(event)].load(); };
    Stats stats;
    stats.issued = total(Event::kIssued);
    stats.consumed = total(Event::kConsumed);
    stats.refused = total(Event::kRefused);
    stats.replayed = total(Event::kReplayed);
    stats.mismatched = total(Event::kMismatched);
    stats.stale_completions = total(Event::kStaleCompletion);
    internal::AddCredentialEvents(total, stats);
    stats.refused_for_space = total(Event::kRefusedForSpace);
    stats.write_status = client().router.CheckProcess();
    return stats;
  }

 private:
  void Count(Event event, std::uint64_t times = 1) {
    if (times > 0) counts_[static_cast<std::size_t>(event)] += times;
  }

  void CountConsumes(std::span<const Outcome> outcomes) {
    Count(Event::kConsumed, std::ranges::count_if(outcomes, &Outcome::won));
    Count(Event::kRefused, std::ranges::count_if(outcomes, &Outcome::refused));
  }

  absl::Status Noted(absl::Status status) {
    if (absl::IsResourceExhausted(status)) Count(Event::kRefusedForSpace);
    return status;
  }

  absl::Status Counted(const absl::StatusOr<std::optional<Event>>& event) {
    if (event.ok() && event->has_value()) Count(**event);
    return Noted(event.status());
  }

  std::array<std::atomic<std::uint64_t>, static_cast<std::size_t>(Event::kRefusedForSpace) + 1>
      counts_{};
  internal::CredentialsByRules<RemoteBackend> credentials_{*this};
};

}  // namespace
}  // namespace once::remote

absl::StatusOr<once::Store> once::Connect(std::string_view url, const RemoteOptions& options) {
  absl::StatusOr<remote::Settings> settings = remote::Settings::From(url, options);
  if (!settings.ok()) return settings.status();
  if (settings->url.native) return remote::ConnectNatively(*std::move(settings));
  auto client = std::make_unique<remote::Client>(*std::move(settings));
  if (absl::Status status = client->router.topology().Discover(); !status.ok()) return status;
  return Store(std::make_shared<remote::RemoteBackend>(std::move(client)));
}
