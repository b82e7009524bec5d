// Renews the leases of the requests that ask for it; see `Request::renew`.

#ifndef ONCE_API_RENEWER_H_
#define ONCE_API_RENEWER_H_

#include <chrono>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/mutex.h"
#include "base/process.h"
#include "base/worker.h"
#include "once/token.h"

namespace once::internal {

class Backend;

// Nearly all work ends before its first renewal. So a request only joins a list, and one timer
// serves the whole list. Safe from any thread. Make it with `std::make_shared`.
class Renewer : public std::enable_shared_from_this<Renewer> {
 public:
  // Starts one renewal, and waits for nothing.
  using Renew = void (*)(Backend& backend, std::string_view name, std::string_view attempt,
                         std::chrono::milliseconds lease);

  // `backend` is used only by the callbacks of `timer`, which must stop before `backend` closes.
  Renewer(Backend& backend, std::shared_ptr<Timer> timer)
      : backend_(backend), timer_(std::move(timer)) {}

  // Calls `renew` at least four times in each `lease`, for as long as the result lives. The result
  // may outlive the backend.
  [[nodiscard]] std::shared_ptr<void> Add(Renew renew, std::string_view name, const Token& attempt,
                                          std::chrono::milliseconds lease);

 private:
  using Clock = std::chrono::steady_clock;

  struct Renewal {
    Renew renew;
    std::string name;
    Token attempt;
    std::chrono::milliseconds lease;
    Clock::time_point due;
  };
  class Membership;

  void WakeBy(Clock::time_point due) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RenewWhatIsDue(Clock::time_point alarm);

  Backend& backend_;
  const std::shared_ptr<Timer> timer_;
  const ForkGuard fork_guard_;

  Mutex mutex_;
  std::list<Renewal> renewals_ ABSL_GUARDED_BY(mutex_);
  // The earliest time for which the timer is set.
  Clock::time_point alarm_ ABSL_GUARDED_BY(mutex_) = Clock::time_point::max();
};

}  // namespace once::internal

#endif  // ONCE_API_RENEWER_H_
