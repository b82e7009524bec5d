#include "once/records.h"

#include "absl/container/inlined_vector.h"
#include "api/call.h"
#include "api/forwarder.h"
#include "rules/checks.h"
#include "rules/records.h"

namespace once {
namespace {

using internal::Await;
using internal::Backend;
using internal::Change;
using internal::Current;
using internal::Defer;
using internal::Forwarder;
using internal::kRecordSpace;
using internal::Position;
using internal::RecordRules;
using std::string_view;
using Written = OutcomeOf<Version>;

absl::Status Check(string_view key, string_view value = {}, Ttl ttl = kForever) {
  absl::Status status = internal::CheckTtl(ttl);
  status.Update(internal::CheckValue("value", value));
  status.Update(internal::CheckName("key", key));
  return status;
}

template <auto kRule>
Written Write(Backend& backend, Position& position, string_view key, const auto&... arguments) {
  RecordRules rules;
  const auto rule = [&](const Current& current) { return (rules.*kRule)(current, arguments...); };
  Written written = backend.DecideWithFence(kRecordSpace, key, rule, position);
  return written.error() || rules.status().ok() ? written : Written(rules.status());
}

Written CreateRecord(Backend& backend, Position& position, string_view key, string_view state,
                     string_view value, Ttl ttl) {
  if (absl::Status status = Check(key, value, ttl); !status.ok()) return Written(std::move(status));
  const internal::Millis ttl_ms = internal::TtlMs(ttl);
  if (Forwarder* server = backend.forwarder())
    return server->CreateRecord(key, state, value, ttl_ms);
  return Write<&RecordRules::Create>(backend, position, key, state, value, ttl_ms);
}

Written UpdateRecord(Backend& backend, Position& position, string_view key, Version expected,
                     string_view value) {
  if (absl::Status status = Check(key, value); !status.ok()) return Written(std::move(status));
  if (Forwarder* server = backend.forwarder()) return server->UpdateRecord(key, expected, value);
  return Write<&RecordRules::Update>(backend, position, key, expected, value);
}

Written MoveRecord(Backend& backend, Position& position, string_view key,
                   const StateMachine& machine, string_view to) {
  absl::InlinedVector<string_view, 8> from;
  for (const StateMachine::Move& move : machine.moves) {
    if (move.to == to) from.push_back(move.from);
  }
  if (from.empty()) return Written(internal::BadArgument("state", "is not the end of any move"));
  if (absl::Status status = Check(key); !status.ok()) return Written(std::move(status));
  if (Forwarder* server = backend.forwarder()) return server->MoveRecord(key, from, to);
  return Write<&RecordRules::Move>(backend, position, key, from, to);
}

absl::StatusOr<std::optional<Record>> GetRecord(Backend& backend, Position& position,
                                                string_view key) {
  absl::Status status = Check(key);
  if (!status.ok()) return status;
  if (Forwarder* server = backend.forwarder()) return server->GetRecord(key);
  RecordRules rules;
  std::optional<Record> found;
  const auto rule = [&](const Current& current) {
    found.reset();
    if (const auto record = rules.Read(current)) {
      found = Record{std::string(record->value), std::string(record->state), record->version};
    }
    return Change::Keep();
  };
  status = backend.Update(kRecordSpace, key, rule, position);
  status.Update(rules.status());
  if (!status.ok()) return status;
  return found;
}

Outcome EraseRecord(Backend& backend, Position& position, string_view key, Version expected) {
  if (absl::Status status = Check(key); !status.ok()) return Outcome(std::move(status));
  if (Forwarder* server = backend.forwarder()) return server->EraseRecord(key, expected);
  return Write<&RecordRules::Erase>(backend, position, key, expected);
}

}  // namespace

OutcomeOf<Version> Records::Create(string_view key, string_view value, Ttl ttl) const {
  return Await<CreateRecord>(backend(), key, string_view(), value, ttl);
}
void Records::Create(string_view key, string_view value, Ttl ttl,
                     Callback<OutcomeOf<Version>> done) const {
  Defer<CreateRecord>(backend(), std::move(done), key, string_view(), value, ttl);
}

OutcomeOf<Version> Records::Create(string_view key, const StateMachine& machine, string_view value,
                                   Ttl ttl) const {
  return Await<CreateRecord>(backend(), key, machine.initial, value, ttl);
}
void Records::Create(string_view key, const StateMachine& machine, string_view value, Ttl ttl,
                     Callback<OutcomeOf<Version>> done) const {
  Defer<CreateRecord>(backend(), std::move(done), key, machine.initial, value, ttl);
}

absl::StatusOr<std::optional<Record>> Records::Get(string_view key) const {
  return Await<GetRecord>(backend(), key);
}
void Records::Get(string_view key, Callback<absl::StatusOr<std::optional<Record>>> done) const {
  Defer<GetRecord>(backend(), std::move(done), key);
}

OutcomeOf<Version> Records::Update(string_view key, Version expected, string_view value) const {
  return Await<UpdateRecord>(backend(), key, expected, value);
}
void Records::Update(string_view key, Version expected, string_view value,
                     Callback<OutcomeOf<Version>> done) const {
  Defer<UpdateRecord>(backend(), std::move(done), key, expected, value);
}

OutcomeOf<Version> Records::Move(string_view key, const StateMachine& machine,
                                 string_view to) const {
  return Await<MoveRecord>(backend(), key, machine, to);
}
void Records::Move(string_view key, const StateMachine& machine, string_view to,
                   Callback<OutcomeOf<Version>> done) const {
  Defer<MoveRecord>(backend(), std::move(done), key, machine, to);
}

Outcome Records::Erase(string_view key, Version expected) const {
  return Await<EraseRecord>(backend(), key, expected);
}
void Records::Erase(string_view key, Version expected, Callback<Outcome> done) const {
  Defer<EraseRecord>(backend(), std::move(done), key, expected);
}

}  // namespace once
