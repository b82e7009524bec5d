#include "store/token_rules.h"

namespace once::internal {

void IssueToken(Transaction& transaction, const Key& key, std::string_view owner, Millis ttl) {
  transaction.Put(key, OwnerTag(transaction.engine(), owner).value(), transaction.now() + ttl);
  transaction.Count(Event::kIssued);
}

std::optional<Millis> FindToken(Transaction& transaction, const Key& key, std::string_view owner) {
  const std::optional<Entry> entry = transaction.Get(key);
  if (!entry || entry->value() != OwnerTag(transaction.engine(), owner).value()) {
    return std::nullopt;
  }
  return entry->deadline();
}

bool ConsumeToken(Transaction& transaction, const Key& key, std::string_view owner) {
  const bool won = FindToken(transaction, key, owner) && transaction.Erase(key);
  transaction.Count(won ? Event::kConsumed : Event::kRefused);
  return won;
}

}  // namespace once::internal
