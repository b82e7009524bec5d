#include "engine/requests.h"

#include <charconv>

#include "engine/tokens.h"
#include "rules/checks.h"
#include "rules/request_entry.h"

namespace once::internal {
namespace {

using Mark = RequestMarks::Mark;

// The low half of a cursor, which never changes for a key. The high half is the shard's number.
std::uint64_t PlaceOf(const Mark& mark) { return mark.hash >> 32; }

// Whether the request is no longer open after this change.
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

}  // namespace

RequestKeys::RequestKeys(Engine& engine, std::string_view name, const IssuedToken* issued)
    : RequestKeys(engine, engine.MakeKey(kRequestSpace, name), issued) {}

RequestKeys::RequestKeys(Engine& engine, const Key& key, const IssuedToken* issued)
    : keys_{key}, issued_(issued) {
  engine.Prefetch(keys_[0]);
  if (issued == nullptr) return;
  keys_[1] = TokenKey(engine, issued->token);
  engine.PrefetchToken(keys_[1]);
}

void RequestKeys::Apply(Transaction& transaction, Rule rule) const {
  const auto& [key, token_key] = keys_;
  Engine& engine = transaction.engine();
  const Millis token_deadline =
      issued_ != nullptr ? FindToken(transaction, token_key, issued_->owner).value_or(0) : 0;
  Millis returned_until = 0;
  const auto with_token = [&](const Current& current) {
    const Change wanted = rule(current);
    if (!ReturnsToken(wanted)) return wanted;
    returned_until = wanted.deadline;
    return Change::Erase();
  };
  const Change change =
      transaction.Apply(key, issued_ != nullptr ? Rule(with_token) : rule, token_deadline);
  if (change.spends_token) ConsumeToken(transaction, token_key, issued_->owner);
  if (returned_until != 0) ReturnToken(transaction, token_key, issued_->owner, returned_until);

  // A rollback puts back the mark of any request that it restores.
  RequestMarks& marks = engine.request_marks(engine.table().ShardNumber(key.hash));
  if (change.takes_fence) {
    marks.Add({key.hash, key.hi}, engine.table(), transaction.now());
  } else if (Ends(change) && transaction.status().ok()) {
    marks.Strike({key.hash, key.hi}, engine.table(), transaction.now());
  }
}

absl::StatusOr<std::string> ScanUnknownRequests(Transaction& transaction, std::string_view cursor,
                                                RequestVisitor visit) {
  constexpr std::size_t kPageSize = 100;
  // Every other caller waits for a page, so it ends early among many requests that are running.
  constexpr std::size_t kMostLookups = 20'000;
  Engine& engine = transaction.engine();
  const std::size_t shards = engine.table().shards().size();
  std::uint64_t from = 0;
  const auto [end, error] = std::from_chars(cursor.begin(), cursor.end(), from);
  if (error != std::errc() || end != cursor.end() || from >> 32 >= shards) {
    return BadArgument("cursor", "must be 0 or come from the previous page");
  }
  Table& table = engine.table();
  const Millis now = transaction.now();
  std::size_t visited = 0;
  std::size_t lookups = 0;
  std::string name;
  for (std::uint32_t shard = Table::ShardOfCursor(from); shard < shards; ++shard) {
    const std::uint64_t start = std::uint64_t{shard} << 32;
    if (lookups >= kMostLookups) return std::to_string(start);
    const std::span<const Mark> marks = engine.request_marks(shard).Prune(table, now);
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

}  // namespace once::internal
