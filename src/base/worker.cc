#include "base/worker.h"

#include <utility>

#include "base/out_of_memory.h"

namespace once::internal {

struct Worker::Alarm {
  void Ring() {
    {
      const MutexLock lock(mutex);
      rung = true;
    }
    changed.notify_one();
  }

  void Sleep(Rest rest) {
    MutexLock lock(mutex);
    if (rest == kUntilWoken) {
      while (!rung) changed.wait(lock);
    } else if (rest > Rest::zero()) {
      const auto end = std::chrono::steady_clock::now() + rest;
      while (!rung && changed.wait_until(lock, end) == std::cv_status::no_timeout) continue;
    }
    rung = false;
  }

  Mutex mutex;
  std::condition_variable changed;
  bool rung ABSL_GUARDED_BY(mutex) = false;
};

Worker::Worker(ThreadStarter start, const char* name, std::function<Rest()> step)
    : alarm_(std::make_shared<Alarm>()),
      thread_(start(name, [alarm = alarm_, step = std::move(step)](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          Rest rest = std::chrono::milliseconds(10);  // If the step runs out of memory.
          WithinMemory([&] { rest = step(); });
          alarm->Sleep(rest);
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
