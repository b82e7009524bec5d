// The two ways to call an operation, so that each operation is written once, as
//
//   Result Operation(Backend& backend, Position& position, Arguments... arguments);

#ifndef ONCE_STORE_CALL_H_
#define ONCE_STORE_CALL_H_

#include <algorithm>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <system_error>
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

// Runs `step` where an exception would end the process. Returns false if the system refused it
// memory or a thread.
bool Survives(auto step) {
  try {
    step();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  } catch (const std::system_error&) {
    return false;
  }
}

// Returns at once, and gives `done` the operation's result when that is safe to act on. `blank` is
// any result of the right shape, so that reporting a failure takes no memory. If this throws,
// `done` is not called.
template <auto kOperation, typename Result, typename... Arguments>
void DeferInto(Result blank, Backend& backend, Callback<Result> done, Arguments... arguments) {
  auto result = std::make_unique<Result>(std::move(blank));
  auto work = [&backend, &result = *result, ... owned = Own(std::move(arguments))](Position& at) {
    if (!Survives([&] { result = kOperation(backend, at, owned...); })) {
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
  Survives([&] {
    if (backend.engine() == nullptr) {
      return Defer<kOperation>(backend, Callback<Outcome>([](const Outcome&) {}), arguments...);
    }
    // A local `Submit` would pause while the disk is behind.
    Position position = 0;
    static_cast<void>(kOperation(backend, position, arguments...));
  });
}

}  // namespace once::internal

#endif  // ONCE_STORE_CALL_H_
