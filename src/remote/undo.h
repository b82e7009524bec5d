// Takes back a begin or an acquisition that may have happened, for a caller who got an error and so
// will neither do the work nor release the entry.

#ifndef ONCE_REMOTE_UNDO_H_
#define ONCE_REMOTE_UNDO_H_

#include <optional>
#include <string>
#include <string_view>

#include "rules/requests.h"
#include "rules/rule.h"

namespace once::remote {

class Undo {
 public:
  // Nothing unless `change`, made to the entry `before`, begins a request or acquires a lock.
  static std::optional<Undo> Of(internal::Space space, const internal::Current& before,
                                const internal::Change& change);

  // Whether the begin did happen, and its lease has already ended.
  [[nodiscard]] bool Lapsed(const internal::Current& current) const;

  // The rule that takes the write back. The result views this object or `rules`.
  internal::Change Apply(const internal::Current& current, internal::RequestRules& rules) const;

 private:
  Undo() = default;

  [[nodiscard]] bool Happened(const internal::Current& current) const;

  bool request_ = false;
  std::string secret_;  // The request's attempt, or the lock's value.
  std::string before_;  // Empty if there was no entry.
  internal::Millis deadline_before_ = 0;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_UNDO_H_
