#include "engine/sweeps.h"

#include <string>
#include <utility>
#include <vector>

#include "engine/tokens.h"
#include "engine/transaction.h"
#include "rules/entries.h"
#include "rules/request_entry.h"
#include "rules/request_name.h"

namespace once::internal {
namespace {

// Counts the request if the purge covers it, and returns whether to erase it.
bool PurgesRequest(Purge& purge, std::string_view scope, const RequestEntry& request, Millis now) {
  if (scope != purge.name || request.released()) return false;
  const bool running = request.RunningAt(now);
  ++(running ? purge.running : request.done() ? purge.done : purge.unknown);
  return !running;
}

}  // namespace

int ThousandthsAt(Engine& engine, std::uint64_t cursor) {
  const std::size_t shard = Table::ShardOfCursor(cursor);
  return cursor == 0 ? 1000 : static_cast<int>(shard * 1000 / engine.table().shards().size());
}

std::uint64_t MeasureStep(Engine& engine, std::uint64_t cursor, UsageVisitor visit) {
  Table& table = engine.table();
  if (Table::ShardOfCursor(cursor) >= table.shards().size()) return 0;
  Transaction transaction(engine);
  transaction.LockCursor(cursor);
  std::string key;
  return table.Scan(cursor, kSweepSlots / Bucket::kSlots, [&](const Slot& slot) {
    const Space space = slot.space();
    const std::int64_t bytes = Table::BytesOf(slot);
    if (space == kTokenSpace) return visit(space, table.codec().Unpack(slot).value(), bytes);
    if (space != kRequestSpace && space < kTicketSpace) return visit(space, {}, bytes);
    table.codec().UnpackKey(slot, key);
    visit(space, space == kRequestSpace ? SplitRequestName(key).scope : PurposeOf(key), bytes);
  });
}

absl::StatusOr<std::uint64_t> PurgeStep(Engine& engine, std::uint64_t cursor, Purge& purge,
                                        Position& position) {
  Transaction transaction(engine);
  transaction.LockCursor(cursor);
  const Millis now = transaction.now();
  const OwnerTag owner(engine, purge.name.value_or(""));
  const auto purges_token = [&](std::string_view tag) {
    const bool covered = !purge.name || tag == owner.value();
    purge.tokens += covered ? 1 : 0;
    return covered;
  };
  const auto purges = [&](Space space, std::string_view key, std::string_view value) {
    if (space == kTokenSpace) return purge.of == Purge::Of::kTokens && purges_token(value);
    if (space != kRequestSpace) return false;
    const std::string_view scope = SplitRequestName(key).scope;
    const RequestEntry request = RequestEntry::Decode(value);
    if (purge.of == Purge::Of::kRequests) return PurgesRequest(purge, scope, request, now);
    return request.released() && purges_token(OwnerTag(engine, scope).value());
  };

  std::vector<std::pair<Space, std::string>> doomed;
  const auto visit = [&](Space space, std::string_view key, const Entry& entry) {
    if (purges(space, key, entry.value()) && !purge.dry_run) doomed.emplace_back(space, key);
  };
  const std::uint64_t next = transaction.Scan(cursor, kSweepSlots, visit);
  if (doomed.empty()) return next;
  for (const auto& [space, key] : doomed) transaction.Erase(engine.MakeKey(space, key));
  if (absl::Status status = transaction.Commit(position); !status.ok()) return status;
  return next;
}

}  // namespace once::internal
