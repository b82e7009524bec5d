#include "remote/repairs.h"

#include <chrono>
#include <exception>
#include <new>
#include <utility>

#include "base/process.h"

namespace once::remote {
namespace {

constexpr std::chrono::milliseconds kPause(50);

bool Run(Repairs::Repair& repair) {
  try {
    return !absl::IsUnavailable(repair());
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace

Repairs::~Repairs() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
  std::unique_lock lock(mutex_);
  while (!waiting_.empty() && RunFirst(lock)) {
  }
}

void Repairs::Add(Repair repair) {
  const std::lock_guard lock(mutex_);
  if (waiting_.size() >= kMaxWaiting) return;
  try {
    waiting_.push_back(std::move(repair));
    if (!thread_.joinable()) {
      thread_ = internal::StartThread("once-repair",
                                      [this](const std::stop_token& stop) { Serve(stop); });
    }
  } catch (const std::exception&) {
    return;  // No memory, or no thread. The next call tries again to start one.
  }
  added_.notify_one();
}

void Repairs::Serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (added_.wait(lock, stop, [&] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    if (!RunFirst(lock)) added_.wait_for(lock, stop, kPause, [] { return false; });
  }
}

bool Repairs::RunFirst(std::unique_lock<std::mutex>& lock) {
  Repair& repair = waiting_.front();
  lock.unlock();
  const bool done = Run(repair);
  lock.lock();
  if (done) {
    waiting_.pop_front();
  } else {
    waiting_.splice(waiting_.end(), waiting_, waiting_.begin());
  }
  return done;
}

}  // namespace once::remote
