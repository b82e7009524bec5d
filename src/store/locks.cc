// A lock is an entry of `kLockSpace` whose value is its holder's secret and whose deadline is the
// end of the lease.

#include "once/locks.h"

#include <string>

#include "store/holding_call.h"
#include "store/waiting.h"

namespace once {
namespace {

using internal::AwaitAs;
using internal::Backend;
using internal::Change;
using internal::Current;
using internal::DeferAs;
using internal::Holding;
using internal::Position;
using std::string_view;
using std::chrono::milliseconds;

Outcome RenewLock(Backend& backend, Position& position, string_view name, string_view secret,
                  milliseconds lease) {
  if (absl::Status status = internal::CheckTtl("lease", lease.count()); !status.ok()) {
    return Outcome(std::move(status));
  }
  bool held = false;
  const auto rule = [&](const Current& current) {
    held = current.exists && current.value == secret;
    return held ? Change::SetDeadline(current.now + lease.count()) : Change::Keep();
  };
  absl::Status status = backend.Update(internal::kLockSpace, name, rule, position);
  return status.ok() ? Outcome::WonIf(held) : Outcome(std::move(status));
}

Outcome ReleaseLock(Backend& backend, Position& position, string_view name, string_view secret) {
  return backend.EraseIfEqual(internal::kLockSpace, name, secret, position);
}

OutcomeOf<Lease> TryLock(Backend& backend, Position& position, string_view name, milliseconds lease,
                         milliseconds wait) {
  using Result = OutcomeOf<Lease>;
  absl::Status status = internal::CheckName("name", name);
  status.Update(internal::CheckTtl("lease", lease.count()));
  status.Update(internal::CheckWait(wait));
  if (!status.ok()) return Result(std::move(status));

  const Token secret = backend.NewSecret();
  bool won = false;
  std::uint64_t fence = 0;
  const auto rule = [&](const Current& current) {
    won = !current.exists;
    if (!won) return Change::Keep();
    fence = current.fence;
    Change change = Change::Put(Holding::BytesOf(secret), current.now + lease.count());
    change.takes_fence = true;
    return change;
  };
  status = backend.Update(internal::kLockSpace, name, rule, position);
  if (!status.ok()) return Result(std::move(status));
  if (!won) return Result::Refused();
  return Result::Won(Lease(
      Holding(backend, backend.tether(), name, secret, fence, internal::PostAs<ReleaseLock>)));
}

bool IsTaken(const OutcomeOf<Lease>& outcome) { return outcome.refused(); }

}  // namespace

OutcomeOf<Lease> Locks::Acquire(string_view name, milliseconds lease, milliseconds wait) const {
  return internal::AwaitWhile<TryLock, IsTaken>(backend(), wait, name, lease, wait);
}
void Locks::Acquire(string_view name, milliseconds lease, milliseconds wait,
                    Callback<OutcomeOf<Lease>> done) const {
  internal::DeferWhile<TryLock, IsTaken>(backend(), wait, std::move(done), std::string(name), lease,
                                         wait);
}

Outcome Lease::Renew(milliseconds lease) { return AwaitAs<RenewLock>(holding_, lease); }
void Lease::Renew(milliseconds lease, Callback<Outcome> done) {
  DeferAs<RenewLock>(holding_, std::move(done), lease);
}

Outcome Lease::Release() {
  holding_.Settle();
  return AwaitAs<ReleaseLock>(holding_);
}
void Lease::Release(Callback<Outcome> done) {
  holding_.Settle();
  DeferAs<ReleaseLock>(holding_, std::move(done));
}

}  // namespace once
