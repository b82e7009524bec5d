// The two ways to call an operation, so that each operation is written once, as
//
//   Result Operation(Backend& backend, Position& position, Arguments... arguments);

#ifndef ONCE_API_CALL_H_
#define ONCE_API_CALL_H_

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "api/backend.h"
#include "api/tether.h"
#include "base/out_of_memory.h"
#include "once/holding.h"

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

// Returns at once, and gives `done` the operation's result when that is safe to act on. `blank` is
// any result of the right shape, so that reporting a failure takes no memory. If this throws,
// `done` is not called.
template <auto kOperation, typename Result, typename... Arguments>
void DeferInto(Result blank, Backend& backend, Callback<Result> done, Arguments... arguments) {
  auto result = std::make_unique<Result>(std::move(blank));
  auto work = [&backend, &result = *result, ... owned = Own(std::move(arguments))](Position& at) {
    if (!WithinMemory([&] { result = kOperation(backend, at, owned...); })) {
      Fail(result, SystemRefusedError());
    }
  };
  // By the time that this callback runs, an earlier one may have closed the store.
  backend.Submit(std::move(work), [result = std::move(result),
                                   done = std::move(done)](const absl::Status& status) mutable {
    if (!status.ok()) Fail(*result, status);
    done(std::move(*result));
  });
}

// The same for a result that can be made from a status.
template <auto kOperation, typename Result, typename... Arguments>
void Defer(Backend& backend, Callback<Result> done, Arguments... arguments) {
  DeferInto<kOperation>(Result(absl::CancelledError()), backend, std::move(done),
                        std::move(arguments)...);
}

// For a destructor: starts an operation whose result nobody needs, and waits for nothing. If the
// system refuses it, what it would have ended lapses with its lease.
template <auto kOperation, typename... Arguments>
void Post(Backend& backend, Arguments... arguments) {
  WithinMemory([&] {
    if (backend.engine() == nullptr) {
      return Defer<kOperation>(backend, Callback<Outcome>([](const Outcome&) {}), arguments...);
    }
    // A local `Submit` would pause while the disk is behind.
    Position position = 0;
    static_cast<void>(kOperation(backend, position, arguments...));
  });
}

// The calls of call.h for a guard or a lease, whose store may have closed. Each operation is
//
//   Outcome Operation(Backend&, Position&, string_view name, string_view secret, Arguments...);

inline absl::Status CheckUsable(const Holding& holding, const Pin& pin) {
  if (holding.name().empty()) {
    return absl::FailedPreconditionError("the guard or lease was moved from");
  }
  return pin.holds() ? absl::OkStatus() : absl::FailedPreconditionError("the store has closed");
}

template <auto kOperation, typename... Arguments>
Outcome AwaitAs(const Holding& holding, const Arguments&... arguments) {
  const Pin pin(holding.tether().get());
  if (absl::Status status = CheckUsable(holding, pin); !status.ok()) {
    return Outcome(std::move(status));
  }
  return Await<kOperation>(holding.backend(), holding.name(), holding.secret(), arguments...);
}

template <auto kOperation, typename... Arguments>
void DeferAs(const Holding& holding, Callback<Outcome> done, Arguments... arguments) {
  // `done` may destroy both the holding and the store before this returns.
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization)
  const std::shared_ptr<Tether> tether = holding.tether();
  const Pin pin(tether.get());
  if (absl::Status status = CheckUsable(holding, pin); !status.ok()) {
    return done(Outcome(std::move(status)));
  }
  Defer<kOperation>(holding.backend(), std::move(done), holding.name(), holding.secret(),
                    std::move(arguments)...);
}

template <auto kOperation>
void PostAs(const Holding& holding) {
  const Pin pin(holding.tether().get());
  if (pin.holds()) Post<kOperation>(holding.backend(), holding.name(), holding.secret());
}

}  // namespace once::internal

#endif  // ONCE_API_CALL_H_
