#include "store/backend.h"

#include <new>
#include <utility>

#include "store/random.h"

namespace once::internal {
namespace {

absl::Status ErrorAtAnyCost(absl::StatusCode code, const char* message) noexcept {
  try {
    return {code, message};
  } catch (const std::bad_alloc&) {
    return {code, ""};
  }
}

}  // namespace

// With no way to measure the store, only small writes get the reserve. Each uses up a token or an
// unknown request, of which a full store makes no more.
std::optional<bool> Backend::HasRoom(std::size_t bytes, Reserve reserve) const {
  constexpr std::size_t kSmallBytes = 512;
  if (reserve == Reserve::kUse && bytes <= kSmallBytes) return true;
  return std::nullopt;
}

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

Token Backend::NewSecret() { return RandomToken(); }

void Backend::KeepTrying(absl::AnyInvocable<absl::Status()> /*repair*/) {}

absl::Status WrongTypeError() {
  return absl::FailedPreconditionError("the key does not hold a string");
}

absl::Status ClosedError() noexcept {
  return ErrorAtAnyCost(absl::StatusCode::kCancelled, "the store closed during the wait");
}

absl::Status SystemRefusedError() noexcept {
  return ErrorAtAnyCost(absl::StatusCode::kUnavailable,
                        "the system refused memory or a thread during the call");
}

}  // namespace once::internal
