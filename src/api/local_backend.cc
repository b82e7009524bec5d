#include "api/local_backend.h"

#include <utility>

#include "api/backend.h"
#include "api/credentials.h"
#include "api/events.h"
#include "engine/entries.h"
#include "engine/requests.h"
#include "engine/shortcuts.h"
#include "engine/transaction.h"

namespace once::internal {
namespace {

absl::Status ForkedError() {
  return absl::FailedPreconditionError(
      "this store belongs to the parent process; open another after the fork");
}

class LocalBackend final : public Backend {
 public:
  explicit LocalBackend(std::unique_ptr<Engine> engine) : engine_(std::move(engine)) {
    if (engine_->log() == nullptr) set_in_memory(engine_.get());
    if (engine_->options().on_event) reporter_ = std::make_unique<Reporter>(*engine_);
  }
  LocalBackend(const LocalBackend&) = delete;
  LocalBackend& operator=(const LocalBackend&) = delete;

  ~LocalBackend() override {
    BeginClosing();
    if (!engine_->forked()) reporter_.reset();
    static_cast<void>(reporter_.release());
    // The log's last callbacks may call the store, so this object must be whole while they run.
    // A child has none of the engine's threads, and must leave the parent's files alone.
    if (!engine_->forked()) std::default_delete<Engine>()(engine_.get());
    static_cast<void>(engine_.release());
  }

  absl::Status Issue(std::string_view owner, Millis ttl, std::span<Token> tokens,
                     Position& position) override {
    Engine& engine = *engine_;
    if (engine.forked()) return ForkedError();
    const OwnerTag tag(engine, owner);
    for (Token& token : tokens) {
      if (in_memory() != nullptr && TryIssueOften(engine, tag, ttl, token)) continue;
      token = DrawToken(engine);
      const Outcome issued =
          OnToken(token, position, [&](Transaction& transaction, const Key& key) {
            IssueToken(transaction, key, owner, ttl);
            return true;
          });
      if (issued.error()) return issued.status();
    }
    return absl::OkStatus();
  }

  Outcome Consume(const Token& token, std::string_view owner, Position& position) override {
    return OnToken(token, position, [owner](Transaction& transaction, const Key& key) {
      return ConsumeToken(transaction, key, owner);
    });
  }

  std::vector<Outcome> ConsumeMany(std::span<const Token> tokens,
                                   std::span<const std::string_view> owners,
                                   Position& position) override {
    if (engine_->forked()) return std::vector(tokens.size(), Outcome(ForkedError()));
    std::vector outcomes(tokens.size(), Outcome::Won());
    TryConsumeMany(
        *engine_, tokens, owners, [&](std::size_t i, std::string_view owner, Verdict verdict) {
          outcomes[i] = verdict == Verdict::kRefused ? Outcome::Refused()
                                                     : Consume(tokens[i], owner, position);
        });
    return outcomes;
  }

  Outcome Revoke(const Token& token, Position& position) override {
    return OnToken(token, position,
                   [](Transaction& transaction, const Key& key) { return transaction.Erase(key); });
  }

  absl::Status Update(Space space, std::string_view text, Rule rule, Position& position) override {
    if (engine_->forked()) return ForkedError();
    const Key key = engine_->MakeKey(space, text);
    engine_->Prefetch(key);
    Transaction transaction(*engine_);
    transaction.Lock(key);
    transaction.Apply(key, rule);
    return transaction.Commit(position);
  }

  absl::Status UpdateRequest(std::string_view name, const IssuedToken* issued, Rule rule,
                             Position& position) override {
    if (engine_->forked()) return ForkedError();
    const RequestKeys keys(*engine_, name, issued);
    Transaction transaction(*engine_);
    transaction.Lock(keys.all());
    keys.Apply(transaction, rule);
    return transaction.Commit(position);
  }

  absl::StatusOr<std::string> ScanRequests(std::string_view cursor, RequestVisitor visit,
                                           Position& position) override {
    if (engine_->forked()) return ForkedError();
    Transaction transaction(*engine_);
    transaction.LockAll();
    absl::StatusOr<std::string> next = transaction.ScanUnknownRequests(cursor, visit);
    if (absl::Status status = transaction.Commit(position); !status.ok()) return status;
    return next;
  }

  Credentials& credentials() override { return credentials_; }

  auto WithEntries(Position& position, auto operation) {
    LocalEntries entries(*engine_, position);
    return engine_->forked() ? decltype(operation(entries))(ForkedError()) : operation(entries);
  }

  [[nodiscard]] Millis unknown_request_lifetime() const override {
    const auto& lifetime = engine_->options().unknown_request_lifetime;
    return lifetime ? lifetime->count() : kNever;
  }

  [[nodiscard]] std::optional<bool> HasRoom(std::size_t bytes, Reserve reserve) const override {
    return engine_->HasRoom(bytes, reserve);
  }

  absl::Status Wait(Position position) override { return engine_->log()->Wait(position); }

  void Submit(absl::AnyInvocable<void(Position&)> work, Callback<absl::Status> done) override {
    Log* const log = engine_->forked() ? nullptr : engine_->log();
    if (log != nullptr) log->WaitForRoom();
    Position position = 0;
    work(position);
    if (log == nullptr || position == 0) {
      done(absl::OkStatus());
    } else {
      log->OnSynced(position, std::move(done));
    }
  }

  [[nodiscard]] Stats stats() const override {
    Stats stats;
    if (engine_->forked()) {
      stats.write_status = ForkedError();
    } else {
      stats = engine_->stats();
      engine_->CountUnknown(stats);
    }
    return stats;
  }

  Engine* engine() override { return engine_.get(); }

 private:
  // Runs `wins` in a transaction that holds the token.
  Outcome OnToken(const Token& token, Position& position, auto wins) {
    if (engine_->forked()) return Outcome(ForkedError());
    const Key key = TokenKey(*engine_, token);
    Transaction transaction(*engine_);
    transaction.Lock(key);
    const bool won = wins(transaction, key);
    absl::Status status = transaction.Commit(position);
    return status.ok() ? Outcome::WonIf(won) : Outcome(std::move(status));
  }

  std::unique_ptr<Engine> engine_;
  CredentialsByRules<LocalBackend> credentials_{*this};
  std::unique_ptr<Reporter> reporter_;
};

}  // namespace

Store MakeLocalStore(std::unique_ptr<Engine> engine) {
  return Store(std::make_shared<LocalBackend>(std::move(engine)));
}

}  // namespace once::internal
