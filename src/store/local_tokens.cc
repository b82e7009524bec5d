#include "store/local_tokens.h"

#include <algorithm>
#include <array>
#include <utility>

#include "store/token_shortcuts.h"

namespace once::internal {
namespace {

Outcome Transact(Engine& engine, const Token& token, Position& position, auto rule) {
  const Key key = TokenKey(engine, token);
  Transaction transaction(engine);
  transaction.Lock(key);
  const bool won = rule(transaction, key);
  absl::Status status = transaction.Commit(position);
  return status.ok() ? Outcome::WonIf(won) : Outcome(std::move(status));
}

}  // namespace

absl::Status LocalTokens::ForkedError() {
  return absl::FailedPreconditionError(
      "this store belongs to the parent process; open another after the fork");
}

LocalTokens::LocalTokens(std::unique_ptr<Engine> engine) : engine_(std::move(engine)) {
  if (engine_->log() == nullptr) set_in_memory(engine_.get());
}

absl::Status LocalTokens::Issue(std::string_view owner, Millis ttl, std::span<Token> tokens,
                                Position& position) {
  Engine& engine = *engine_;
  if (engine.forked()) return ForkedError();
  const OwnerTag tag(engine, owner);
  for (Token& token : tokens) {
    if (in_memory() != nullptr && TryIssue(engine, tag, ttl, token)) continue;
    token = DrawToken(engine);
    const Outcome issued =
        Transact(engine, token, position, [&](Transaction& transaction, const Key& key) {
          IssueToken(transaction, key, owner, ttl);
          return true;
        });
    if (issued.error()) return issued.status();
  }
  return absl::OkStatus();
}

Outcome LocalTokens::Consume(const Token& token, std::string_view owner, Position& position) {
  if (engine_->forked()) return Outcome(ForkedError());
  return Transact(*engine_, token, position, [owner](Transaction& transaction, const Key& key) {
    return ConsumeToken(transaction, key, owner);
  });
}

std::vector<Outcome> LocalTokens::ConsumeMany(std::span<const Token> tokens,
                                              std::span<const std::string_view> owners,
                                              Position& position) {
  Engine& engine = *engine_;
  std::vector<Outcome> outcomes(tokens.size(),
                                engine.forked() ? Outcome(ForkedError()) : Outcome::Won());
  if (engine.forked()) return outcomes;

  // The spots of the next tokens, already on their way from memory.
  std::array<Table::Spot, 16> spots{};
  const auto look_at = [&](std::size_t i) __attribute__((always_inline)) {
    if (i >= tokens.size()) return;
    spots[i % spots.size()] = engine.table().SpotOf(TokenKey(engine, tokens[i]).hash);
    spots[i % spots.size()].Prefetch();
  };
  for (std::size_t i = 0; i < spots.size(); ++i) look_at(i);

  Millis horizon = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Table::Spot spot = spots[i % spots.size()];
    look_at(i + spots.size());
    if (i % spots.size() == 0) horizon = engine.clock().Horizon();
    const std::string_view owner = owners[owners.size() == 1 ? 0 : i];
    const Verdict verdict = in_memory() == nullptr
                                ? Verdict::kUnsure
                                : TryConsume(engine.table(), TokenKey(engine, tokens[i]), spot,
                                             OwnerTag(engine, owner), horizon);
    if (verdict == Verdict::kRefused) outcomes[i] = Outcome::Refused();
    if (verdict == Verdict::kUnsure) {
      outcomes[i] = Consume(tokens[i], owner, position);
      horizon = engine.clock().Horizon();  // That may have waited for a lock.
    }
  }
  return outcomes;
}

Outcome LocalTokens::Revoke(const Token& token, Position& position) {
  if (engine_->forked()) return Outcome(ForkedError());
  return Transact(*engine_, token, position,
                  [](Transaction& transaction, const Key& key) { return transaction.Erase(key); });
}

}  // namespace once::internal
