#include "store/local_requests.h"

#include <algorithm>
#include <charconv>

#include "store/checks.h"
#include "store/request_entry.h"
#include "store/token_rules.h"

namespace once::internal {
namespace {

// A cursor is a shard's number and then this, which never changes for a key.
std::uint32_t PlaceOf(std::uint64_t hash) { return static_cast<std::uint32_t>(hash); }

// A request's value is too long for its slot, so it is in the box.
RequestEntry EntryOf(const Slot& slot) {
  return RequestEntry::Decode(slot.boxed() ? slot.box()->value() : std::string_view());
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
    : engine_(engine),
      lists_(engine.table().shards().size()),
      open_ones_expire_(engine.options().unknown_request_lifetime.has_value()) {
  Transaction transaction(engine);
  std::uint64_t cursor = 0;
  do {
    List& list = lists_[Table::ShardOfCursor(cursor)];
    transaction.LockCursor(cursor);
    cursor = transaction.Scan(kRequestSpace, cursor, SIZE_MAX,
                              [&](Space, std::string_view name, const Entry& entry) {
                                if (!RequestEntry::Decode(entry.value()).open()) return;
                                if (entry.deadline() != kNever) open_ones_expire_ = true;
                                const Key key = engine.MakeKey(kRequestSpace, name);
                                list.marks.push_back({key.hash, key.hi});
                              });
    Prune(list, transaction.now());
    transaction.Rollback();
  } while (cursor != 0);
}

void LocalRequests::Apply(Transaction& transaction, const RequestKeys& keys, Rule rule) {
  const auto& [key, token_key] = keys.keys_;
  List& list = lists_[engine_.table().ShardNumber(key.hash)];
  // A transaction's time is frozen, so a new time shows that it has changed no request here yet.
  if (--list.uses_until_pruning < 0 && list.last_used != transaction.now()) {
    Prune(list, transaction.now());
  }
  list.last_used = transaction.now();

  Current current;
  if (keys.issued_ != nullptr) {
    current.token_deadline = FindToken(transaction, token_key, keys.issued_->owner);
  }
  const Change change = internal::Apply(transaction, key, rule, current);
  if (change.spends_token) ConsumeToken(transaction, token_key, keys.issued_->owner);
  if (change.takes_fence) list.marks.push_back({key.hash, key.hi});
}

absl::StatusOr<std::string> LocalRequests::Scan(Transaction& transaction, std::string_view cursor,
                                                RequestVisitor visit) {
  constexpr std::size_t kPageSize = 100;
  // Every other caller waits for a page, so it ends early among many requests that are running.
  constexpr std::size_t kMostLookups = 20'000;
  std::uint64_t from = 0;
  const auto [end, error] = std::from_chars(cursor.begin(), cursor.end(), from);
  if (error != std::errc() || end != cursor.end() || from >> 32 >= lists_.size()) {
    return BadArgument("cursor", "must be 0 or come from the previous page");
  }
  const Codec& codec = engine_.table().codec();
  const Millis now = transaction.now();
  std::size_t visited = 0;
  std::size_t lookups = 0;
  std::string name;
  for (std::uint64_t shard = from >> 32; shard < lists_.size(); ++shard) {
    if (lookups >= kMostLookups) return std::to_string(shard << 32);
    std::vector<Mark>& marks = lists_[shard].marks;
    lookups += marks.size();
    std::ranges::sort(marks, {}, [](Mark mark) { return std::pair(PlaceOf(mark.hash), mark); });
    marks.erase(std::unique(marks.begin(), marks.end()), marks.end());
    std::uint64_t last = 0;
    for (const Mark& mark : marks) {
      const std::uint64_t at = shard << 32 | PlaceOf(mark.hash);
      const Slot* const slot = at >= from ? Find(mark, now) : nullptr;
      if (slot == nullptr || !EntryOf(*slot).UnknownAt(now)) continue;
      if (visited++ >= kPageSize && at != last) return std::to_string(at);
      last = at;
      codec.UnpackKey(*slot, name);
      Current current;
      current.exists = true;
      current.value = slot->box()->value();
      current.now = now;
      visit(name, current);
    }
  }
  return "0";
}

void LocalRequests::Describe(Stats& stats) {
  const Millis now = engine_.clock().Now();
  Millis oldest_lapse = now;
  for (Shard& shard : engine_.table().shards()) {
    List& list = lists_[shard.number];
    if (TryBriefly(shard.lock)) {
      Prune(list, now);
      shard.lock.Release();
    }
    stats.unknown_requests += list.unknown.get();
    oldest_lapse = std::min(oldest_lapse, list.oldest_lapse.get());
  }
  stats.oldest_unknown_age = std::chrono::milliseconds(now - oldest_lapse);
}

const Slot* LocalRequests::Find(const Mark& mark, Millis now) {
  const Slot* const found = engine_.table().Find(mark.hash, [&](const Slot& slot) {
    return slot.hi == mark.hi && slot.space() == kRequestSpace;
  });
  return found != nullptr && found->near_deadline() >= now ? found : nullptr;
}

void LocalRequests::Prune(List& list, Millis now) {
  constexpr std::size_t kSlack = 16;
  std::vector<Mark>& marks = list.marks;
  for (const Mark& mark : marks) engine_.table().SpotOf(mark.hash).Prefetch();
  std::erase_if(marks, [&](const Mark& mark) {
    const Slot* const slot = Find(mark, now);
    // Most are done, and their deadline usually shows it without a look at the value.
    if (slot == nullptr || (!open_ones_expire_ && slot->near_deadline() != Slot::kFar)) return true;
    return !EntryOf(*slot).open();
  });
  // A key that was released and begun again is listed twice.
  std::ranges::sort(marks);
  marks.erase(std::unique(marks.begin(), marks.end()), marks.end());
  if (marks.capacity() > 4 * (marks.size() + kSlack)) marks.shrink_to_fit();

  std::uint64_t unknown = 0;
  Millis oldest_lapse = kNever;
  for (const Mark& mark : marks) {
    const RequestEntry entry = EntryOf(*Find(mark, now));
    if (!entry.UnknownAt(now)) continue;
    ++unknown;
    oldest_lapse = std::min(oldest_lapse, entry.header.lease_end);
  }
  list.uses_until_pruning = static_cast<std::ptrdiff_t>(marks.size() + kSlack);
  list.unknown.Set(unknown);
  list.oldest_lapse.Set(oldest_lapse);
}

}  // namespace once::internal
