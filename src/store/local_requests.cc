#include "store/local_requests.h"

#include <algorithm>
#include <charconv>

#include "store/checks.h"
#include "store/request_entry.h"
#include "store/request_rules.h"
#include "store/token_rules.h"

namespace once::internal {
namespace {

using Mark = RequestMarks::Mark;

// A cursor is a shard's number and then this, which never changes for a key.
std::uint64_t PlaceOf(const Mark& mark) { return mark.hash >> 32; }

// Whether a request that is changed so is no longer open.
bool Ends(const Change& change) {
  return change.kind == Change::Kind::kErase ||
         (change.kind == Change::Kind::kPut && !RequestEntry::IsOpen(change.value));
}

// The token is smaller than the request that it replaces, so a full store can take it.
void ReturnToken(Transaction& transaction, const Key& key, std::string_view owner,
                 Millis deadline) {
  const OwnerTag tag(transaction.engine(), owner);
  transaction.Apply(key, [&](const Current&) {
    Change change = Change::Put(tag.value(), deadline);
    change.ignores_memory_limit = true;
    return change;
  });
}

bool TryBriefly(Lock& lock) {
  constexpr int kTries = 200;  // Longer than an ordinary operation holds it.
  for (int i = 0; i < kTries; ++i) {
    if (lock.TryAcquire()) return true;
  }
  return false;
}

}  // namespace

RequestKeys::RequestKeys(Engine& engine, std::string_view name, const IssuedToken* issued)
    : keys_{engine.MakeKey(kRequestSpace, name)}, issued_(issued) {
  engine.Prefetch(keys_[0]);
  if (issued == nullptr) return;
  keys_[1] = TokenKey(engine, issued->token);
  engine.Prefetch(keys_[1]);
}

LocalRequests::LocalRequests(Engine& engine)
    : engine_(engine), unknown_(engine.table().shards().size()) {
  Transaction transaction(engine);
  std::uint64_t cursor = 0;
  do {
    const std::uint32_t shard = Table::ShardOfCursor(cursor);
    const auto mark = [&](Space, std::string_view name, const Entry& entry) {
      if (!RequestEntry::IsOpen(entry.value())) return;
      const Key key = engine.MakeKey(kRequestSpace, name);
      engine.request_marks(shard).Add({key.hash, key.hi}, engine.table(), 0);
    };
    transaction.LockCursor(cursor);
    cursor = transaction.Scan(kRequestSpace, cursor, SIZE_MAX, mark);
    Recount(shard, transaction.now());
    transaction.Rollback();
  } while (cursor != 0);
}

void LocalRequests::Apply(Transaction& transaction, const RequestKeys& keys, Rule rule) {
  const auto& [key, token_key] = keys.keys_;
  const IssuedToken* const issued = keys.issued_;
  const Millis token_deadline =
      issued != nullptr ? FindToken(transaction, token_key, issued->owner).value_or(0) : 0;
  Millis returned_until = 0;
  const auto with_token = [&](const Current& current) {
    const Change wanted = rule(current);
    if (!ReturnsToken(wanted)) return wanted;
    returned_until = wanted.deadline;
    return Change::Erase();
  };
  const Change change =
      transaction.Apply(key, issued != nullptr ? Rule(with_token) : rule, token_deadline);
  if (change.spends_token) ConsumeToken(transaction, token_key, issued->owner);
  if (returned_until != 0) ReturnToken(transaction, token_key, issued->owner, returned_until);

  // A rollback puts back the mark of any request that it restores.
  RequestMarks& marks = engine_.request_marks(engine_.table().ShardNumber(key.hash));
  if (change.takes_fence) {
    marks.Add({key.hash, key.hi}, engine_.table(), transaction.now());
  } else if (Ends(change) && transaction.status().ok()) {
    marks.Strike({key.hash, key.hi}, engine_.table(), transaction.now());
  }
}

absl::StatusOr<std::string> LocalRequests::Scan(Transaction& transaction, std::string_view cursor,
                                                RequestVisitor visit) {
  constexpr std::size_t kPageSize = 100;
  // Every other caller waits for a page, so it ends early among many requests that are running.
  constexpr std::size_t kMostLookups = 20'000;
  std::uint64_t from = 0;
  const auto [end, error] = std::from_chars(cursor.begin(), cursor.end(), from);
  if (error != std::errc() || end != cursor.end() || from >> 32 >= unknown_.size()) {
    return BadArgument("cursor", "must be 0 or come from the previous page");
  }
  Table& table = engine_.table();
  const Millis now = transaction.now();
  std::size_t visited = 0;
  std::size_t lookups = 0;
  std::string name;
  for (std::uint32_t shard = Table::ShardOfCursor(from); shard < unknown_.size(); ++shard) {
    const std::uint64_t start = std::uint64_t{shard} << 32;
    if (lookups >= kMostLookups) return std::to_string(start);
    const std::span<const Mark> marks = engine_.request_marks(shard).Prune(table, now);
    lookups += marks.size();
    std::uint64_t last = 0;
    for (const Mark& mark : marks) {
      const std::uint64_t at = start | PlaceOf(mark);
      const Slot* const slot = at >= from ? mark.Find(table, now) : nullptr;
      if (slot == nullptr || !RequestIn(*slot).UnknownAt(now)) continue;
      if (visited++ >= kPageSize && at != last) return std::to_string(at);
      last = at;
      table.codec().UnpackKey(*slot, name);
      visit(name, {.exists = true, .value = slot->box()->value(), .now = now});
    }
  }
  return "0";
}

void LocalRequests::Describe(Stats& stats) {
  const Millis now = engine_.clock().Now();
  Millis oldest_lapse = now;
  for (Shard& shard : engine_.table().shards()) {
    if (TryBriefly(shard.lock)) {
      Recount(shard.number, now);
      shard.lock.Release();
    }
    stats.unknown_requests += unknown_[shard.number].count.get();
    oldest_lapse = std::min(oldest_lapse, unknown_[shard.number].oldest_lapse.get());
  }
  stats.oldest_unknown_age = std::chrono::milliseconds(now - oldest_lapse);
}

void LocalRequests::Recount(std::uint32_t shard, Millis now) {
  std::uint64_t count = 0;
  Millis oldest_lapse = kNever;
  for (const Mark& mark : engine_.request_marks(shard).Prune(engine_.table(), now)) {
    const RequestEntry entry = RequestIn(*mark.Find(engine_.table(), now));
    if (!entry.UnknownAt(now)) continue;
    ++count;
    oldest_lapse = std::min(oldest_lapse, entry.header.lease_end);
  }
  unknown_[shard].count.Set(count);
  unknown_[shard].oldest_lapse.Set(oldest_lapse);
}

}  // namespace once::internal
