// The backend of a store that `Connect` makes.

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <tuple>
#include <utility>

#include "api/backend.h"
#include "once/remote.h"
#include "remote/entries.h"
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

  Router router;
  const Layout layout;
  const RemoteTokens tokens{router, layout};
  RemoteEntries entries{router, layout};
  Workers workers;  // Declared last, since its tasks use the other members.
};

// An operation returns only when its result is safe, so none has a position to wait for.
class RemoteBackend final : public internal::Backend {
 public:
  explicit RemoteBackend(std::unique_ptr<Client> client)
      : owned_(std::move(client)), client_(*owned_) {}

  ~RemoteBackend() override {
    BeginClosing();
    // In a child, the threads are the parent's, and may have held any lock at the fork.
    if (forked()) std::ignore = owned_.release();
    owned_.reset();
  }

  absl::Status Issue(std::string_view owner, Millis ttl, std::span<Token> tokens,
                     Position&) override {
    absl::Status status = client_.tokens.Issue(owner, ttl, tokens);
    if (status.ok()) Count(Event::kIssued, tokens.size());
    return Noted(std::move(status));
  }

  Outcome Consume(const Token& token, std::string_view owner, Position&) override {
    Outcome outcome = client_.tokens.Consume(token, owner);
    CountConsumes({&outcome, 1});
    return outcome;
  }

  std::vector<Outcome> ConsumeMany(std::span<const Token> tokens,
                                   std::span<const std::string_view> owners, Position&) override {
    std::vector<Outcome> outcomes = client_.tokens.ConsumeMany(tokens, owners);
    CountConsumes(outcomes);
    return outcomes;
  }

  Outcome Revoke(const Token& token, Position&) override { return client_.tokens.Revoke(token); }

  Outcome Claim(std::string_view key, std::string_view value, Millis ttl, Position&) override {
    Outcome outcome = client_.entries.Claim(key, value, ttl);
    return outcome.error() ? Outcome(Noted(outcome.status())) : outcome;
  }

  Outcome EraseIfEqual(internal::Space space, std::string_view key, std::string_view expected,
                       Position&) override {
    return client_.entries.EraseIfEqual(space, key, expected);
  }

  absl::Status Update(internal::Space space, std::string_view key, internal::Rule rule,
                      Position&) override {
    return Counted(client_.entries.Update(space, key, nullptr, rule));
  }

  absl::Status UpdateRequest(std::string_view name, const internal::IssuedToken* issued,
                             internal::Rule rule, Position&) override {
    return Counted(client_.entries.Update(internal::kRequestSpace, name, issued, rule));
  }

  absl::StatusOr<std::string> ScanRequests(std::string_view cursor, internal::RequestVisitor visit,
                                           Position&) override {
    return client_.entries.ScanRequests(cursor, visit);
  }

  [[nodiscard]] Millis unknown_request_lifetime() const override {
    const auto& lifetime = client_.router.options().unknown_request_lifetime;
    return lifetime ? lifetime->count() : internal::kNever;
  }

  [[nodiscard]] Token NewSecret() override {
    Token secret;
    DrawFromKernel({&secret, 1});
    return secret;
  }

  void KeepTrying(absl::AnyInvocable<absl::Status()> repair) override {
    if (!forked()) client_.entries.repairs().Add(std::move(repair));
  }

  absl::Status Wait(Position) override { return absl::OkStatus(); }

  void Submit(absl::AnyInvocable<void(Position&)> work, Callback<absl::Status> done) override {
    if (!forked()) return client_.workers.Submit(std::move(work), std::move(done));
    Position unused = 0;
    work(unused);  // Fails at once.
    done(absl::OkStatus());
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
    stats.refused_for_space = total(Event::kRefusedForSpace);
    stats.write_status = client_.router.CheckProcess();
    return stats;
  }

 private:
  [[nodiscard]] bool forked() const { return !client_.router.CheckProcess().ok(); }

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

  std::unique_ptr<Client> owned_;
  Client& client_;  // Still valid for the tasks that finish while `owned_` is being reset.
  std::array<std::atomic<std::uint64_t>, static_cast<std::size_t>(Event::kRefusedForSpace) + 1>
      counts_{};
};

}  // namespace
}  // namespace once::remote

absl::StatusOr<once::Store> once::Connect(std::string_view url, const RemoteOptions& options) {
  absl::StatusOr<remote::Settings> settings = remote::Settings::From(url, options);
  if (!settings.ok()) return settings.status();
  auto client = std::make_unique<remote::Client>(*std::move(settings));
  if (absl::Status status = client->router.topology().Discover(); !status.ok()) return status;
  return Store(std::make_shared<remote::RemoteBackend>(std::move(client)));
}
