#include "once/locks.h"

#include <string>

#include "api/call.h"
#include "api/forwarder.h"
#include "rules/locks.h"

namespace once {
namespace {

using internal::AwaitAs;
using internal::Backend;
using internal::Current;
using internal::DeferAs;
using internal::Forwarder;
using internal::Holding;
using internal::Position;
using std::string_view;
using std::chrono::milliseconds;

Outcome RenewLock(Backend& backend, Position& position, string_view name, string_view secret,
                  milliseconds lease) {
  if (absl::Status status = internal::CheckTtl("lease", lease.count()); !status.ok()) {
    return Outcome(std::move(status));
  }
  if (Forwarder* server = backend.forwarder())
    return server->RenewLock(name, secret, lease.count());
  const auto rule = [&](const Current& current) {
    return RenewRule(current, secret, lease.count());
  };
  return backend.Decide(internal::kLockSpace, name, Backend::Needs::kString, rule, position);
}

Outcome ReleaseLock(Backend& backend, Position& position, string_view name, string_view secret) {
  if (Forwarder* server = backend.forwarder()) return server->ReleaseLock(name, secret);
  return backend.EraseIfEqual(internal::kLockSpace, name, secret, position);
}

// The winner gets its fencing number.
OutcomeOf<std::uint64_t> AcquireLock(Backend& backend, Position& position, string_view name,
                                     string_view secret, milliseconds lease) {
  if (Forwarder* server = backend.forwarder())
    return server->AcquireLock(name, secret, lease.count());
  const auto rule = [&](const Current& current) {
    return AcquireRule(current, secret, lease.count());
  };
  return backend.DecideWithFence(internal::kLockSpace, name, rule, position);
}

OutcomeOf<Lease> TryLock(Backend& backend, Position& position, string_view name, milliseconds lease,
                         milliseconds wait) {
  using Result = OutcomeOf<Lease>;
  absl::Status status = internal::CheckName("name", name);
  status.Update(internal::CheckTtl("lease", lease.count()));
  status.Update(internal::CheckWait(wait));
  if (!status.ok()) return Result(std::move(status));

  const Token secret = backend.NewSecret();
  const OutcomeOf<std::uint64_t> outcome =
      AcquireLock(backend, position, name, Holding::BytesOf(secret), lease);
  if (!outcome.won()) return outcome.error() ? Result(outcome.status()) : Result::Refused();
  return Result::Won(Lease(Holding(backend, backend.tether(), name, secret, outcome.value(),
                                   internal::PostAs<ReleaseLock>)));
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
