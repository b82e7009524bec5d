#include "api/backend.h"

#include <chrono>
#include <thread>
#include <utility>

#include "base/out_of_memory.h"
#include "base/random.h"
#include "engine/shortcuts.h"

namespace once::internal {
namespace {

thread_local const Pin* innermost = nullptr;

}  // namespace

Pin::Pin(Tether* tether) : tether_(tether), outer_(std::exchange(innermost, this)) {
  if (tether_ != nullptr) ++tether_->pins;
}

Pin::~Pin() {
  if (tether_ != nullptr) --tether_->pins;
  innermost = outer_;
}

int Pin::OfThisThread(const Tether& tether) {
  int count = 0;
  for (const Pin* pin = innermost; pin != nullptr; pin = pin->outer_) {
    if (pin->tether_ == &tether) ++count;
  }
  return count;
}

Tethers::Tethers() {
  for (auto& tether : tethers_) tether = std::make_shared<Tether>();
}

const std::shared_ptr<Tether>& Tethers::ForThisThread() const {
  static std::atomic<std::size_t> threads = 0;
  thread_local const std::size_t kNumber = threads++;
  return tethers_[kNumber % tethers_.size()];
}

void Tethers::Cut() {
  for (const auto& tether : tethers_) tether->cut = true;
  if (fork_guard_.forked()) return;  // The threads that had pins are the parent's.
  for (const auto& tether : tethers_) {
    // A pinned call may have run the callback that is closing the store.
    const int own = Pin::OfThisThread(*tether);
    while (tether->pins > own) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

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

OutcomeOf<std::uint64_t> Backend::DecideWithFence(Space space, std::string_view key,
                                                  absl::FunctionRef<Decision(const Current&)> rule,
                                                  Position& position) {
  using Result = OutcomeOf<std::uint64_t>;
  std::optional<std::uint64_t> fence;
  const auto as_change = [&](const Current& current) {
    const Decision decision = rule(current);
    fence = decision ? std::optional(current.fence) : std::nullopt;
    return decision.value_or(Change::Keep());
  };
  absl::Status status = Update(space, key, as_change, position);
  if (!status.ok()) return Result(std::move(status));
  return fence ? Result::Won(*fence) : Result::Refused();
}

Outcome Backend::DecideByShortcut(Space space, std::string_view key, Needs needs, const auto& rule,
                                  Position& position) {
  const Verdict verdict = TryDecide(in_memory_, space, key, rule);
  if (verdict != Verdict::kUnsure) return Outcome::WonIf(verdict == Verdict::kWon);
  return Decide(space, key, needs, rule, position);
}

Outcome Backend::Claim(std::string_view key, std::string_view value, Millis ttl,
                       Position& position) {
  const auto rule = [&](const Current& current) { return ClaimRule(current, value, ttl); };
  return DecideByShortcut(Database(0), key, Needs::kAnyType, rule, position);
}

Outcome Backend::EraseIfEqual(Space space, std::string_view key, std::string_view expected,
                              Position& position) {
  const auto rule = [&](const Current& current) {
    return IfEqual(current, expected, Change::Erase());
  };
  return DecideByShortcut(space, key, Needs::kString, rule, position);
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
