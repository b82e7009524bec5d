// What a token is in the table, and how a transaction issues and consumes one.

#ifndef ONCE_STORE_TOKEN_RULES_H_
#define ONCE_STORE_TOKEN_RULES_H_

#include <cstdint>
#include <string_view>

#include "once/token.h"
#include "store/siphash.h"
#include "store/transaction.h"

namespace once::internal {

// The key views `token`.
[[gnu::always_inline]] inline Key TokenKey(Engine& engine, const Token& token) {
  return engine.table().codec().MakeRandomKey(token.bytes().data());
}

// A token's value, which always fits its slot: the owner itself, or if that has more than 8 bytes,
// its hash under the store's secret.
struct OwnerTag {
  [[gnu::always_inline]] OwnerTag(const Engine& engine, std::string_view owner)
      : word(owner.size() <= sizeof word ? LoadPadded(owner)
                                         : SipHash(engine.owner_secret(), owner)),
        size(static_cast<unsigned>(std::min(owner.size(), sizeof word))) {}

  [[nodiscard]] std::string_view value() const {
    return {reinterpret_cast<const char*>(&word), size};
  }

  std::uint64_t word;
  unsigned size;
};

// In each of these, `key` is a `TokenKey` that the transaction holds.

// The token is a `RandomToken`, and the arguments have passed `CheckIssue`.
void IssueToken(Transaction& transaction, const Key& key, std::string_view owner, Millis ttl);

// The token's deadline, if it is live and belongs to `owner`.
std::optional<Millis> FindToken(Transaction& transaction, const Key& key, std::string_view owner);

// Returns whether it won.
bool ConsumeToken(Transaction& transaction, const Key& key, std::string_view owner);

}  // namespace once::internal

#endif  // ONCE_STORE_TOKEN_RULES_H_
