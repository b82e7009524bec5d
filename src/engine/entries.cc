#include "engine/entries.h"

#include <array>
#include <optional>

namespace once::internal {
namespace {

void Make(Transaction& transaction, const Key& key, const Change& change) {
  if (change.kind == Change::Kind::kPut && !change.ignores_memory_limit) {
    transaction.Put(key, change.value, change.deadline);
    if (change.event) transaction.Count(*change.event);
  } else if (change.kind != Change::Kind::kKeep || change.event) {
    transaction.Apply(key, [&](const Current&) { return change; });
  }
}

}  // namespace

absl::Status TransactedEntries::Update(Cohort, std::span<const NamedEntry> names, JointRule rule) {
  const std::size_t count = names.size();
  std::array<Key, kMostJointEntries> keys;
  for (std::size_t i = 0; i < count; ++i) {
    keys[i] = engine_.MakeKey(names[i].space, names[i].key);
    engine_.Prefetch(keys[i]);
  }
  return Transact(std::span(keys).first(count), [&](Transaction& transaction) {
    std::array<std::optional<Entry>, kMostJointEntries> found;
    std::array<Current, kMostJointEntries> current;
    std::array<Change, kMostJointEntries> changes;
    for (std::size_t i = 0; i < count; ++i) {
      current[i].now = transaction.now();
      const std::optional<Entry>& entry = found[i] = transaction.Get(keys[i]);
      if (!entry) continue;
      current[i].exists = true;
      current[i].value = entry->value();
      current[i].deadline = entry->deadline();
    }
    rule(std::span(current).first(count), std::span(changes).first(count));
    for (std::size_t i = 0; i < count; ++i) Make(transaction, keys[i], changes[i]);
  });
}

absl::Status TransactedEntries::Glance(Cohort, std::string_view, NamedEntry name,
                                       absl::FunctionRef<void(std::string_view value)> visit) {
  const Key key = engine_.MakeKey(name.space, name.key);
  const auto look = [&](Transaction& transaction) {
    const std::optional<Entry> entry = transaction.Get(key);
    if (entry) visit(entry->value());
    return entry.has_value();
  };
  if (!holds_locks()) {
    // This lock is given up again, so that the update can take its own in order.
    engine_.Prefetch(key);
    Transaction brief(engine_);
    brief.Lock(key);
    if (look(brief)) return absl::OkStatus();
  }
  // No update follows a miss, so the miss must commit: its answer depends on the journal too.
  return Transact({&key, 1}, look);
}

absl::Status LocalEntries::Transact(std::span<const Key> keys,
                                    absl::FunctionRef<void(Transaction&)> work) {
  Transaction transaction(engine());
  transaction.Lock(keys);
  work(transaction);
  return transaction.Commit(position_);
}

}  // namespace once::internal
