// Runs callbacks later, on a thread that starts with the first of them.

#ifndef ONCE_STORE_TIMER_H_
#define ONCE_STORE_TIMER_H_

#include <chrono>
#include <memory>

#include "absl/status/status.h"
#include "once/outcome.h"
#include "store/process.h"

namespace once::internal {

// Safe from any thread, its own callbacks included.
class Timer {
 public:
  Timer();
  ~Timer();
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  // Calls `wake` exactly once: with OK after `delay`, or with `kCancelled` if the timer stops.
  void After(std::chrono::milliseconds delay, Callback<absl::Status> wake);

  // Cancels what is waiting and whatever comes later, and waits for a callback under way.
  void Stop();

 private:
  struct State;

  static void Run(State& state);

  ForkGuard fork_guard_;
  // The thread shares it, since a callback may be what destroys the timer.
  std::shared_ptr<State> state_;
};

}  // namespace once::internal

#endif  // ONCE_STORE_TIMER_H_
