#include "remote/workers.h"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

#include "base/mutex.h"
#include "base/out_of_memory.h"
#include "base/process.h"
#include "remote/refusal.h"
#include "remote/stream.h"

namespace once::remote {
namespace {

struct Task {
  Workers::Work work;
  Callback<absl::Status> done;
  Clock::time_point submitted;
};

// Made in advance, since copying a status allocates nothing.
struct Failures {
  absl::Status stalled = absl::UnavailableError("the calls before this one timed out");
  absl::Status crowded = absl::ResourceExhaustedError("too many calls are waiting");
  absl::Status no_worker = absl::ResourceExhaustedError("no memory or thread is left for the call");
};

void Perform(Task& task) {
  internal::Position unused = 0;
  task.work(unused);
}

void Refuse(Task task, const absl::Status& reason) {
  {
    const Refusal refusal(reason);
    Perform(task);
  }
  task.done(absl::OkStatus());
}

}  // namespace

// The threads keep this alive, since a callback may destroy the `Workers`.
struct Workers::Shared : std::enable_shared_from_this<Shared> {
  Shared(std::size_t thread_limit, std::chrono::milliseconds stall,
         std::function<bool()> is_failing)
      : max_threads(thread_limit), timeout(stall), failing(std::move(is_failing)) {}

  // Runs tasks until there are none and the workers are stopping.
  void Serve();
  void Run(Task task);
  // Adds an empty task to the queue, if there is memory for it and a thread that will run it.
  bool MakeRoom() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex);

  const Failures failures;
  const std::size_t max_threads;
  const std::chrono::milliseconds timeout;
  const std::function<bool()> failing;
  std::atomic<Clock::time_point> stall_began{};

  internal::Mutex mutex;
  std::condition_variable changed;
  std::deque<Task> waiting ABSL_GUARDED_BY(mutex);
  std::vector<std::jthread> threads ABSL_GUARDED_BY(mutex);
  std::size_t idle ABSL_GUARDED_BY(mutex) = 0;
  bool stopping ABSL_GUARDED_BY(mutex) = false;
};

void Workers::Shared::Serve() {
  internal::MutexLock lock(mutex);
  while (true) {
    ++idle;
    while (!stopping && waiting.empty()) changed.wait(lock);
    --idle;
    if (waiting.empty()) return;
    Task task = std::move(waiting.front());
    waiting.pop_front();
    lock.unlock();
    // Only the task's callback can run out of memory here, and then there is nobody left to tell.
    internal::WithinMemory([&] { Run(std::move(task)); });
    lock.lock();
  }
}

void Workers::Shared::Run(Task task) {
  // Otherwise, with the server down, a backlog would drain at one timeout a task.
  if (task.submitted < stall_began.load()) return Refuse(std::move(task), failures.stalled);
  const Clock::time_point began = Clock::now();
  Perform(task);
  if (Clock::now() - began >= timeout && failing()) stall_began = began;
  task.done(absl::OkStatus());
}

Workers::Workers(std::size_t max_threads, std::chrono::milliseconds timeout,
                 std::function<bool()> failing)
    : shared_(std::make_shared<Shared>(max_threads, timeout, std::move(failing))) {}

Workers::~Workers() {
  std::vector<std::jthread> threads;
  {
    const internal::MutexLock lock(shared_->mutex);
    shared_->stopping = true;
    threads.swap(shared_->threads);
  }
  shared_->changed.notify_all();
  for (std::jthread& thread : threads) {
    if (thread.get_id() == std::this_thread::get_id()) thread.detach();
  }
  threads.clear();
  shared_->Serve();  // If this is the only worker, the rest of the tasks are still waiting.
}

void Workers::Submit(Work work, Callback<absl::Status> done) {
  Task task = {.work = std::move(work), .done = std::move(done), .submitted = Clock::now()};
  Shared& shared = *shared_;
  internal::MutexLock lock(shared.mutex);
  const bool crowded = shared.waiting.size() >= kMaxWaiting;
  if (crowded || !shared.MakeRoom()) {
    lock.unlock();
    return Refuse(std::move(task), crowded ? shared.failures.crowded : shared.failures.no_worker);
  }
  shared.waiting.back() = std::move(task);
  shared.changed.notify_one();
}

bool Workers::Shared::MakeRoom() {
  if (waiting.size() >= idle && threads.size() < max_threads && !stopping) {
    try {
      // If `push_back` failed, it would join the new thread while this one holds the mutex.
      threads.reserve(threads.size() + 1);
      threads.push_back(internal::StartThread(
          "once-remote", [keep = shared_from_this()](const std::stop_token&) { keep->Serve(); }));
    } catch (const std::exception&) {
      if (threads.empty()) return false;
    }
  }
  return internal::WithinMemory([queue = &waiting] { queue->emplace_back(); });
}

}  // namespace once::remote
