// The rules of locks. See keys.h. A lock is an entry of `kLockSpace` whose value is its holder's
// secret and whose deadline is the end of the lease. Releasing it is a compare-and-delete.

#ifndef ONCE_RULES_LOCKS_H_
#define ONCE_RULES_LOCKS_H_

#include <string_view>

#include "rules/keys.h"
#include "rules/rule.h"

namespace once::internal {

// The winner's fencing number is `current.fence`. The holder itself wins again, with a new number,
// so that a client whose reply was lost can ask a second time.
inline Decision AcquireRule(const Current& current, std::string_view holder, Millis lease) {
  if (current.exists && current.value != holder) return std::nullopt;
  Change change = Change::Put(holder, current.now + lease);
  change.takes_fence = true;
  return change;
}

inline Decision RenewRule(const Current& current, std::string_view holder, Millis lease) {
  return IfEqual(current, holder, Change::SetDeadline(current.now + lease));
}

}  // namespace once::internal

#endif  // ONCE_RULES_LOCKS_H_
