// The rules of keys, and of locks, which are keys of their own space. See rule.h. Each gives the
// change to make if the caller wins, or nothing if it is refused.

#ifndef ONCE_RULES_KEYS_H_
#define ONCE_RULES_KEYS_H_

#include <optional>
#include <string_view>

#include "rules/rule.h"

namespace once::internal {

using Decision = std::optional<Change>;

// `ttl` may be `kNever`.
inline Decision ClaimRule(const Current& current, std::string_view value, Millis ttl) {
  if (current.exists) return std::nullopt;
  return Change::Put(value, DeadlineAfter(current.now, ttl));
}

inline Decision IfPresent(const Current& current, const Change& change) {
  return current.exists ? Decision(change) : std::nullopt;
}

inline Decision IfEqual(const Current& current, std::string_view expected, const Change& change) {
  return current.value == expected ? IfPresent(current, change) : std::nullopt;
}

}  // namespace once::internal

#endif  // ONCE_RULES_KEYS_H_
