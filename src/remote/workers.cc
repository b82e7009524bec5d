#include "remote/workers.h"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <new>
#include <thread>
#include <utility>
#include <vector>

#include "base/process.h"
#include "remote/router.h"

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

struct Workers::Shared {
  Shared(std::size_t thread_limit, std::chrono::milliseconds stall)
      : max_threads(thread_limit), timeout(stall) {}

  // Runs tasks until there are none and the workers are stopping.
  void Serve();
  void Run(Task task);

  const Failures failures;
  const std::size_t max_threads;
  const std::chrono::milliseconds timeout;
  std::atomic<Clock::time_point> stall_began{};

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Task> waiting;
  std::vector<std::jthread> threads;
  std::size_t idle = 0;
  bool stopping = false;
};

void Workers::Shared::Serve() {
  std::unique_lock lock(mutex);
  while (true) {
    ++idle;
    changed.wait(lock, [&] { return stopping || !waiting.empty(); });
    --idle;
    if (waiting.empty()) return;
    Task task = std::move(waiting.front());
    waiting.pop_front();
    lock.unlock();
    try {
      Run(std::move(task));
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
      // It came from `done`, which has thus been called, and there is nobody else to tell.
    }
    lock.lock();
  }
}

void Workers::Shared::Run(Task task) {
  // Otherwise, with the server down, a backlog would drain at one timeout a task.
  if (task.submitted < stall_began.load()) return Refuse(std::move(task), failures.stalled);
  const Clock::time_point began = Clock::now();
  Perform(task);
  if (Clock::now() - began >= timeout) stall_began = began;
  task.done(absl::OkStatus());
}

Workers::Workers(std::size_t max_threads, std::chrono::milliseconds timeout)
    : shared_(std::make_shared<Shared>(max_threads, timeout)) {}

Workers::~Workers() {
  std::vector<std::jthread> threads;
  {
    const std::lock_guard lock(shared_->mutex);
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
  std::unique_lock lock(shared.mutex);
  const bool crowded = shared.waiting.size() >= kMaxWaiting;
  if (crowded || !MakeRoom()) {
    lock.unlock();
    return Refuse(std::move(task), crowded ? shared.failures.crowded : shared.failures.no_worker);
  }
  shared.waiting.back() = std::move(task);
  shared.changed.notify_one();
}

bool Workers::MakeRoom() {
  Shared& shared = *shared_;
  if (shared.waiting.size() >= shared.idle && shared.threads.size() < shared.max_threads &&
      !shared.stopping) {
    try {
      shared.threads.reserve(shared.threads.size() + 1);  // A dropped thread would be joined here.
      shared.threads.push_back(internal::StartThread(
          "once-remote", [keep = shared_](const std::stop_token&) { keep->Serve(); }));
    } catch (const std::exception&) {
      if (shared.threads.empty()) return false;
    }
  }
  try {
    shared.waiting.emplace_back();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace once::remote
