// What one run of once-bench does, and what comes of it.

#ifndef ONCE_PROGRAMS_BENCH_PLAN_H_
#define ONCE_PROGRAMS_BENCH_PLAN_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "programs/once-bench/histogram.h"

namespace once::bench {

struct Plan {
  std::string url;  // Empty for the linked-in store.
  bool durable = false;
  std::string dir = ".";
  std::size_t shards = 1024;

  std::size_t threads = 1;
  bool pin = false;
  std::size_t live = 100'000;
  std::size_t pipeline = 1;
  double seconds = 2;
  double rate = 0;  // Operations a second over all threads. Zero is a closed loop.

  // Weights of the three kinds of step.
  double spend = 1;
  double miss = 0;
  double claim = 0;
  double duplicates = 0;  // The share of spends that go for another thread's token.
  double zipf = 0;        // Zero is uniform.
};

struct Result {
  double seconds = 0;
  std::vector<std::uint64_t> operations;  // By thread.
  std::uint64_t won = 0;
  std::uint64_t refused = 0;
  std::uint64_t wrong = 0;  // Tokens and claims with no winner or more than one.
  Histogram latency;
  // A server may not report these.
  std::optional<std::uint64_t> contentions;
  std::optional<std::uint64_t> memory_bytes;
};

}  // namespace once::bench

#endif  // ONCE_PROGRAMS_BENCH_PLAN_H_
