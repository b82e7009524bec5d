// The two ways to call an operation again and again, until its result is final or a wait is over.
//
// Waiters ask again instead of being told. That works alike on a local and a remote store, notices
// an expiry as well as a write, and leaves nothing behind for each key.

#ifndef ONCE_API_WAITING_H_
#define ONCE_API_WAITING_H_

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <thread>
#include <tuple>
#include <utility>

#include "api/call.h"
#include "rules/checks.h"

namespace once::internal {

inline absl::Status CheckWait(std::chrono::milliseconds wait) {
  if (wait.count() < 0) return BadArgument("wait", "must not be negative");
  if (wait > std::chrono::hours(24)) return BadArgument("wait", "exceeds the limit of a day");
  return absl::OkStatus();
}

// A wait that starts now.
class Patience {
 public:
  explicit Patience(std::chrono::milliseconds wait) : wait_(wait) {}

  // How long to pause before the next try, or nothing if the wait is over. A pause is an eighth of
  // the time so far, so short waits end promptly and long ones cost little.
  [[nodiscard]] std::optional<std::chrono::milliseconds> NextPause() const {
    using std::chrono::milliseconds;
    const auto waited = std::chrono::floor<milliseconds>(std::chrono::steady_clock::now() - start_);
    if (waited >= wait_) return std::nullopt;
    return std::min(std::clamp(waited / 8, milliseconds(1), milliseconds(50)), wait_ - waited);
  }

 private:
  std::chrono::milliseconds wait_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// As `Await`, while `kBusy(result)`.
template <auto kOperation, auto kBusy, typename... Arguments>
auto AwaitWhile(Backend& backend, std::chrono::milliseconds wait, const Arguments&... arguments) {
  auto result = Await<kOperation>(backend, arguments...);
  if (kBusy(result)) {
    const Patience patience(wait);
    for (auto pause = patience.NextPause(); pause && kBusy(result); pause = patience.NextPause()) {
      std::this_thread::sleep_for(*pause);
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
        patience_(wait),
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
  const Patience patience_;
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

#endif  // ONCE_API_WAITING_H_
