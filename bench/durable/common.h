// What the benchmarks of durable stores share.

#ifndef ONCE_BENCH_DURABLE_COMMON_H_
#define ONCE_BENCH_DURABLE_COMMON_H_

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "../measure.h"

namespace once::bench {

using Stopwatch = std::chrono::steady_clock;

inline constexpr char kOwner[] = "user_001";
inline constexpr std::chrono::minutes kTtl{30};

// Runs `body(thread)` on that many threads, and returns the seconds taken.
double OnThreads(int count, auto body) {
  const Stopwatch::time_point start = Stopwatch::now();
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < count; ++thread) threads.emplace_back(body, thread);
  threads.clear();
  return std::chrono::duration<double>(Stopwatch::now() - start).count();
}

// Beside the program, since /tmp may be memory, where a sync is free.
struct DataFolder {
  DataFolder() { std::filesystem::create_directory(path); }
  ~DataFolder() { std::filesystem::remove_all(path); }

  const std::filesystem::path path = std::filesystem::read_symlink("/proc/self/exe").string() +
                                     "-data-" + std::to_string(getpid());
};

}  // namespace once::bench

#endif  // ONCE_BENCH_DURABLE_COMMON_H_
