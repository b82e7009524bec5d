// Background threads: a `Worker` repeats one step, and a `Timer` runs callbacks after a delay.

#ifndef ONCE_BASE_WORKER_H_
#define ONCE_BASE_WORKER_H_

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <thread>

#include "base/mutex.h"
#include "base/process.h"
#include "once/outcome.h"

namespace once::internal {

using ThreadStarter = std::jthread (*)(const char* name, std::function<void(std::stop_token)> body);

// A thread that repeats one step, and rests between steps for as long as the step asks. A step
// that throws std::bad_alloc is tried again after a while.
class Worker {
 public:
  using Rest = std::chrono::microseconds;
  static constexpr Rest kUntilWoken = Rest::max();

  Worker(ThreadStarter start, const char* name, std::function<Rest()> step);
  ~Worker() { Stop(); }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  // Ends the present rest, or skips the next one.
  void Wake();
  // Makes the step that is under way the last, and waits for it unless that step is the caller.
  void Stop();

 private:
  struct Alarm;

  std::shared_ptr<Alarm> alarm_;  // Shared with the thread, since a step may destroy this object.
  std::jthread thread_;
};

// Runs callbacks later, on a thread that starts with the first of them. Safe from any thread, its
// own callbacks included. Make it with `std::make_shared`: its thread shares it until `Stop`, since
// a callback may be what closes the store.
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
  Mutex mutex_;
  std::condition_variable changed_;
  std::multimap<std::chrono::steady_clock::time_point, Callback<bool>> waiting_
      ABSL_GUARDED_BY(mutex_);
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread thread_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace once::internal

#endif  // ONCE_BASE_WORKER_H_
