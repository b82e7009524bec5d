#include "once/keys.h"

#include "api/call.h"
#include "api/forwarder.h"
#include "rules/checks.h"

namespace once {
namespace {

using internal::Await;
using internal::Backend;
using internal::Change;
using internal::Current;
using internal::DeadlineAfter;
using internal::Defer;
using internal::Forwarder;
using internal::Position;
using internal::TtlMs;
using Needs = Backend::Needs;
using std::string_view;

absl::Status Check(string_view key, string_view value = {}, Ttl ttl = kForever) {
  if (absl::Status status = internal::CheckName("key", key); !status.ok()) return status;
  if (absl::Status status = internal::CheckValue("value", value); !status.ok()) return status;
  return internal::CheckTtl(ttl);
}

Outcome Decide(Backend& backend, Position& position, string_view key, Needs needs, auto rule) {
  return backend.Decide(internal::Database(0), key, needs, rule, position);
}

// Gives the value, and then keeps or erases the key.
OutcomeOf<std::string> ReadThen(Backend& backend, Position& position, string_view key,
                                const Change& change) {
  using Result = OutcomeOf<std::string>;
  if (absl::Status status = Check(key); !status.ok()) return Result(std::move(status));
  if (Forwarder* server = backend.forwarder()) {
    return change.kind == Change::Kind::kErase ? server->TakeKey(key) : server->GetKey(key);
  }
  std::string value;
  const Outcome outcome =
      Decide(backend, position, key, Needs::kString, [&](const Current& current) {
        value = current.value;
        return IfPresent(current, change);
      });
  if (outcome.error()) return Result(outcome.status());
  return outcome.won() ? Result::Won(std::move(value)) : Result::Refused();
}

Outcome ClaimKey(Backend& backend, Position& position, string_view key, string_view value,
                 Ttl ttl) {
  if (absl::Status status = Check(key, value, ttl); !status.ok()) return Outcome(std::move(status));
  return backend.Claim(key, value, TtlMs(ttl), position);
}

absl::StatusOr<std::optional<std::string>> GetKey(Backend& backend, Position& position,
                                                  string_view key) {
  OutcomeOf<std::string> found = ReadThen(backend, position, key, Change::Keep());
  if (found.error()) return found.status();
  return found.won() ? std::optional(std::move(found).value()) : std::nullopt;
}

absl::Status PutKey(Backend& backend, Position& position, string_view key, string_view value,
                    Ttl ttl) {
  if (absl::Status status = Check(key, value, ttl); !status.ok()) return status;
  if (Forwarder* server = backend.forwarder()) return server->PutKey(key, value, TtlMs(ttl));
  const auto rule = [&](const Current& current) {
    return Change::Put(value, DeadlineAfter(current.now, TtlMs(ttl)));
  };
  return backend.Update(internal::Database(0), key, rule, position);
}

Outcome EraseKey(Backend& backend, Position& position, string_view key) {
  if (absl::Status status = Check(key); !status.ok()) return Outcome(std::move(status));
  if (Forwarder* server = backend.forwarder()) return server->EraseKey(key);
  return Decide(backend, position, key, Needs::kAnyType,
                [](const Current& current) { return IfPresent(current, Change::Erase()); });
}

OutcomeOf<std::string> TakeKey(Backend& backend, Position& position, string_view key) {
  return ReadThen(backend, position, key, Change::Erase());
}

Outcome EraseIfEqual(Backend& backend, Position& position, string_view key, string_view expected) {
  if (absl::Status status = Check(key); !status.ok()) return Outcome(std::move(status));
  return backend.EraseIfEqual(internal::Database(0), key, expected, position);
}

Outcome SwapIfEqual(Backend& backend, Position& position, string_view key, string_view expected,
                    string_view desired) {
  if (absl::Status status = Check(key, desired); !status.ok()) return Outcome(std::move(status));
  if (Forwarder* server = backend.forwarder()) return server->SwapKey(key, expected, desired);
  return Decide(backend, position, key, Needs::kString, [&](const Current& current) {
    return IfEqual(current, expected, Change::Put(desired, current.deadline));
  });
}

Outcome ExpireKey(Backend& backend, Position& position, string_view key, Ttl ttl) {
  if (absl::Status status = Check(key, {}, ttl); !status.ok()) return Outcome(std::move(status));
  if (Forwarder* server = backend.forwarder()) return server->ExpireKey(key, TtlMs(ttl));
  return Decide(backend, position, key, Needs::kAnyType, [&](const Current& current) {
    return IfPresent(current, Change::SetDeadline(DeadlineAfter(current.now, TtlMs(ttl))));
  });
}

}  // namespace

Outcome Keys::Claim(string_view key, Ttl ttl) const { return Claim(key, "1", ttl); }
void Keys::Claim(string_view key, Ttl ttl, Callback<Outcome> done) const {
  Claim(key, "1", ttl, std::move(done));
}

Outcome Keys::Claim(string_view key, string_view value, Ttl ttl) const {
  return Await<ClaimKey>(backend(), key, value, ttl);
}
void Keys::Claim(string_view key, string_view value, Ttl ttl, Callback<Outcome> done) const {
  Defer<ClaimKey>(backend(), std::move(done), key, value, ttl);
}

absl::StatusOr<std::optional<std::string>> Keys::Get(string_view key) const {
  return Await<GetKey>(backend(), key);
}
void Keys::Get(string_view key, Callback<absl::StatusOr<std::optional<std::string>>> done) const {
  Defer<GetKey>(backend(), std::move(done), key);
}

absl::Status Keys::Put(string_view key, string_view value, Ttl ttl) const {
  return Await<PutKey>(backend(), key, value, ttl);
}
void Keys::Put(string_view key, string_view value, Ttl ttl, Callback<absl::Status> done) const {
  Defer<PutKey>(backend(), std::move(done), key, value, ttl);
}

Outcome Keys::Erase(string_view key) const { return Await<EraseKey>(backend(), key); }
void Keys::Erase(string_view key, Callback<Outcome> done) const {
  Defer<EraseKey>(backend(), std::move(done), key);
}

OutcomeOf<std::string> Keys::GetAndDelete(string_view key) const {
  return Await<TakeKey>(backend(), key);
}
void Keys::GetAndDelete(string_view key, Callback<OutcomeOf<std::string>> done) const {
  Defer<TakeKey>(backend(), std::move(done), key);
}

Outcome Keys::CompareAndDelete(string_view key, string_view expected) const {
  return Await<EraseIfEqual>(backend(), key, expected);
}
void Keys::CompareAndDelete(string_view key, string_view expected, Callback<Outcome> done) const {
  Defer<EraseIfEqual>(backend(), std::move(done), key, expected);
}

Outcome Keys::CompareAndSwap(string_view key, string_view expected, string_view desired) const {
  return Await<SwapIfEqual>(backend(), key, expected, desired);
}
void Keys::CompareAndSwap(string_view key, string_view expected, string_view desired,
                          Callback<Outcome> done) const {
  Defer<SwapIfEqual>(backend(), std::move(done), key, expected, desired);
}

Outcome Keys::Expire(string_view key, Ttl ttl) const {
  return Await<ExpireKey>(backend(), key, ttl);
}
void Keys::Expire(string_view key, Ttl ttl, Callback<Outcome> done) const {
  Defer<ExpireKey>(backend(), std::move(done), key, ttl);
}

}  // namespace once
