#include "store/local_backend.h"

#include <utility>

#include "store/backend.h"
#include "store/local_tokens.h"
#include "store/transaction.h"

namespace once::internal {
namespace {

class LocalBackend final : public LocalTokens {
 public:
  using LocalTokens::LocalTokens;

  absl::Status Update(Space space, std::string_view text, Rule rule, Position& position) override {
    if (engine_->forked()) return ForkedError();
    const Key key = engine_->MakeKey(space, text);
    engine_->Prefetch(key);
    Transaction transaction(*engine_);
    transaction.Lock(key);
    Apply(transaction, key, rule);
    return transaction.Commit(position);
  }

  absl::Status UpdateRequest(std::string_view name, const IssuedToken* issued, Rule rule,
                             Position& position) override {
    if (issued != nullptr) return absl::UnimplementedError("requests from issued tokens");
    return Update(kRequestSpace, name, rule, position);
  }

  absl::StatusOr<std::string> ScanRequests(std::string_view, RequestVisitor, Position&) override {
    return absl::UnimplementedError("listing requests");
  }

  [[nodiscard]] Millis unknown_request_lifetime() const override {
    const auto& lifetime = engine_->options().unknown_request_lifetime;
    return lifetime ? lifetime->count() : kNever;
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
    if (!engine_->forked()) return engine_->stats();
    Stats stats;
    stats.write_status = ForkedError();
    return stats;
  }

  Engine* engine() override { return engine_.get(); }
};

}  // namespace

Store MakeLocalStore(std::unique_ptr<Engine> engine) {
  return Store(std::make_shared<LocalBackend>(std::move(engine)));
}

}  // namespace once::internal
