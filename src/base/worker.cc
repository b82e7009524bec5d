#include "base/worker.h"

#include <poll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <cstdint>
#include <limits>
#include <new>
#include <utility>

#include "absl/time/time.h"
#include "base/out_of_memory.h"

namespace once::internal {

class Worker::Alarm {
 public:
  virtual ~Alarm() = default;
  virtual void Ring() = 0;
  // Returns early if the alarm has rung since this last returned.
  virtual void Sleep(Rest rest) = 0;
};

class Worker::PlainAlarm final : public Alarm {
 public:
  void Ring() override {
    {
      const MutexLock lock(mutex_);
      rung_ = true;
    }
    changed_.notify_one();
  }

  void Sleep(Rest rest) override {
    MutexLock lock(mutex_);
    if (rest == kUntilWoken) {
      while (!rung_) changed_.wait(lock);
    } else if (rest > Rest::zero()) {
      const auto end = std::chrono::steady_clock::now() + rest;
      while (!rung_ && changed_.wait_until(lock, end) == std::cv_status::no_timeout) continue;
    }
    rung_ = false;
  }

 private:
  Mutex mutex_;
  std::condition_variable changed_;
  bool rung_ ABSL_GUARDED_BY(mutex_) = false;
};

// A timer that is never due, which the kernel cancels when someone sets the wall clock.
class Worker::ClockAlarm final : public Alarm {
 public:
  ClockAlarm() {
    if (timer_ < 0) throw std::bad_alloc();
    Arm();
  }
  ~ClockAlarm() override { close(timer_); }

  void Ring() override {
    const itimerspec at_once = {.it_interval = {}, .it_value = {.tv_sec = 0, .tv_nsec = 1}};
    timerfd_settime(timer_, 0, &at_once, nullptr);
  }

  void Sleep(Rest rest) override {
    if (rest <= Rest::zero()) return;
    pollfd watched = {.fd = timer_, .events = POLLIN, .revents = 0};
    const timespec limit = absl::ToTimespec(absl::FromChrono(rest));
    if (ppoll(&watched, 1, rest == kUntilWoken ? nullptr : &limit, nullptr) > 0) Arm();
  }

 private:
  void Arm() {
    std::uint64_t expirations = 0;
    [[maybe_unused]] const ssize_t cleared = read(timer_, &expirations, sizeof expirations);
    const itimerspec never = {
        .it_interval = {},
        .it_value = {.tv_sec = std::numeric_limits<time_t>::max(), .tv_nsec = 0}};
    timerfd_settime(timer_, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, nullptr);
  }

  const int timer_ = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
};

Worker::Worker(ThreadStarter start, const char* name, std::function<Rest()> step, AlsoWakes also)
    : alarm_(also == AlsoWakes::kForNothing ? std::shared_ptr<Alarm>(std::make_shared<PlainAlarm>())
                                            : std::make_shared<ClockAlarm>()),
      thread_(start(name, [alarm = alarm_, step = std::move(step)](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          // Do not preset a variable for the step to overwrite. g++ 12 drops such a store although
          // the step may throw.
          if (!WithinMemory([&] { alarm->Sleep(step()); })) {
            alarm->Sleep(std::chrono::milliseconds(10));
          }
        }
      })) {}

void Worker::Wake() { alarm_->Ring(); }

void Worker::Stop() {
  if (!thread_.joinable()) return;
  thread_.request_stop();
  Wake();
  thread_.get_id() == std::this_thread::get_id() ? thread_.detach() : thread_.join();
}

using std::chrono::steady_clock;

void Timer::After(std::chrono::milliseconds delay, Callback<bool> wake) {
  MutexLock lock(mutex_);
  if (stopped_) {
    lock.unlock();
    return wake(false);
  }
  if (!thread_.joinable()) {
    thread_ = StartThread("once-timer",
                          [self = shared_from_this()](const std::stop_token&) { self->Run(); });
  }
  const auto added = waiting_.emplace(steady_clock::now() + delay, std::move(wake));
  if (added == waiting_.begin()) changed_.notify_one();
}

void Timer::Stop() {
  // A forked child has no timer thread to join. That thread's reference keeps the timer alive.
  if (fork_guard_.forked()) return;
  MutexLock lock(mutex_);
  stopped_ = true;
  auto cancelled = std::exchange(waiting_, {});
  std::jthread thread = std::move(thread_);
  lock.unlock();
  changed_.notify_one();
  if (thread.get_id() == std::this_thread::get_id()) thread.detach();
  for (auto& [due, wake] : cancelled) wake(false);
}

void Timer::Run() {
  MutexLock lock(mutex_);
  while (!stopped_) {
    if (waiting_.empty()) {
      changed_.wait(lock);
    } else if (const auto due = waiting_.begin()->first; due > steady_clock::now()) {
      changed_.wait_until(lock, due);
    } else {
      auto next = waiting_.extract(waiting_.begin());
      lock.unlock();
      std::exchange(next.mapped(), nullptr)(true);
      lock.lock();
    }
  }
}

}  // namespace once::internal
