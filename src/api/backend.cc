#include "api/backend.h"

#include <utility>
#include "base/out_of_memory.h"
#include "base/random.h"
#include "engine/shortcuts.h"

namespace once::internal {

Outcome Backend::Decide(Space space, std::string_view key, Needs needs,
                        absl::FunctionRef<Decision(const Current&)> rule, Position& position) {
  bool won = false;
  bool wrong_type = false;
  const auto as_change = [&](const Current& current) {
    wrong_type = needs == Needs::kString && current.type != Type::kString;
    const Decision decision = wrong_type ? std::nullopt : rule(current);
    won = decision.has_value();
    return decision.value_or(Change::Keep());
  };
  absl::Status status = Update(space, key, as_change, position);
  if (wrong_type) status.Update(WrongTypeError());
  return status.ok() ? Outcome::WonIf(won) : Outcome(std::move(status));
}

Outcome Backend::Claim(std::string_view key, std::string_view value, Millis ttl,
                       Position& position) {
  const auto rule = [&](const Current& current) { return ClaimRule(current, value, ttl); };
  if (const Verdict verdict = TryDecide(in_memory_, Database(0), key, rule);
      verdict != Verdict::kUnsure) {
    return Outcome::WonIf(verdict == Verdict::kWon);
  }
  return Decide(Database(0), key, Needs::kAnyType, rule, position);
}

Outcome Backend::EraseIfEqual(Space space, std::string_view key, std::string_view expected,
                              Position& position) {
  const auto rule = [&](const Current& current) {
    return IfEqual(current, expected, Change::Erase());
  };
  if (const Verdict verdict = TryDecide(in_memory_, space, key, rule);
      verdict != Verdict::kUnsure) {
    return Outcome::WonIf(verdict == Verdict::kWon);
  }
  return Decide(space, key, Needs::kString, rule, position);
}

Token Backend::NewSecret() { return RandomToken(); }

absl::Status WrongTypeError() {
  return absl::FailedPreconditionError("the key does not hold a string");
}

absl::Status ClosedError() noexcept {
  return MakeStatus(absl::StatusCode::kCancelled,
                    [] { return "the store closed during the wait"; });
}

absl::Status SystemRefusedError() noexcept {
  return MakeStatus(absl::StatusCode::kUnavailable,
                    [] { return "the system refused memory or a thread during the call"; });
}

}  // namespace once::internal
