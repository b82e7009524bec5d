// The two ways to call an operation, so that each operation is written once, as
//
//   Result Operation(Backend& backend, Position& position, Arguments... arguments);

#ifndef ONCE_API_CALL_H_
#define ONCE_API_CALL_H_

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "api/backend.h"
#include "api/patience.h"
#include "base/out_of_memory.h"
#include "once/holding.h"
#include "rules/checks.h"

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
[[gnu::always_inline]] inline auto Await(Backend& called, Arguments&&... arguments) {
  Backend& backend = called.current();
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

// Returns at once, and gives `done` the operation's result when that is safe to act on. `result`
// holds any result of the right shape, so that reporting a failure takes no memory. If this throws,
// `done` is not called.
template <auto kOperation, typename Result, typename... Arguments>
void DeferInto(std::unique_ptr<Result> result, Backend& called, Callback<Result> done,
               Arguments... arguments) {
  Backend& backend = called.current();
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
  DeferInto<kOperation>(std::make_unique<Result>(absl::CancelledError()), backend, std::move(done),
                        std::move(arguments)...);
}

// For a destructor: starts an operation whose result nobody needs, and waits for nothing. If the
// system refuses memory for it, the lock or request simply lasts until its lease ends.
template <auto kOperation, typename... Arguments>
void Post(Backend& called, Arguments... arguments) {
  Backend& backend = called.current();
  WithinMemory([&] {
    if (backend.engine() == nullptr) {
      return Defer<kOperation>(backend, Callback<Outcome>([](const Outcome&) {}), arguments...);
    }
    // A local `Submit` would pause while the disk is behind.
    Position position = 0;
    static_cast<void>(kOperation(backend, position, arguments...));
  });
}

// The same calls for a guard or a lease, whose store may have closed. Each operation is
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
  const Pin pin(holding.tether());
  if (absl::Status status = CheckUsable(holding, pin); !status.ok()) {
    return Outcome(std::move(status));
  }
  return Await<kOperation>(holding.backend(), holding.name(), holding.secret(), arguments...);
}

template <auto kOperation, typename... Arguments>
void DeferAs(const Holding& holding, Callback<Outcome> done, Arguments... arguments) {
  // `done` may destroy both the holding and the store before this returns.
  const std::shared_ptr<void> tether = holding.ShareTether();
  const Pin pin(holding.tether());
  if (absl::Status status = CheckUsable(holding, pin); !status.ok()) {
    return done(Outcome(std::move(status)));
  }
  Defer<kOperation>(holding.backend(), std::move(done), holding.name(), holding.secret(),
                    std::move(arguments)...);
}

template <auto kOperation>
void PostAs(const Holding& holding) {
  const Pin pin(holding.tether());
  if (pin.holds()) Post<kOperation>(holding.backend(), holding.name(), holding.secret());
}

// The rest of this file repeats an operation until its result is final or a wait is over.
//
// Waiters ask again instead of being told. That works alike on a local and a remote store, notices
// an expiry as well as a write, and leaves nothing behind for each key.

inline absl::Status CheckWait(std::chrono::milliseconds wait) {
  if (wait.count() < 0) return BadArgument("wait", "must not be negative");
  if (wait > std::chrono::hours(24)) return BadArgument("wait", "exceeds the limit of a day");
  return absl::OkStatus();
}

// As `Await`, while `kBusy(result)`.
template <auto kOperation, auto kBusy, typename... Arguments>
auto AwaitWhile(Backend& backend, std::chrono::milliseconds wait, const Arguments&... arguments) {
  auto result = Await<kOperation>(backend, arguments...);
  if (kBusy(result)) {
    Patience patience(backend.wait_clock(), wait);
    for (auto pause = patience.NextPause(); pause && kBusy(result); pause = patience.NextPause()) {
      backend.wait_clock()->Sleep(*pause);
      result = Await<kOperation>(backend, arguments...);
    }
  }
  return result;
}

// A wait that blocks no thread. Its steps run on the store's threads, so none may throw.
template <auto kOperation, auto kBusy, typename Result, typename... Owned>
class Waiter : public std::enable_shared_from_this<Waiter<kOperation, kBusy, Result, Owned...>> {
 public:
  Waiter(Backend& backend, std::chrono::milliseconds wait, Callback<Result> done,
         const Owned&... owned)
      : backend_(backend),
        timer_(backend.timer().shared_from_this()),
        patience_(backend.wait_clock(), wait),
        done_(std::move(done)),
        owned_(owned...) {}

  void Try() {
    Step([&] {
      Callback<Result> check = [self = this->shared_from_this()](Result result) {
        self->Check(std::move(result));
      };
      const auto defer = [&](const Owned&... owned) {
        Defer<kOperation>(backend_, std::move(check), owned...);
      };
      std::apply(defer, owned_);
    });
  }

 private:
  // The store may have gone, so this leaves `backend_` alone. The timer says that a try is due only
  // while the store is open, and closing waits for that try.
  void Check(Result result) {
    const auto pause = kBusy(result) ? patience_.NextPause() : std::nullopt;
    if (!pause) return Finish(std::move(result));
    Step([&] {
      timer_->After(*pause, [self = this->shared_from_this()](bool due) {
        due ? self->Try() : self->Finish(Result(ClosedError()));
      });
    });
  }

  void Step(auto step) {
    if (!WithinMemory(step)) Finish(Result(SystemRefusedError()));
  }

  // A try that threw may have been queued all the same.
  void Finish(Result result) {
    if (!finished_.exchange(true)) std::exchange(done_, nullptr)(std::move(result));
  }

  Backend& backend_;
  const std::shared_ptr<Timer> timer_;
  Patience patience_;
  Callback<Result> done_;
  std::atomic<bool> finished_ = false;
  const std::tuple<Owned...> owned_;
};

// As `Defer`, while `kBusy(result)`. The arguments must own their text.
template <auto kOperation, auto kBusy, typename Result, typename... Owned>
void DeferWhile(Backend& backend, std::chrono::milliseconds wait, Callback<Result> done,
                const Owned&... owned) {
  if (wait.count() <= 0) return Defer<kOperation>(backend, std::move(done), owned...);
  using Wait = Waiter<kOperation, kBusy, Result, Owned...>;
  std::make_shared<Wait>(backend, wait, std::move(done), owned...)->Try();
}

}  // namespace once::internal

#endif  // ONCE_API_CALL_H_
