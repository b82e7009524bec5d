#include "store/local_backend.h"

#include <utility>

#include "store/backend.h"
#include "store/key_shortcuts.h"
#include "store/local_requests.h"
#include "store/local_tokens.h"
#include "store/transaction.h"

namespace once::internal {
namespace {

class LocalBackend final : public LocalTokens {
 public:
  explicit LocalBackend(std::unique_ptr<Engine> engine)
      : LocalTokens(std::move(engine)), requests_(*engine_) {}
  LocalBackend(const LocalBackend&) = delete;
  LocalBackend& operator=(const LocalBackend&) = delete;

  ~LocalBackend() override {
    BeginClosing();
    // The log's last callbacks may call the store, so this object must be whole while they run.
    // A child has none of the engine's threads, and must leave the parent's files alone.
    if (!engine_->forked()) std::default_delete<Engine>()(engine_.get());
    static_cast<void>(engine_.release());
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

  Outcome Claim(std::string_view key, std::string_view value, Millis ttl,
                Position& position) override {
    const Verdict verdict =
        in_memory() != nullptr ? TryClaim(*engine_, key, value, ttl) : Verdict::kUnsure;
    return verdict == Verdict::kUnsure ? Backend::Claim(key, value, ttl, position)
                                       : Outcome::WonIf(verdict == Verdict::kWon);
  }

  Outcome EraseIfEqual(Space space, std::string_view key, std::string_view expected,
                       Position& position) override {
    const Verdict verdict =
        in_memory() != nullptr ? TryEraseIfEqual(*engine_, space, key, expected) : Verdict::kUnsure;
    return verdict == Verdict::kUnsure ? Backend::EraseIfEqual(space, key, expected, position)
                                       : Outcome::WonIf(verdict == Verdict::kWon);
  }

  absl::Status UpdateRequest(std::string_view name, const IssuedToken* issued, Rule rule,
                             Position& position) override {
    if (engine_->forked()) return ForkedError();
    const RequestKeys keys(*engine_, name, issued);
    Transaction transaction(*engine_);
    transaction.Lock(keys.all());
    requests_.Apply(transaction, keys, rule);
    return transaction.Commit(position);
  }

  absl::StatusOr<std::string> ScanRequests(std::string_view cursor, RequestVisitor visit,
                                           Position& position) override {
    if (engine_->forked()) return ForkedError();
    Transaction transaction(*engine_);
    transaction.LockAll();
    absl::StatusOr<std::string> next = requests_.Scan(transaction, cursor, visit);
    if (absl::Status status = transaction.Commit(position); !status.ok()) return status;
    return next;
  }

  [[nodiscard]] Millis unknown_request_lifetime() const override {
    const auto& lifetime = engine_->options().unknown_request_lifetime;
    return lifetime ? lifetime->count() : kNever;
  }

  [[nodiscard]] std::optional<bool> HasRoom(std::size_t bytes, Reserve reserve) const override {
    const Table& table = engine_->table();
    const std::int64_t over = reserve == Reserve::kUse ? table.max_bytes() / 16 : 0;
    if (!table.HasRoom(static_cast<std::int64_t>(bytes) - over)) return false;
    // A few large writes would use up the room that a full disk keeps for many small ones.
    constexpr std::size_t kSmallBytes = 4096;
    if (bytes <= kSmallBytes || engine_->log() == nullptr) return true;
    Stats disk;
    engine_->log()->Describe(disk);
    return disk.write_status.ok();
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
      requests_.Describe(stats);
    }
    return stats;
  }

  Engine* engine() override { return engine_.get(); }
  LocalRequests& requests() { return requests_; }

 private:
  mutable LocalRequests requests_;
};

}  // namespace

Store MakeLocalStore(std::unique_ptr<Engine> engine) {
  return Store(std::make_shared<LocalBackend>(std::move(engine)));
}

LocalRequests& LocalRequestsOf(const Store& store) {
  return static_cast<LocalBackend&>(store.backend()).requests();
}

}  // namespace once::internal
