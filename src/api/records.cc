#include "once/records.h"

#include <algorithm>
#include <cstring>

#include "api/call.h"
#include "rules/checks.h"

namespace once {
namespace {

using internal::Await;
using internal::Backend;
using internal::Change;
using internal::Current;
using internal::Defer;
using internal::Millis;
using internal::Position;
using std::string_view;

// An entry of `kRecordSpace` is this, little-endian, then the state, then the value. It is written
// to disk.
struct Header {
  std::uint32_t format = 1;
  std::uint32_t state_size = 0;
  Version version = 0;
};

struct Stored {
  string_view state;
  string_view value;
  Version version = 0;
  Millis deadline = internal::kNever;
};

std::optional<Stored> Decode(const Current& current) {
  if (current.value.size() < sizeof(Header)) return std::nullopt;
  Header header;
  std::memcpy(&header, current.value.data(), sizeof header);
  const string_view rest = current.value.substr(sizeof header);
  if (header.format != Header().format || header.state_size > rest.size()) return std::nullopt;
  return Stored{rest.substr(0, header.state_size), rest.substr(header.state_size), header.version,
                current.deadline};
}

void Encode(const Stored& record, std::string& out) {
  const Header header{.state_size = static_cast<std::uint32_t>(record.state.size()),
                      .version = record.version};
  out.assign(reinterpret_cast<const char*>(&header), sizeof header);
  out.append(record.state).append(record.value);
}

// Runs `rule(record, current)`, where the record is empty if the key is absent.
absl::Status Visit(Backend& backend, Position& position, string_view key, auto rule) {
  if (absl::Status status = internal::CheckName("key", key); !status.ok()) return status;
  bool unreadable = false;
  const auto decoding = [&](const Current& current) {
    const std::optional<Stored> record = Decode(current);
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
  status = Visit(backend, position, key, [&](std::optional<Stored> old, const Current& current) {
    std::optional<Stored> record = next(old, current.now);
    result = record ? Result::Won(current.fence) : Result::Refused();
    if (!record) return Change::Keep();
    record->version = current.fence;
    Encode(*record, bytes);
    Change change = Change::Put(bytes, record->deadline);
    change.takes_fence = true;
    return change;
  });
  return status.ok() ? result : Result(std::move(status));
}

OutcomeOf<Version> CreateRecord(Backend& backend, Position& position, string_view key,
                                string_view state, string_view value, Ttl ttl) {
  if (absl::Status status = ttl ? internal::CheckTtl("TTL", ttl->count()) : absl::OkStatus();
      !status.ok()) {
    return OutcomeOf<Version>(std::move(status));
  }
  return Write(backend, position, key, value, [&](std::optional<Stored> old, Millis now) {
    const Stored record{state, value, 0, ttl ? now + ttl->count() : internal::kNever};
    return old ? std::nullopt : std::optional(record);
  });
}

OutcomeOf<Version> UpdateRecord(Backend& backend, Position& position, string_view key,
                                Version expected, string_view value) {
  return Write(backend, position, key, value, [&](std::optional<Stored> record, Millis) {
    if (!record || record->version != expected) return std::optional<Stored>();
    record->value = value;
    return record;
  });
}

OutcomeOf<Version> MoveRecord(Backend& backend, Position& position, string_view key,
                              const StateMachine& machine, string_view to) {
  if (std::ranges::find(machine.moves, to, &StateMachine::Move::to) == machine.moves.end()) {
    return OutcomeOf<Version>(internal::BadArgument("state", "is not the end of any move"));
  }
  return Write(backend, position, key, {}, [&](std::optional<Stored> record, Millis) {
    const auto leads_there = [&](const StateMachine::Move& move) {
      return move.from == record->state && move.to == to;
    };
    if (!record || std::ranges::none_of(machine.moves, leads_there)) return std::optional<Stored>();
    record->state = to;
    return record;
  });
}

absl::StatusOr<std::optional<Record>> GetRecord(Backend& backend, Position& position,
                                                string_view key) {
  std::optional<Record> found;
  absl::Status status =
      Visit(backend, position, key, [&](std::optional<Stored> record, const Current&) {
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
      Visit(backend, position, key, [&](std::optional<Stored> record, const Current&) {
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
