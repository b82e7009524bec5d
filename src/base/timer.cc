#include "base/timer.h"

#include <utility>

namespace once::internal {

using std::chrono::steady_clock;

void Timer::After(std::chrono::milliseconds delay, Callback<bool> wake) {
  std::unique_lock lock(mutex_);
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
  // A forked child has no such thread. The reference that the thread held keeps the timer there.
  if (fork_guard_.forked()) return;
  std::unique_lock lock(mutex_);
  stopped_ = true;
  auto cancelled = std::exchange(waiting_, {});
  std::jthread thread = std::move(thread_);
  lock.unlock();
  changed_.notify_one();
  if (thread.get_id() == std::this_thread::get_id()) thread.detach();
  for (auto& [due, wake] : cancelled) wake(false);
}

void Timer::Run() {
  std::unique_lock lock(mutex_);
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
