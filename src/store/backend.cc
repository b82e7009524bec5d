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

}  // namespace once::internal
