#include "store/timer.h"

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

namespace once::internal {
namespace {

using std::chrono::steady_clock;

absl::Status Cancelled() { return absl::CancelledError("the store closed during the wait"); }

}  // namespace

struct Timer::State {
  std::mutex mutex;
  std::condition_variable changed;
  std::multimap<steady_clock::time_point, Callback<absl::Status>> waiting;
  bool stopped = false;
  std::jthread thread;
};

Timer::Timer() : state_(std::make_shared<State>()) {}

Timer::~Timer() { Stop(); }

void Timer::After(std::chrono::milliseconds delay, Callback<absl::Status> wake) {
  std::unique_lock lock(state_->mutex);
  if (state_->stopped) {
    lock.unlock();
    wake(Cancelled());
    return;
  }
  if (!state_->thread.joinable()) {
    state_->thread =
        StartThread("once-timer", [state = state_](const std::stop_token&) { Run(*state); });
  }
  const auto added = state_->waiting.emplace(steady_clock::now() + delay, std::move(wake));
  if (added == state_->waiting.begin()) state_->changed.notify_one();
}

void Timer::Stop() {
  // A forked child has no such thread. The reference that the thread held keeps the state there.
  if (fork_guard_.forked()) return;
  std::unique_lock lock(state_->mutex);
  state_->stopped = true;
  auto cancelled = std::exchange(state_->waiting, {});
  std::jthread thread = std::move(state_->thread);
  lock.unlock();
  state_->changed.notify_one();
  if (thread.get_id() == std::this_thread::get_id()) thread.detach();
  for (auto& [due, wake] : cancelled) wake(Cancelled());
}

void Timer::Run(State& state) {
  std::unique_lock lock(state.mutex);
  while (!state.stopped) {
    if (state.waiting.empty()) {
      state.changed.wait(lock);
    } else if (const auto due = state.waiting.begin()->first; due > steady_clock::now()) {
      state.changed.wait_until(lock, due);
    } else {
      auto next = state.waiting.extract(state.waiting.begin());
      lock.unlock();
      std::exchange(next.mapped(), nullptr)(absl::OkStatus());
      lock.lock();
    }
  }
}

}  // namespace once::internal
