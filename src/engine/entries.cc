#include "engine/entries.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/prefetch.h"

namespace once::internal {
namespace {

constexpr std::size_t kPrefetchedBytes = 512;  // Of a ticket's value.

// `current` then views `entry`.
void Show(const Entry& entry, Current& current) {
  current.exists = true;
  current.value = entry.value();
  current.deadline = entry.deadline();
}

void Make(Transaction& transaction, const Key& key, const Change& change) {
  if (change.kind == Change::Kind::kPut && !change.ignores_memory_limit) {
    transaction.Put(key, change.value, change.deadline);
    if (change.event) transaction.Count(*change.event);
  } else if (change.kind != Change::Kind::kKeep || change.event) {
    transaction.Apply(key, [&](const Current&) { return change; });
  }
}

// Holds the shards of a few keys, which it takes in order.
class HeldShards {
 public:
  HeldShards(Table& table, std::span<const Key> keys) : table_(table) {
    // Spare places repeat a shard. Sorting three random numbers with branches would mispredict.
    static_assert(kMostJointEntries == 3);
    const std::uint32_t a = table.ShardNumber(keys.front().hash);
    const std::uint32_t b = table.ShardNumber(keys[keys.size() / 2].hash);
    const std::uint32_t c = table.ShardNumber(keys.back().hash);
    const std::uint32_t low = std::min(a, std::min(b, c));
    const std::uint32_t high = std::max(a, std::max(b, c));
    numbers_ = {low, a + b + c - low - high, high};
    ForEach([&](Shard& shard) { table.AcquireOneOfMany(shard); });
  }
  ~HeldShards() {
    ForEach([](Shard& shard) {
      shard.lock.AssertHeld();
      shard.lock.Release();
    });
  }
  HeldShards(const HeldShards&) = delete;
  HeldShards& operator=(const HeldShards&) = delete;

 private:
  void ForEach(auto visit) {
    for (std::size_t i = 0; i < numbers_.size(); ++i) {
      if (i == 0 || numbers_[i] != numbers_[i - 1]) visit(table_.shards()[numbers_[i]]);
    }
  }

  Table& table_;
  std::array<std::uint32_t, kMostJointEntries> numbers_{};
};

// The shortcut of a store with no journal; see shortcuts.h. It has no watches to tell, since only a
// database's keys have any. It changes nothing if it throws, or if it returns false, which it does
// for an expired entry and near the memory limit.
template <std::size_t kCount>
bool TryUpdate(Engine& engine, std::span<const Key, kCount> keys, JointRule rule) {
  Table& table = engine.table();
  Codec& codec = table.codec();
  // The entries that are not in the table: first the new ones, and then those that they replaced.
  std::array<Slot, kCount> loose{};
  const absl::Cleanup free_loose = [&] {
    for (const Slot& slot : loose) {
      if (slot.boxed()) codec.Delete(slot.box());
    }
  };
  const HeldShards held(table, keys);
  const Millis now = engine.clock().Now();

  std::array<Slot*, kCount> slots;
  std::array<Entry, kCount> found;
  std::array<Current, kCount> current;
  for (std::size_t i = 0; i < kCount; ++i) {
    current[i].now = now;
    slots[i] = table.Find(keys[i]);
    if (slots[i] == nullptr) continue;
    if (slots[i]->near_deadline() < now) return false;
    Show(found[i] = codec.Unpack(*slots[i]), current[i]);
  }
  std::array<Change, kCount> changes;
  rule(current, changes);

  std::int64_t new_bytes = 0;
  for (std::size_t i = 0; i < kCount; ++i) {
    const Change& change = changes[i];
    if (change.kind == Change::Kind::kKeep || change.kind == Change::Kind::kErase) continue;
    ONCE_ASSERT(change.deadline >= now);
    const bool puts = change.kind == Change::Kind::kPut;
    loose[i] = codec.Pack(keys[i], puts ? change.value : current[i].value, change.deadline);
    new_bytes += Table::kBytesPerEntry + (loose[i].boxed() ? loose[i].box()->bytes() : 0);
  }
  if (new_bytes > 0 && (!table.HasRoom(new_bytes) || table.needs_packing())) return false;

  // Only an insertion can fail, so those come first. One may move the other slots of its shard.
  std::size_t passed = 0;
  bool moved = false;
  const auto inserts = [&](std::size_t i) {
    return slots[i] == nullptr && changes[i].kind == Change::Kind::kPut;
  };
  absl::Cleanup take_back = [&] {
    for (std::size_t i = 0; i < passed; ++i) {
      if (inserts(i)) table.Destroy(*table.Find(keys[i]));
    }
  };
  for (; passed < kCount; ++passed) {
    if (!inserts(passed)) continue;
    table.Insert(std::exchange(loose[passed], {}), now);
    moved = true;
  }
  std::move(take_back).Cancel();

  for (std::size_t i = 0; i < kCount; ++i) {
    if (slots[i] == nullptr || changes[i].kind == Change::Kind::kKeep) continue;
    Slot& slot = moved ? *table.Find(keys[i]) : *slots[i];
    const Slot after = std::exchange(loose[i], slot);
    after.empty() ? table.Remove(slot) : table.Replace(slot, after);
  }
  if (const std::optional<Event> event = changes[0].event) {
    Shard& shard = table.ShardOf(keys[0].hash);
    shard.lock.AssertHeld();
    Engine::Count(shard, *event);
  }
  engine.NoteUse();
  return true;
}

}  // namespace

void TransactedEntries::Name(std::size_t index, Space space, std::string_view key) {
  keys_[index] = engine_.MakeKey(space, key);
  engine_.Prefetch(keys_[index]);
}

absl::Status TransactedEntries::Update(Cohort, std::size_t count, JointRule rule) {
  return Transact(keys(count), [&](Transaction& transaction) {
    std::array<std::optional<Entry>, kMostJointEntries> found;
    std::array<Current, kMostJointEntries> current;
    std::array<Change, kMostJointEntries> changes;
    for (std::size_t i = 0; i < count; ++i) {
      current[i].now = transaction.now();
      const std::optional<Entry>& entry = found[i] = transaction.Get(keys_[i]);
      if (entry) Show(*entry, current[i]);
    }
    rule(std::span(current).first(count), std::span(changes).first(count));
    for (std::size_t i = 0; i < count; ++i) Make(transaction, keys_[i], changes[i]);
  });
}

absl::Status TransactedEntries::Glance(Cohort, std::string_view,
                                       absl::FunctionRef<void(std::string_view value)> visit) {
  const Key& key = keys_.front();
  if (!holds_locks()) {
    // This lock is given up again, so that the update can take its own in order. It is the update
    // that finds out whether the entry has expired.
    Table& table = engine_.table();
    Shard& shard = table.ShardOf(key.hash);
    table.Acquire(shard);
    const ReleaseOnExit release(shard.lock);
    if (const Slot* const slot = table.Find(key)) {
      const Entry entry = table.codec().Unpack(*slot);
      // The update will copy the payload, and count its event.
      const std::string_view start = entry.value().substr(0, kPrefetchedBytes);
      for (std::size_t at = start.size(); at > 0; at -= std::min<std::size_t>(at, 64)) {
        __builtin_prefetch(&start[at - 1]);
      }
      PrefetchToWrite(shard.events[static_cast<std::size_t>(Event::kTicketRedeemed)]);
      visit(entry.value());
      return absl::OkStatus();
    }
  }
  // No update follows a miss, so the miss must commit: its answer depends on the journal too.
  return Transact(keys(1), [&](Transaction& transaction) {
    if (const std::optional<Entry> entry = transaction.Get(key)) visit(entry->value());
  });
}

absl::Status LocalEntries::Update(Cohort cohort, std::size_t count, JointRule rule) {
  if (engine().log() == nullptr) {
    const bool done = count == 1
                          ? TryUpdate<1>(engine(), keys(count).first<1>(), rule)
                          : count == 3 && TryUpdate<3>(engine(), keys(count).first<3>(), rule);
    if (done) return absl::OkStatus();
  }
  return TransactedEntries::Update(cohort, count, rule);
}

absl::Status LocalEntries::Transact(std::span<const Key> keys,
                                    absl::FunctionRef<void(Transaction&)> work) {
  Transaction transaction(engine());
  transaction.Lock(keys);
  work(transaction);
  return transaction.Commit(position_);
}

}  // namespace once::internal
