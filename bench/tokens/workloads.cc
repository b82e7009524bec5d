#include "workloads.h"

#include <array>
#include <atomic>
#include <thread>

#include "../shapes.h"

namespace once::bench {

std::string_view Owner(std::size_t number) {
  static const auto kOwners = [] {
    std::array<std::string, 1000> owners;
    for (std::size_t i = 0; i < owners.size(); ++i) {
      owners[i] = "user_" + std::to_string(1000 + i).substr(1);
    }
    return owners;
  }();
  return kOwners[number % kOwners.size()];
}

std::string_view LongOwner(std::size_t number) {
  static const auto kOwners = [] {
    std::mt19937_64 random(1);
    std::array<std::string, 1000> owners;
    for (std::string& owner : owners) owner = Uuid(random);
    return owners;
  }();
  return kOwners[number % kOwners.size()];
}

double TimeOnThreads(std::size_t threads, std::size_t count,
                     const std::function<void(std::size_t begin, std::size_t end)>& work) {
  using Clock = std::chrono::steady_clock;
  std::vector<Clock::time_point> starts(threads);
  std::vector<Clock::time_point> ends(threads);
  std::atomic<std::size_t> ready = 0;
  const auto run = [&](std::size_t thread) {
    for (++ready; ready < threads;) std::this_thread::yield();
    starts[thread] = Clock::now();
    work(count * thread / threads, count * (thread + 1) / threads);
    ends[thread] = Clock::now();
  };
  {
    std::vector<std::jthread> others;
    for (std::size_t thread = 1; thread < threads; ++thread) others.emplace_back(run, thread);
    run(0);
  }
  return std::chrono::duration<double>(std::ranges::max(ends) - std::ranges::min(starts)).count();
}

void Register(const std::string& name, void (*workload)(benchmark::State&),
              const std::vector<std::int64_t>& lives, const std::vector<std::int64_t>& threads) {
  for (const std::int64_t live : lives) {
    benchmark::RegisterBenchmark(name.c_str(), workload)
        ->ArgNames({"live", "threads"})
        ->ArgsProduct({{live}, threads})
        ->Iterations(std::max<std::int64_t>(1'000'000 / live, 1))
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  }
}

}  // namespace once::bench
