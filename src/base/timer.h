// Runs callbacks later, on a thread that starts with the first of them.

#ifndef ONCE_BASE_TIMER_H_
#define ONCE_BASE_TIMER_H_

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "base/process.h"
#include "once/outcome.h"

namespace once::internal {

// Safe from any thread, its own callbacks included. Make it with `std::make_shared`: its thread
// shares it until `Stop`, since a callback may be what closes the store.
class Timer : public std::enable_shared_from_this<Timer> {
 public:
  // Calls `wake` exactly once: with true after `delay`, or with false if the timer stops. If the
  // system refuses memory or a thread, it throws instead.
  void After(std::chrono::milliseconds delay, Callback<bool> wake);

  // Cancels what is waiting and whatever comes later, and waits for a callback under way.
  void Stop();

 private:
  void Run();

  ForkGuard fork_guard_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::multimap<std::chrono::steady_clock::time_point, Callback<bool>> waiting_;
  bool stopped_ = false;
  std::jthread thread_;
};

}  // namespace once::internal

#endif  // ONCE_BASE_TIMER_H_
