// With no journal there is nothing to stage or undo, so a token goes straight to the table. A
// consume is one cache miss, and the fewer its instructions, the sooner the processor reaches the
// next call's prefetch. Anything unusual takes the rules in token_rules.h.

#include "store/local_tokens.h"

#include <algorithm>

#include "store/random.h"
#include "store/token_rules.h"

namespace once::internal {
namespace {

// How far ahead of its work a batch prefetches.
constexpr std::size_t kLookAhead = 16;

// Calls `work(i)` for each token, with the following ones already on their way from memory.
[[gnu::always_inline]] inline void ForEachPrefetched(Engine& engine, std::span<const Token> tokens,
                                                     auto work) {
  for (std::size_t i = 0; i < tokens.size() + kLookAhead; ++i) {
    if (i < tokens.size()) engine.Prefetch(TokenKey(engine, tokens[i]));
    if (i >= kLookAhead && !work(i - kLookAhead)) return;
  }
}

[[gnu::noinline]] Outcome Transact(Engine& engine, const Token& token, Position& position,
                                   absl::FunctionRef<bool(Transaction&, const Key&)> rule) {
  const Key key = TokenKey(engine, token);
  Transaction transaction(engine);
  transaction.Lock(key);
  const bool won = rule(transaction, key);
  absl::Status status = transaction.Commit(position);
  return status.ok() ? Outcome::WonIf(won) : Outcome(std::move(status));
}

[[gnu::noinline]] Outcome ConsumeByRule(Engine& engine, const Token& token, std::string_view owner,
                                        Position& position) {
  return Transact(engine, token, position, [owner](Transaction& transaction, const Key& key) {
    return ConsumeToken(transaction, key, owner);
  });
}

[[gnu::always_inline]] inline Outcome ConsumeOne(Engine& engine, const Token& token, const Key& key,
                                                 std::string_view owner, OwnerTag tag,
                                                 Position& position) {
  if (engine.log() != nullptr) return ConsumeByRule(engine, token, owner, position);
  Table& table = engine.table();
  Shard& shard = table.ShardOf(key.hash);
  Table::Acquire(shard);
  const Millis horizon = engine.clock().Horizon();
  Slot* const slot = table.Find(key);
  if (slot != nullptr && slot->boxed()) [[unlikely]] {
    shard.lock.Release();
    return ConsumeByRule(engine, token, owner, position);
  }
  if (slot != nullptr && slot->value == tag.word && slot->value_form() == tag.size &&
      (slot->near_deadline() > horizon || slot->near_deadline() >= engine.clock().Now()))
      [[likely]] {
    table.Remove(*slot);
    Engine::Count(shard, Event::kConsumed);
    shard.lock.Release();
    return Outcome::Won();
  }
  Engine::Count(shard, Event::kRefused);
  shard.lock.Release();
  return Outcome::Refused();
}

}  // namespace

absl::Status LocalTokens::ForkedError() {
  return absl::FailedPreconditionError(
      "this store belongs to the parent process; open another after the fork");
}

LocalTokens::~LocalTokens() {
  // A child has none of the engine's threads, and must leave the parent's files alone.
  if (engine_->forked()) static_cast<void>(engine_.release());
}

absl::Status LocalTokens::Issue(std::string_view owner, Millis ttl, std::span<Token> tokens,
                                Position& position) {
  Engine& engine = *engine_;
  if (engine.forked()) return ForkedError();
  Table& table = engine.table();
  std::ranges::generate(tokens, RandomToken);
  const OwnerTag tag(engine, owner);
  absl::Status status;
  ForEachPrefetched(engine, tokens, [&](std::size_t i) {
    const Millis now = engine.clock().Now();
    if (engine.log() != nullptr || now + ttl >= Slot::kFar || !table.HasRoom(Table::kBytesPerEntry))
        [[unlikely]] {
      status = Transact(engine, tokens[i], position, [&](Transaction& transaction, const Key& key) {
                 IssueToken(transaction, key, owner, ttl);
                 return true;
               }).status();
      return status.ok();
    }
    // With 122 random bits, there is no need to look for the token first.
    const Key key = TokenKey(engine, tokens[i]);
    Shard& shard = table.ShardOf(key.hash);
    Table::Acquire(shard);
    table.Insert(Slot::Make(key.hash, key.hi, kTokenSpace, Slot::kShortKey + sizeof(Token),
                            tag.size, tag.word, now + ttl),
                 now);
    Engine::Count(shard, Event::kIssued);
    shard.lock.Release();
    return true;
  });
  return status;
}

Outcome LocalTokens::Consume(const Token& token, std::string_view owner, Position& position) {
  Engine& engine = *engine_;
  if (engine.forked()) return Outcome(ForkedError());
  const Key key = TokenKey(engine, token);
  engine.Prefetch(key);
  return ConsumeOne(engine, token, key, owner, OwnerTag(engine, owner), position);
}

std::vector<Outcome> LocalTokens::ConsumeMany(std::span<const Token> tokens,
                                              std::span<const std::string_view> owners,
                                              Position& position) {
  Engine& engine = *engine_;
  std::vector<Outcome> outcomes;
  if (engine.forked()) {
    outcomes.assign(tokens.size(), Outcome(ForkedError()));
    return outcomes;
  }
  outcomes.reserve(tokens.size());
  ForEachPrefetched(engine, tokens, [&](std::size_t i) {
    const std::string_view owner = owners[owners.size() == 1 ? 0 : i];
    outcomes.push_back(ConsumeOne(engine, tokens[i], TokenKey(engine, tokens[i]), owner,
                                  OwnerTag(engine, owner), position));
    return true;
  });
  return outcomes;
}

Outcome LocalTokens::Revoke(const Token& token, Position& position) {
  if (engine_->forked()) return Outcome(ForkedError());
  return Transact(*engine_, token, position,
                  [](Transaction& transaction, const Key& key) { return transaction.Erase(key); });
}

}  // namespace once::internal
