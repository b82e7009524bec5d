// A lock is an entry of `kLockSpace` whose value is its holder's secret and whose deadline is the
// end of the lease.

#include "once/locks.h"

#include <string>

#include "api/call.h"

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
  const auto rule = [&](const Current& current) {
    return IfEqual(current, secret, Change::SetDeadline(current.now + lease.count()));
  };
  return backend.Decide(internal::kLockSpace, name, Backend::Needs::kString, rule, position);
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
  std::uint64_t fence = 0;
  const auto rule = [&](const Current& current) {
    internal::Decision decision = ClaimRule(current, Holding::BytesOf(secret), lease.count());
    if (decision) decision->takes_fence = true;
    fence = current.fence;
    return decision;
  };
  const Outcome outcome =
      backend.Decide(internal::kLockSpace, name, Backend::Needs::kAnyType, rule, position);
  if (!outcome.won()) return outcome.error() ? Result(outcome.status()) : Result::Refused();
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
