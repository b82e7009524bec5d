#include "engine/requests.h"

#include "engine/tokens.h"

namespace once::internal {
namespace {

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
}

}  // namespace once::internal
