#include "once/records.h"

#include <algorithm>

#include "api/call.h"
#include "rules/checks.h"
#include "rules/records.h"

namespace once {
namespace {

using internal::Await;
using internal::Backend;
using internal::Change;
using internal::Current;
using internal::Defer;
using internal::MaybeRecord;
using internal::Millis;
using internal::Position;
using std::string_view;

// Runs `rule(record, current)`, where the record is empty if the key is absent.
absl::Status Visit(Backend& backend, Position& position, string_view key, auto rule) {
  if (absl::Status status = internal::CheckName("key", key); !status.ok()) return status;
  bool unreadable = false;
  const auto decoding = [&](const Current& current) {
    const MaybeRecord record = internal::RecordEntry::Decode(current);
    unreadable = current.exists && !record;
    return unreadable ? Change::Keep() : rule(record, current);
  };
  absl::Status status = backend.Update(internal::kRecordSpace, key, decoding, position);
  if (unreadable) status.Update(absl::DataLossError("the record has an unknown format"));
  return status;
}

// Writes what `next(record, now)` gives under a new version, or is refused if it gives nothing.
OutcomeOf<Version> Write(Backend& backend, Position& position, string_view key, string_view value,
                         auto next) {
  using Result = OutcomeOf<Version>;
  absl::Status status = internal::CheckValue("value", value);
  if (!status.ok()) return Result(std::move(status));
  Result result = Result::Refused();
  std::string bytes;
  status = Visit(backend, position, key, [&](const MaybeRecord& old, const Current& current) {
    const MaybeRecord record = next(old, current.now);
    result = record ? Result::Won(current.fence) : Result::Refused();
    return record ? record->Put(current, bytes) : Change::Keep();
  });
  return status.ok() ? result : Result(std::move(status));
}

OutcomeOf<Version> CreateRecord(Backend& backend, Position& position, string_view key,
                                string_view state, string_view value, Ttl ttl) {
  if (absl::Status status = internal::CheckTtl(ttl); !status.ok()) {
    return OutcomeOf<Version>(std::move(status));
  }
  return Write(backend, position, key, value, [&](const MaybeRecord& old, Millis now) {
    return CreateRule(old, {state, value, 0, internal::DeadlineAfter(now, internal::TtlMs(ttl))});
  });
}

OutcomeOf<Version> UpdateRecord(Backend& backend, Position& position, string_view key,
                                Version expected, string_view value) {
  return Write(backend, position, key, value, [&](const MaybeRecord& record, Millis) {
    return UpdateRule(record, expected, value);
  });
}

OutcomeOf<Version> MoveRecord(Backend& backend, Position& position, string_view key,
                              const StateMachine& machine, string_view to) {
  if (std::ranges::find(machine.moves, to, &StateMachine::Move::to) == machine.moves.end()) {
    return OutcomeOf<Version>(internal::BadArgument("state", "is not the end of any move"));
  }
  return Write(backend, position, key, {},
               [&](const MaybeRecord& record, Millis) { return MoveRule(record, machine, to); });
}

absl::StatusOr<std::optional<Record>> GetRecord(Backend& backend, Position& position,
                                                string_view key) {
  std::optional<Record> found;
  absl::Status status =
      Visit(backend, position, key, [&](const MaybeRecord& record, const Current&) {
        found.reset();
        if (record) {
          found = Record{std::string(record->value), std::string(record->state), record->version};
        }
        return Change::Keep();
      });
  if (!status.ok()) return status;
  return found;
}

Outcome EraseRecord(Backend& backend, Position& position, string_view key, Version expected) {
  bool won = false;
  absl::Status status =
      Visit(backend, position, key, [&](const MaybeRecord& record, const Current&) {
        won = record && record->version == expected;
        return won ? Change::Erase() : Change::Keep();
      });
  return status.ok() ? Outcome::WonIf(won) : Outcome(std::move(status));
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
