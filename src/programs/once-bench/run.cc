#include "programs/once-bench/run.h"

#include <sched.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <future>
#include <system_error>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "programs/once-bench/worker.h"

namespace once::bench {
namespace {

void PinTo(int cpu) {
  cpu_set_t set{};
  CPU_SET(cpu, &set);
  if (sched_setaffinity(0, sizeof set, &set) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot pin a thread");
  }
}

using Threads = std::vector<std::future<void>>;

// Starts `work(i)` on a thread for each worker. A future rethrows what its thread threw.
void Start(const Plan& plan, Threads& threads, const std::function<void(std::size_t)>& work) {
  const std::vector<int> cpus = AllowedCpus();
  for (std::size_t i = 0; i < plan.threads; ++i) {
    threads.push_back(std::async(std::launch::async, [=, pin = plan.pin] {
      if (pin) PinTo(cpus[i % cpus.size()]);
      work(i);
    }));
  }
}

void Finish(Threads& threads) {
  for (std::future<void>& thread : threads) thread.get();
}

void OnEachThread(const Plan& plan, const std::function<void(std::size_t)>& work) {
  Threads threads;
  Start(plan, threads, work);
  Finish(threads);
}

}  // namespace

std::vector<int> AllowedCpus() {
  cpu_set_t set{};
  sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

Result Run(const Plan& plan, const std::atomic<int>& signal) {
  const std::unique_ptr<Target> target = plan.url.empty() ? LinkedTarget(plan) : RespTarget(plan);
  std::vector<Seat> seats(plan.live);
  const bool spin = plan.threads <= AllowedCpus().size();
  std::deque<Worker> workers;
  for (std::size_t i = 0; i < plan.threads; ++i) {
    workers.emplace_back(plan, i, seats, target->NewClient(), spin);
  }
  OnEachThread(plan, [&](std::size_t i) { workers[i].Fill(); });

  Result result;
  const std::optional<std::uint64_t> contentions = target->Contentions();
  std::atomic<bool> stop = false;
  Threads threads;
  // If a thread cannot be started, this promise breaks, and that ends those that wait for it.
  std::promise<Worker::Clock::time_point> go;
  Start(plan, threads, [&, start = go.get_future().share()](std::size_t i) {
    const absl::Cleanup stop_the_others = [&stop] { stop = true; };
    workers[i].Run(workers[(i + 1) % workers.size()], start.get(), stop);
  });
  const Worker::Clock::time_point start = Worker::Clock::now();
  go.set_value(start);
  const auto end = start + std::chrono::duration_cast<Worker::Clock::duration>(
                               std::chrono::duration<double>(plan.seconds));
  for (auto now = start; now < end && !stop && signal == 0; now = Worker::Clock::now()) {
    std::this_thread::sleep_until(std::min(end, now + Worker::kLongestSleep));
  }
  stop = true;
  Finish(threads);
  result.seconds = std::chrono::duration<double>(Worker::Clock::now() - start).count();
  if (contentions) result.contentions = target->Contentions().value_or(*contentions) - *contentions;
  result.memory_bytes = target->MemoryBytes();

  OnEachThread(plan, [&](std::size_t i) { workers[i].Drain(); });
  for (const Worker& worker : workers) worker.Report(result);
  return result;
}

}  // namespace once::bench
