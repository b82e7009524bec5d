// The result of an operation that callers compete for.
//
//   once::Outcome outcome = store.tokens().Consume(text, user);
//   if (outcome.won()) {
//     Charge();
//   } else if (outcome.refused()) {
//     Reply(409);
//   } else {
//     Reply(503, outcome.status().message());
//   }

#ifndef ONCE_OUTCOME_H_
#define ONCE_OUTCOME_H_

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "once/prerequisites.h"

namespace once {

// Exactly one of `won()`, `refused()` and `error()` is true. There is no `ok()` and no conversion
// to `bool`, since either would let a refusal be mistaken for a win.
class [[nodiscard]] Outcome {
 public:
  static Outcome Won() { return Outcome(State::kWon); }
  static Outcome Refused() { return Outcome(State::kRefused); }
  static Outcome WonIf(bool won) { return Outcome(won ? State::kWon : State::kRefused); }
  // An error. `failure` should not be OK; if it is, the outcome is still an error.
  explicit Outcome(absl::Status failure) : state_(State::kError), failure_(std::move(failure)) {}

  // This caller, and no other, may go ahead.
  [[nodiscard]] bool won() const { return state_ == State::kWon; }
  // The store works and says no. Nothing was changed, unless the call says otherwise.
  [[nodiscard]] bool refused() const { return state_ == State::kRefused; }
  // The arguments were bad or the store failed. Do not go ahead.
  [[nodiscard]] bool error() const { return state_ == State::kError; }

  // The cause of an error. OK only for a win; a refusal is `kAborted`. Its message lasts as long
  // as this outcome.
  [[nodiscard]] absl::Status status() const;

 private:
  enum class State : std::uint8_t { kError, kRefused, kWon };

  explicit Outcome(State state) : state_(state) {}

  State state_;
  absl::Status failure_;
};

// An outcome whose winner also gets a value.
template <typename T>
class [[nodiscard]] OutcomeOf : public Outcome {
 public:
  static OutcomeOf Won(T value) { return OutcomeOf(Outcome::Won(), std::move(value)); }
  static OutcomeOf Refused() { return OutcomeOf(Outcome::Refused(), std::nullopt); }
  explicit OutcomeOf(absl::Status failure) : Outcome(std::move(failure)) {}

  // Throws `std::bad_optional_access` unless `won()`.
  [[nodiscard]] const T& value() const& { return value_.value(); }
  [[nodiscard]] T& value() & { return value_.value(); }
  [[nodiscard]] T value() && { return std::move(value_).value(); }

 private:
  using Outcome::WonIf;

  OutcomeOf(Outcome outcome, std::optional<T> value)
      : Outcome(std::move(outcome)), value_(std::move(value)) {}

  std::optional<T> value_;
};

// Each operation has a second form for event loops, whose last argument is a callback. That form
// copies its other arguments, and blocks only if the disk has fallen far behind. The callback runs
// exactly once, when the result is safe to act on. If the result is safe at once, the callback runs
// before the call returns, and otherwise on a thread of the store. It must not block or throw, so
// post the result to your own loop.
template <typename Result>
using Callback = absl::AnyInvocable<void(Result)>;

}  // namespace once

#endif  // ONCE_OUTCOME_H_
