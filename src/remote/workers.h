// The threads that run the calls which take a callback.

#ifndef ONCE_REMOTE_WORKERS_H_
#define ONCE_REMOTE_WORKERS_H_

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>

#include "absl/functional/any_invocable.h"
#include "once/outcome.h"
#include "rules/spaces.h"

namespace once::remote {

// Safe from any thread. Threads start as they are needed.
class Workers {
 public:
  using Work = absl::AnyInvocable<void(internal::Position&)>;

  // Past this many waiting tasks, a new one is refused.
  static constexpr std::size_t kMaxWaiting = 1'000'000;

  // When a task has lasted for `timeout` and `failing` says so, the tasks that waited all that time
  // are refused.
  Workers(
      std::size_t max_threads, std::chrono::milliseconds timeout,
      std::function<bool()> failing = [] { return true; });
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  // Finishes every task first. A task's `done` may be what destroys this.
  ~Workers();

  // Runs `work` and then `done`, exactly once, and never blocks. Refused work still runs, under a
  // `Refusal`, so that it makes its own kind of error. `work` must not throw.
  void Submit(Work work, Callback<absl::Status> done);

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_WORKERS_H_
