#include "base/worker.h"

#include <condition_variable>
#include <mutex>
#include <new>
#include <utility>

namespace once::internal {
namespace {

Worker::Rest Take(const std::function<Worker::Rest()>& step) {
  try {
    return step();
  } catch (const std::bad_alloc&) {
    return std::chrono::milliseconds(10);
  }
}

}  // namespace

struct Worker::Alarm {
  void Ring() {
    {
      const std::lock_guard lock(mutex);
      rung = true;
    }
    changed.notify_one();
  }

  void Sleep(Rest rest) {
    std::unique_lock lock(mutex);
    if (rest == kUntilWoken) {
      changed.wait(lock, [this] { return rung; });
    } else if (rest > Rest::zero()) {
      changed.wait_for(lock, rest, [this] { return rung; });
    }
    rung = false;
  }

  std::mutex mutex;
  std::condition_variable changed;
  bool rung = false;
};

Worker::Worker(ThreadStarter start, const char* name, std::function<Rest()> step)
    : alarm_(std::make_shared<Alarm>()),
      thread_(start(name, [alarm = alarm_, step = std::move(step)](const std::stop_token& stop) {
        while (!stop.stop_requested()) alarm->Sleep(Take(step));
      })) {}

void Worker::Wake() { alarm_->Ring(); }

void Worker::Stop() {
  if (!thread_.joinable()) return;
  thread_.request_stop();
  Wake();
  if (thread_.get_id() == std::this_thread::get_id()) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

}  // namespace once::internal
