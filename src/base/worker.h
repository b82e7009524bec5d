// Background threads: a `Worker` repeats one step, an `Idleness` tells when it may stop repeating,
// and a `Timer` runs callbacks after a delay.

#ifndef ONCE_BASE_WORKER_H_
#define ONCE_BASE_WORKER_H_

#include <atomic>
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

  // What ends a rest early, besides `Wake`.
  enum class AlsoWakes : bool { kForNothing, kWhenWallClockIsSet };

  // Throws std::bad_alloc if the system refuses a thread or a descriptor.
  Worker(ThreadStarter start, const char* name, std::function<Rest()> step,
         AlsoWakes also = AlsoWakes::kForNothing);
  ~Worker() { Stop(); }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  // Ends the present rest, or skips the next one.
  void Wake();
  // Makes the step that is under way the last, and waits for it unless that step is the caller.
  void Stop();

 private:
  class Alarm;
  class PlainAlarm;
  class ClockAlarm;

  std::shared_ptr<Alarm> alarm_;  // Shared with the thread, since a step may destroy this object.
  std::jthread thread_;
};

// Lets a thread that polls fall asleep while nothing uses what it looks after. Users call `NoteUse`
// after their work, and the thread calls `Advance` after each look.
class Idleness {
 public:
  // Returns true if the thread was asleep, and the caller must wake it. Usually one load.
  [[nodiscard]] bool NoteUse() {
    return state_.load() != State::kUsed && state_.exchange(State::kUsed) == State::kAsleep;
  }
  // Returns true if there has been no use since the last call, so that the thread may sleep.
  [[nodiscard]] bool Advance() {
    State seen = State::kUnused;
    if (state_.compare_exchange_strong(seen, State::kAsleep) || seen == State::kAsleep) return true;
    state_ = State::kUnused;
    return false;
  }
  // For a caller that failed to wake the thread. The next use tries again.
  void StayAsleep() { state_ = State::kAsleep; }
  [[nodiscard]] bool asleep() const { return state_.load() == State::kAsleep; }

 private:
  enum class State : char { kUsed, kUnused, kAsleep };
  std::atomic<State> state_ = State::kUnused;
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
