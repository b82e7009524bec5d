// What a token is in the table, and how a transaction issues and consumes one.

#ifndef ONCE_ENGINE_TOKENS_H_
#define ONCE_ENGINE_TOKENS_H_

#include <cstdint>
#include <string_view>

#include "engine/transaction.h"
#include "once/token.h"

namespace once::internal {

// SipHash-2-4, a keyed cryptographic hash for short input. OpenSSL has it only behind a context
// that costs more to set up than a whole consume.
std::uint64_t SipHash(Bits secret, std::string_view text);

// The key views `token`.
[[gnu::always_inline]] inline Key TokenKey(Engine& engine, const Token& token) {
  return engine.table().codec().MakeRandomKey(token.bytes().data());
}

// No store has the nil token, so malformed text is refused and counted like any unknown token.
[[gnu::always_inline]] inline Token TokenOrNil(std::string_view text) {
  return Token(std::bit_cast<Token::Bytes>(ReadDashedUuid(text).value_or(Bits())));
}

// A token's value, which always fits its slot: the owner itself, or if that has more than 8 bytes,
// its hash under the store's secret.
struct OwnerTag {
  [[gnu::always_inline]] OwnerTag(const Engine& engine, std::string_view owner)
      : word(Fits(owner) ? LoadPadded(owner) : SipHash(engine.owner_secret(), owner)),
        size(static_cast<unsigned>(std::min(owner.size(), sizeof word))) {}

  static bool Fits(std::string_view owner) { return owner.size() <= sizeof word; }

  [[nodiscard]] std::string_view value() const {
    return {reinterpret_cast<const char*>(&word), size};
  }

  std::uint64_t word;
  unsigned size;
};

// In each of these, `key` is a `TokenKey` that the transaction holds.

// The token is a `RandomToken`, and the arguments have passed `CheckIssue`.
inline void IssueToken(Transaction& transaction, const Key& key, std::string_view owner,
                       Millis ttl) {
  transaction.Put(key, OwnerTag(transaction.engine(), owner).value(), transaction.now() + ttl);
  transaction.Count(Event::kIssued);
}

// The token's deadline, if it is live and belongs to `owner`. No token belongs to an owner that
// `CheckIssue` refuses, so any text may be given.
inline std::optional<Millis> FindToken(Transaction& transaction, const Key& key,
                                       std::string_view owner) {
  const std::optional<Entry> entry = transaction.Get(key);
  if (!entry || entry->value() != OwnerTag(transaction.engine(), owner).value()) {
    return std::nullopt;
  }
  return entry->deadline();
}

// Returns whether it won.
inline bool ConsumeToken(Transaction& transaction, const Key& key, std::string_view owner) {
  const bool won = FindToken(transaction, key, owner) && transaction.Erase(key);
  transaction.Count(won ? Event::kConsumed : Event::kRefused);
  return won;
}

}  // namespace once::internal

#endif  // ONCE_ENGINE_TOKENS_H_
