#include "store/rule.h"

#include "store/transaction.h"

namespace once::internal {

Change Apply(Transaction& transaction, const Key& key, Rule rule, Current current) {
  current.now = transaction.now();
  current.fence = transaction.NextFence(key);
  const std::optional<Entry> entry = transaction.Get(key);
  if (entry) {
    current.exists = true;
    current.type = entry->type();
    current.value = entry->value();
    current.deadline = entry->deadline();
  }
  const Change change = rule(current);
  if (change.takes_fence) transaction.TakeFence(key);
  if (change.ignores_memory_limit) transaction.IgnoreMemoryLimit();
  if (change.event) transaction.Count(*change.event);
  switch (change.kind) {
    case Change::Kind::kKeep:
      break;
    case Change::Kind::kPut:
      transaction.Put(key, change.value, change.deadline);
      break;
    case Change::Kind::kSetDeadline:
      transaction.SetDeadline(key, change.deadline);
      break;
    case Change::Kind::kErase:
      transaction.Erase(key);
      break;
  }
  return change;
}

}  // namespace once::internal
