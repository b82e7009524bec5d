// What several of the benchmarks need to take and check their figures.

#ifndef ONCE_BENCH_COMMON_MEASURE_H_
#define ONCE_BENCH_COMMON_MEASURE_H_

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <string>
#include <thread>
#include <vector>

namespace once::bench {

using Stopwatch = std::chrono::steady_clock;

inline constexpr char kOwner[] = "user_001";
inline constexpr std::chrono::minutes kTtl{30};

// Runs `work(thread)` on that many threads, and returns the seconds from the first start to the
// last end. The caller is thread 0, since a new thread would start on any CPU with a cold cache.
inline double TimeOnThreads(std::size_t threads, const std::function<void(std::size_t)>& work) {
  std::vector<Stopwatch::time_point> starts(threads);
  std::vector<Stopwatch::time_point> ends(threads);
  std::atomic<std::size_t> ready = 0;
  const auto run = [&](std::size_t thread) {
    for (++ready; ready < threads;) std::this_thread::yield();
    starts[thread] = Stopwatch::now();
    work(thread);
    ends[thread] = Stopwatch::now();
  };
  {
    std::vector<std::jthread> others;
    for (std::size_t thread = 1; thread < threads; ++thread) others.emplace_back(run, thread);
    run(0);
  }
  return std::chrono::duration<double>(std::ranges::max(ends) - std::ranges::min(starts)).count();
}

inline double ResidentBytes(int pid = getpid()) {
  double size = 0;
  double resident = 0;
  std::ifstream("/proc/" + std::to_string(pid) + "/statm") >> size >> resident;
  return resident * static_cast<double>(sysconf(_SC_PAGESIZE));
}

inline double Quantile(std::vector<double> samples, double fraction) {
  std::ranges::sort(samples);
  return samples.at(static_cast<std::size_t>(fraction * static_cast<double>(samples.size())));
}

inline void Expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::abort();
}

}  // namespace once::bench

#endif  // ONCE_BENCH_COMMON_MEASURE_H_
