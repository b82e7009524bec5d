#include "store/backend.h"

#include <utility>

namespace once::internal {

Outcome Backend::Claim(std::string_view key, std::string_view value, Millis ttl,
                       Position& position) {
  bool won = false;
  const auto rule = [&](const Current& current) {
    won = !current.exists;
    return won ? Change::Put(value, DeadlineAfter(current.now, ttl)) : Change::Keep();
  };
  absl::Status status = Update(Database(0), key, rule, position);
  return status.ok() ? Outcome::WonIf(won) : Outcome(std::move(status));
}

Outcome Backend::EraseIfEqual(Space space, std::string_view key, std::string_view expected,
                              Position& position) {
  bool won = false;
  bool wrong_type = false;
  const auto rule = [&](const Current& current) {
    wrong_type = current.type != Type::kString;
    won = current.exists && !wrong_type && current.value == expected;
    return won ? Change::Erase() : Change::Keep();
  };
  absl::Status status = Update(space, key, rule, position);
  if (wrong_type) status.Update(WrongTypeError());
  return status.ok() ? Outcome::WonIf(won) : Outcome(std::move(status));
}

absl::Status WrongTypeError() {
  return absl::FailedPreconditionError("the key does not hold a string");
}

}  // namespace once::internal
