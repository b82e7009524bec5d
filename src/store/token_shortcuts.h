// The hot path: issuing and consuming in a store with no journal, where there is nothing to stage
// or undo. A shortcut handles the plain case or does nothing, and the caller then follows the rules
// in token_rules.h.
//
// A consume is one cache miss. With few enough instructions, the processor reaches the next call's
// prefetch while it waits, so every instruction here counts.

#ifndef ONCE_STORE_TOKEN_SHORTCUTS_H_
#define ONCE_STORE_TOKEN_SHORTCUTS_H_

#include "store/random.h"
#include "store/token_rules.h"

namespace once::internal {

inline constexpr unsigned kTokenKeyForm = Slot::kShortKey + sizeof(Token);

// A fresh token. The buckets of later ones start loading, several at once so that their page walks
// overlap, and issuing never waits for memory.
[[gnu::always_inline]] inline Token DrawToken(Engine& engine) {
  RandomPool& pool = RandomPool::OfThisThread();
  for (const Bits bits : pool.Upcoming()) {
    engine.table().SpotOf(TokenKey(engine, AsToken(bits)).hash).Prefetch();
  }
  return AsToken(pool.Next());
}

// Returns whether it issued `token`.
[[gnu::always_inline]] inline bool TryIssue(Engine& engine, OwnerTag owner, Millis ttl,
                                            Token& token) {
  // Drawing again when a token's bucket is full keeps it one cache miss away. That passes over a
  // third of the draws at most, by a secret rule.
  constexpr int kDraws = 4;
  Table& table = engine.table();
  const Millis now = engine.clock().Now();
  if (now + ttl >= Slot::kFar || !table.HasRoom(Table::kBytesPerEntry)) return false;
  for (int draw = 0; draw < kDraws; ++draw) {
    token = DrawToken(engine);
    const Key key = TokenKey(engine, token);
    const Table::Spot spot = table.SpotOf(key.hash);
    Shard& shard = *spot.shard;
    if (!table.TryAcquire(spot)) continue;
    // With 122 random bits, there is no need to look for the token first.
    const bool issued =
        table.TryInsertPlain(spot, Slot::Make(key.hash, key.hi, kTokenSpace, kTokenKeyForm,
                                              owner.size, owner.word, now + ttl));
    if (issued) Engine::Count(shard, Event::kIssued);
    shard.lock.Release();
    if (issued) return true;
  }
  return false;
}

// Whether the slot, which has the token's hash, is that token, for this owner, and surely live.
[[gnu::always_inline]] inline bool IsSureWin(const Slot& slot, std::uint64_t hi, OwnerTag owner,
                                             Millis horizon) {
  return slot.hi == hi && slot.value == owner.word &&
         slot.tags() == Slot::Tags(kTokenSpace, kTokenKeyForm, owner.size) &&
         slot.near_deadline() > horizon;
}

// The rest of `TryConsume`, when its home bucket gave no sure win. Releases the lock.
[[gnu::noinline]] inline Verdict TryConsumeAway(Table& table, std::uint64_t hash, std::uint64_t hi,
                                                OwnerTag owner, Millis horizon) {
  Shard& shard = table.ShardOf(hash);
  Verdict verdict = Verdict::kUnsure;
  Slot* const slot = table.Find(hash, [](const Slot&) { return true; });
  if (slot == nullptr) {
    Engine::Count(shard, Event::kRefused);
    verdict = Verdict::kRefused;
  } else if (IsSureWin(*slot, hi, owner, horizon)) {
    table.Remove(*slot);
    Engine::Count(shard, Event::kConsumed);
    verdict = Verdict::kWon;
  }
  shard.lock.Release();
  return verdict;
}

// `spot` is the key's, and `horizon` a recent `Clock::Horizon()`.
[[gnu::always_inline]] inline Verdict TryConsume(Table& table, const Key& key, Table::Spot spot,
                                                 OwnerTag owner, Millis horizon) {
  if (!table.TryAcquire(spot)) [[unlikely]] {
    return Verdict::kUnsure;
  }
  const Summary::Lanes lanes = spot.home.summary->Matching(key.hash);
  if (!lanes && !spot.home.summary->passed()) {
    Engine::Count(*spot.shard, Event::kRefused);
    spot.shard->lock.Release();
    return Verdict::kRefused;
  }
  if (!lanes || spot.home.bucket->slots[lanes.first()].hash != key.hash ||
      !IsSureWin(spot.home.bucket->slots[lanes.first()], key.hi, owner, horizon)) [[unlikely]] {
    return TryConsumeAway(table, key.hash, key.hi, owner, horizon);
  }
  Table::RemovePlain(spot, lanes.first());
  Engine::Count(*spot.shard, Event::kConsumed);
  spot.shard->lock.Release();
  return Verdict::kWon;
}

}  // namespace once::internal

#endif  // ONCE_STORE_TOKEN_SHORTCUTS_H_
