#include "store/key_shortcuts.h"

#include "absl/cleanup/cleanup.h"
#include "store/backend.h"

namespace once::internal {
namespace {

// Gives `decide` the key's slot, which is null or surely live, under the key's lock.
Verdict WithSlot(Engine& engine, const Key& key, auto decide) {
  if (engine.forked()) return Verdict::kUnsure;
  engine.Prefetch(key);
  Shard& shard = engine.table().ShardOf(key.hash);
  engine.table().Acquire(shard);
  const absl::Cleanup release = [&shard] { shard.lock.Release(); };
  Slot* const slot = engine.table().Find(key);
  if (engine.has_watches(shard.number) ||
      (slot != nullptr && slot->near_deadline() <= engine.clock().Horizon())) {
    return Verdict::kUnsure;
  }
  return decide(slot);
}

}  // namespace

Verdict TryClaim(Engine& engine, std::string_view text, std::string_view value, Millis ttl) {
  const Key key = engine.MakeKey(Database(0), text);
  return WithSlot(engine, key, [&](const Slot* slot) {
    if (slot != nullptr) return Verdict::kRefused;
    Table& table = engine.table();
    const std::size_t most_bytes = Heap::Footprint(sizeof(Box) + text.size() + value.size());
    if (!table.HasRoom(Table::kBytesPerEntry + static_cast<std::int64_t>(most_bytes)) ||
        table.needs_packing()) {
      return Verdict::kUnsure;
    }
    const Millis now = engine.clock().Now();
    table.Insert(table.codec().Pack(key, value, DeadlineAfter(now, ttl)), now);
    return Verdict::kWon;
  });
}

Verdict TryEraseIfEqual(Engine& engine, Space space, std::string_view text,
                        std::string_view expected) {
  return WithSlot(engine, engine.MakeKey(space, text), [&](Slot* slot) {
    if (slot == nullptr) return Verdict::kRefused;
    const Entry entry = engine.table().codec().Unpack(*slot);
    if (entry.type() != Type::kString) return Verdict::kUnsure;
    if (entry.value() != expected) return Verdict::kRefused;
    engine.table().Destroy(*slot);
    return Verdict::kWon;
  });
}

}  // namespace once::internal
