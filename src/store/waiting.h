// The two ways to call an operation again and again, until its result is final or a wait is over.
//
// Waiters ask again instead of being told. That works alike on a local and a remote store, notices
// an expiry as well as a write, and leaves nothing behind for each key.

#ifndef ONCE_STORE_WAITING_H_
#define ONCE_STORE_WAITING_H_

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>
#include <utility>

#include "store/call.h"
#include "store/checks.h"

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

// As `Defer`, while `kBusy(result)`. The arguments must own their text.
template <auto kOperation, auto kBusy, typename Result, typename... Owned>
void DeferWhile(Backend& backend, Patience patience, Callback<Result> done, const Owned&... owned) {
  Callback<Result> check = [&backend, patience, done = std::move(done),
                            owned...](Result result) mutable {
    const auto pause = kBusy(result) ? patience.NextPause() : std::nullopt;
    if (!pause) return done(std::move(result));
    backend.timer().After(*pause, [&backend, patience, done = std::move(done),
                                   owned...](const absl::Status& status) mutable {
      if (!status.ok()) return done(Result(status));
      DeferWhile<kOperation, kBusy>(backend, patience, std::move(done), owned...);
    });
  };
  Defer<kOperation>(backend, std::move(check), owned...);
}

}  // namespace once::internal

#endif  // ONCE_STORE_WAITING_H_
