#ifndef ONCE_BASE_WORKER_H_
#define ONCE_BASE_WORKER_H_

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>
#include <thread>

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

}  // namespace once::internal

#endif  // ONCE_BASE_WORKER_H_
