// The two ways to call an operation, so that each operation is written once, as
//
//   Result Operation(Backend& backend, Position& position, Arguments... arguments);

#ifndef ONCE_STORE_CALL_H_
#define ONCE_STORE_CALL_H_

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "store/backend.h"

namespace once::internal {

// Turns a result into an error.
template <typename Result>
void Fail(Result& result, const absl::Status& failure) {
  result = Result(failure);
}
inline void Fail(std::vector<Outcome>& results, const absl::Status& failure) {
  std::ranges::fill(results, Outcome(failure));
}

// Runs the operation and blocks until its result is safe to act on.
template <auto kOperation, typename... Arguments>
[[gnu::always_inline]] inline auto Await(Backend& backend, Arguments&&... arguments) {
  Position position = 0;
  auto result = kOperation(backend, position, std::forward<Arguments>(arguments)...);
  if (position != 0) {
    if (const absl::Status status = backend.Wait(position); !status.ok()) Fail(result, status);
  }
  return result;
}

// A copy of an argument that outlives the call.
template <typename Argument>
Argument Own(Argument argument) {
  return argument;
}
inline std::string Own(std::string_view text) { return std::string(text); }

// Returns at once, and gives `done` the operation's result when that is safe to act on.
template <auto kOperation, typename Result, typename... Arguments>
void Defer(Backend& backend, Callback<Result> done, Arguments... arguments) {
  auto result = std::make_unique<std::optional<Result>>();
  auto work = [&backend, &result = *result, ... owned = Own(std::move(arguments))](Position& at) {
    result.emplace(kOperation(backend, at, owned...));
  };
  backend.Submit(std::move(work), [result = std::move(result),
                                   done = std::move(done)](const absl::Status& status) mutable {
    if (!status.ok()) Fail(result->value(), status);
    done(std::move(result->value()));
  });
}

// For a destructor: starts an operation whose result nobody needs, and waits for nothing.
template <auto kOperation, typename... Arguments>
void Post(Backend& backend, Arguments... arguments) {
  if (backend.engine() == nullptr) {
    Defer<kOperation>(backend, Callback<Outcome>([](const Outcome&) {}), arguments...);
    return;
  }
  // A local `Submit` would pause while the disk is behind.
  Position position = 0;
  static_cast<void>(kOperation(backend, position, arguments...));
}

}  // namespace once::internal

#endif  // ONCE_STORE_CALL_H_
