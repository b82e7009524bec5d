#include "remote/undo.h"

#include "rules/request_entry.h"

namespace once::remote {

using internal::Change;
using internal::Current;
using internal::RequestEntry;

std::optional<Undo> Undo::Of(internal::Space space, const Current& before, const Change& change) {
  Undo undo;
  undo.request_ = space == internal::kRequestSpace;
  if (!undo.request_ && space != internal::kLockSpace) return std::nullopt;
  if (change.kind != Change::Kind::kPut || !change.takes_fence) return std::nullopt;
  undo.secret_ = undo.request_ ? RequestEntry::Decode(change.value).attempt : change.value;
  undo.before_ = before.value;
  undo.deadline_before_ = before.deadline;
  return undo;
}

bool Undo::Happened(const Current& current) const {
  if (!request_) return current.value == secret_;
  const RequestEntry entry = RequestEntry::Decode(current.value);
  return entry.open() && entry.attempt == secret_;
}

bool Undo::Lapsed(const Current& current) const {
  return request_ && Happened(current) &&
         RequestEntry::Decode(current.value).UnknownAt(current.now);
}

Change Undo::Apply(const Current& current, internal::RequestRules& rules) const {
  Change change;
  if (!Happened(current)) {
    if (current.value != before_) return Change::Keep();
    // The write may still be on its way. It fails once a higher fencing number has been taken.
    change = current.exists ? Change::SetDeadline(current.deadline) : Change::Erase();
    change.takes_fence = true;
  } else if (RequestEntry::Decode(before_).open()) {
    // It took over from an attempt whose work may have happened, so that must stay unknown.
    change = Change::Put(before_, deadline_before_);
  } else {
    change = request_ ? rules.Release(current, secret_) : Change::Erase();
  }
  change.ignores_memory_limit = true;
  return change;
}

}  // namespace once::remote
