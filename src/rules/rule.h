// A rule is a pure function from an entry, the time and a fresh fencing number to what the entry
// becomes. A local store runs it under the shard's lock. A remote one runs it between a read and a
// compare-and-swap, perhaps more than once; the last run counts.

#ifndef ONCE_RULES_RULE_H_
#define ONCE_RULES_RULE_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "rules/spaces.h"

namespace once::internal {

// When something that starts at `now` ends. `ttl` may be `kNever`.
constexpr Millis DeadlineAfter(Millis now, Millis ttl) {
  return ttl == kNever ? kNever : now + ttl;
}

// What a rule sees.
struct Current {
  bool exists = false;
  Type type = Type::kString;
  std::string_view value{};
  Millis deadline = kNever;

  Millis now = 0;
  std::uint64_t fence = 0;  // Higher than any that a rule has taken for this key.

  // Only in an update that names a token: its deadline, if it is live and the owner's.
  std::optional<Millis> token_deadline{};
};

// What a rule decides.
struct Change {
  enum class Kind : std::uint8_t { kKeep, kPut, kSetDeadline, kErase };

  static Change Keep() { return {}; }
  // `value` must outlive the update.
  static Change Put(std::string_view value, Millis deadline) {
    return {.kind = Kind::kPut, .value = value, .deadline = deadline};
  }
  static Change SetDeadline(Millis deadline) {
    return {.kind = Kind::kSetDeadline, .deadline = deadline};
  }
  static Change Erase() { return {.kind = Kind::kErase}; }

  Kind kind = Kind::kKeep;
  std::string_view value{};
  Millis deadline = kNever;
  bool takes_fence = false;
  bool ignores_memory_limit = false;  // This write may grow a full store.
  bool spends_token = false;          // Erases the update's token in the same atomic step.
  // The rule recognizes this write as its own when it sees it. So if the reply to the write is
  // lost, a backend may read again and rerun the rule. After any other write, that is an error.
  // With `kKeep`, it means that the rule reports such an earlier write as a win.
  bool repeatable = false;
  std::optional<Event> event{};
};

using Rule = absl::FunctionRef<Change(const Current&)>;

}  // namespace once::internal

#endif  // ONCE_RULES_RULE_H_
