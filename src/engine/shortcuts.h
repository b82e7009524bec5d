// The hot path of a store with no journal, where there is nothing to stage or undo, and so no need
// for a `Transaction`. A shortcut handles the plain case or does nothing, and the caller then uses
// a transaction. The ones for keys and requests run their own rules. The ones for tokens restate
// tokens.h, and tests/remote/agreement_test.cc holds the two to the same answers.
//
// A consume is one cache miss. With few enough instructions, the processor reaches the next call's
// prefetch while it waits, so every instruction here counts.

#ifndef ONCE_ENGINE_SHORTCUTS_H_
#define ONCE_ENGINE_SHORTCUTS_H_

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "engine/token_draws.h"
#include "engine/tokens.h"
#include "once/tokens.h"
#include "rules/keys.h"

namespace once::internal {

inline constexpr unsigned kTokenKeyForm = Slot::kShortKey + sizeof(Token);

[[gnu::always_inline]] inline Token DrawToken(Engine& engine) {
  return TokenDraws::OfThisThread().Next(engine.table());
}

// Returns whether it issued `token`, which it draws.
[[gnu::always_inline]] inline bool TryIssue(Engine& engine, OwnerTag owner, Millis ttl,
                                            Token& token) {
  Table& table = engine.table();
  const Millis deadline = engine.clock().Now() + ttl;
  if (deadline >= Slot::kFar || !table.HasRoom(Table::kBytesPerEntry)) [[unlikely]] {
    return false;
  }
  const Token drawn = DrawToken(engine);
  const Key key = TokenKey(engine, drawn);
  const Table::Spot spot = table.SpotOf(key.hash);
  if (!table.TryAcquire(spot)) [[unlikely]] {
    return false;
  }
  // With 122 random bits, there is no need to look for the token first.
  const bool issued = table.TryInsertPlain(
      spot,
      Slot::Make(key.hash, key.hi, kTokenSpace, kTokenKeyForm, owner.size, owner.word, deadline));
  if (issued) Engine::Count(*spot.shard, Event::kIssued);
  spot.shard->lock.Release();
  token = drawn;
  engine.NoteUse();
  return issued;
}

// The same, but passes over a few shards that are busy or full. So the shards fill evenly, and none
// grows much before the rest need to.
[[gnu::always_inline]] inline bool TryIssueOften(Engine& engine, OwnerTag owner, Millis ttl,
                                                 Token& token) {
  constexpr int kDraws = 4;
  for (int draw = 0; draw < kDraws; ++draw) {
    if (TryIssue(engine, owner, ttl, token)) return true;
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

// Counts the verdict and releases the shard's lock.
[[gnu::always_inline]] inline Verdict Conclude(Shard& shard, Verdict verdict)
    ABSL_UNLOCK_FUNCTION(shard.lock) {
  if (verdict == Verdict::kWon) Engine::Count(shard, Event::kConsumed);
  if (verdict == Verdict::kRefused) Engine::Count(shard, Event::kRefused);
  shard.lock.Release();
  return verdict;
}

// The rest of `TryConsume`, for when the first likely slot is not the token's. It releases the
// shard's lock. It finds the shard again so that all of its arguments fit in registers.
[[gnu::noinline]] inline Verdict TryConsumeAway(Table& table, std::uint64_t hash, std::uint64_t hi,
                                                OwnerTag owner, Millis horizon) {
  Shard& shard = table.ShardOf(hash);
  shard.lock.AssertHeld();
  Slot* const slot = table.Find(hash, [](const Slot&) { return true; });
  if (slot == nullptr) return Conclude(shard, Verdict::kRefused);
  if (!IsSureWin(*slot, hi, owner, horizon)) return Conclude(shard, Verdict::kUnsure);
  table.Remove(*slot);
  return Conclude(shard, Verdict::kWon);
}

// `spot` is the key's, and `horizon` a recent `Clock::Horizon()`.
[[gnu::always_inline]] inline Verdict TryConsume(Table& table, const Key& key, Table::Spot spot,
                                                 OwnerTag owner, Millis horizon) {
  if (!table.TryAcquire(spot)) [[unlikely]] {
    return Verdict::kUnsure;
  }
  const Summary& summary = *spot.home.summary;
  if (const Summary::Lanes lanes = summary.Matching(key.hash)) [[likely]] {
    const Slot& slot = lanes.FirstIn(*spot.home.bucket);
    if (slot.hash == key.hash && IsSureWin(slot, key.hi, owner, horizon)) [[likely]] {
      Table::RemovePlain(spot, lanes);
      return Conclude(*spot.shard, Verdict::kWon);
    }
  } else if (!summary.passed()) {
    return Conclude(*spot.shard, Verdict::kRefused);
  }
  spot.shard->lock.HandOver();
  return TryConsumeAway(table, key.hash, key.hi, owner, horizon);
}

// In the next three, `engine` is `Backend::in_memory()`, which may be null.

// The arguments need not have passed `CheckIssue`.
[[gnu::always_inline]] inline bool TryIssue(Engine* engine, std::string_view owner, Millis ttl,
                                            Token& token) {
  if (engine == nullptr || engine->forked() || owner.empty() || owner.size() > kMaxKeyBytes ||
      ttl <= 0 || ttl >= Slot::kFar) [[unlikely]] {
    return false;
  }
  return TryIssue(*engine, OwnerTag(*engine, owner), ttl, token);
}

[[gnu::always_inline]] inline Verdict TryConsume(Engine* engine, const Token& token,
                                                 std::string_view owner) {
  if (engine == nullptr || engine->forked()) [[unlikely]] {
    return Verdict::kUnsure;
  }
  const Key key = TokenKey(*engine, token);
  const Table::Spot spot = engine->table().SpotOf(key.hash);
  spot.home.Prefetch();
  const Millis horizon = engine->clock().Horizon();
  return TryConsume(engine->table(), key, spot, OwnerTag(*engine, owner), horizon);
}

// Whether a new entry surely fits the memory limit, and its writer need not pack.
inline bool HasEasyRoom(const Table& table, const Key& key, std::string_view value) {
  const std::size_t most_bytes = Heap::Footprint(sizeof(Box) + key.text.size() + value.size());
  return table.HasRoom(Table::kBytesPerEntry + static_cast<std::int64_t>(most_bytes)) &&
         !table.needs_packing();
}

// Runs a rule of rules/keys.h that creates an absent key or erases a string. The rule sees the time
// only if the key is absent.
Verdict TryDecide(Engine* engine, Space space, std::string_view text, auto rule) {
  if (engine == nullptr || engine->forked()) return Verdict::kUnsure;
  Table& table = engine->table();
  const Key key = engine->MakeKey(space, text);
  engine->Prefetch(key);
  Shard& shard = table.ShardOf(key.hash);
  table.Acquire(shard);
  const ReleaseOnExit release(shard.lock);
  if (engine->has_watches(shard)) return Verdict::kUnsure;

  if (Slot* const slot = table.Find(key)) {
    const Entry entry = table.codec().Unpack(*slot);
    if (slot->near_deadline() <= engine->clock().Horizon() || entry.type() != Type::kString) {
      return Verdict::kUnsure;
    }
    const Decision decision = rule(Current{.exists = true, .value = entry.value()});
    if (!decision) return Verdict::kRefused;
    ONCE_ASSERT(decision->kind == Change::Kind::kErase);
    table.Destroy(*slot);
    return Verdict::kWon;
  }
  const Millis now = engine->clock().Now();
  const Decision decision = rule(Current{.now = now});
  if (!decision) return Verdict::kRefused;
  ONCE_ASSERT(decision->kind == Change::Kind::kPut);
  if (!HasEasyRoom(table, key, decision->value)) return Verdict::kUnsure;
  table.Insert(table.codec().Pack(key, decision->value, decision->deadline), now);
  engine->NoteUse();
  return Verdict::kWon;
}

// Runs a rule of rules/requests.h that names no token, and applies its change if that is to keep
// the request, to create it, or to finish it. Otherwise this returns false, and the rule must run
// again. `key` has been prefetched.
bool TryUpdateRequest(Engine& engine, const Key& key, auto rule) {
  Table& table = engine.table();
  Shard& shard = table.ShardOf(key.hash);
  table.Acquire(shard);
  const ReleaseOnExit release(shard.lock);
  Tally<std::uint64_t>& fence = engine.fence(shard.number);
  Current current{.now = engine.clock().Now(), .fence = fence.get() + 1};
  Slot* const slot = table.Find(key);
  if (slot != nullptr) {
    if (!slot->boxed() || slot->near_deadline() < current.now) return false;
    current.exists = true;
    current.value = slot->box()->value();
    current.deadline = slot->deadline();
  }
  const Change change = rule(current);
  if (change.kind != Change::Kind::kKeep) {
    if (change.kind != Change::Kind::kPut || change.deadline < current.now ||
        RequestEntry::IsOpen(change.value) == current.exists ||
        !HasEasyRoom(table, key, change.value)) {
      return false;
    }
    RequestMarks& marks = engine.request_marks(shard.number);
    const Slot entry = table.codec().Pack(key, change.value, change.deadline);
    if (slot == nullptr) {
      table.Insert(entry, current.now);
      absl::Cleanup undo = [&] { table.Destroy(*table.Find(key)); };
      marks.Add(*Mark::Of(entry), table, current.now);
      std::move(undo).Cancel();
    } else {
      const Slot before = *slot;
      table.Replace(*slot, entry);
      if (const std::optional<Mark> mark = Mark::Of(before)) marks.Remove(*mark, table);
      table.codec().Delete(before.box());
    }
  }
  if (change.takes_fence) fence.Set(current.fence);
  if (change.event) Engine::Count(shard, *change.event);
  engine.NoteUse();
  return true;
}

// Consumes a batch, loading each token's bucket some way ahead, in a durable store too. Calls
// `settle(i, owner, verdict)` for each token that did not win. `owners` has one for each, or one
// for all.
[[gnu::always_inline]] inline void TryConsumeMany(Engine& engine, std::span<const Token> tokens,
                                                  std::span<const std::string_view> owners,
                                                  auto settle) {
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
    const Verdict verdict = engine.log() != nullptr
                                ? Verdict::kUnsure
                                : TryConsume(engine.table(), TokenKey(engine, tokens[i]), spot,
                                             OwnerTag(engine, owner), horizon);
    if (verdict != Verdict::kWon) settle(i, owner, verdict);
    if (verdict == Verdict::kUnsure) horizon = engine.clock().Horizon();  // It may have waited.
  }
}

}  // namespace once::internal

#endif  // ONCE_ENGINE_SHORTCUTS_H_
