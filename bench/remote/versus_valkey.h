// Times a durable store that another process serves, beside raw hiredis on a durable Valkey.

#ifndef ONCE_BENCH_REMOTE_VERSUS_VALKEY_H_
#define ONCE_BENCH_REMOTE_VERSUS_VALKEY_H_

#include <array>
#include <cstddef>
#include <cstdio>
#include <string>
#include <vector>

#include "../common/round_trips.h"
#include "once/store.h"
#include "sides.h"

namespace once::bench {

// Each scheme is two round trips, both of which write.
struct Scheme {
  const char* title;
  bool (*act)(Side&, Job&);
};
inline constexpr std::array<Scheme, 3> kSchemes = {{
    {"Issue and consume",
     [](Side& side, Job& job) { return side.Issue(job) && side.Consume(job); }},
    {"Begin and complete", [](Side& side, Job& job) { return side.Run(job); }},
    {"Lock and release", [](Side& side, Job& job) { return side.LockAndRelease(job); }},
}};

// Returns the microseconds for one job.
inline double TimeScheme(const Scheme& scheme, const Load& load, Side& side) {
  const std::string response(load.value_bytes, 'v');
  const std::vector<Call> calls = MakeCalls(load);
  std::vector<Job> jobs = MakeJobs(load, calls, response);
  return TimeRound(load,
                   [&](int, std::size_t i) { Expect(scheme.act(side, jobs[i]), scheme.title); });
}

// Prints a Markdown table, and returns whether the store was `target` times as fast as its peer in
// every cell. The sides take turns in short rounds, and each figure is the median round's.
// `make_peer(threads)` gives a `Side`.
bool Compare(const Store& store, auto make_peer, double target, int rounds,
             std::size_t response_bytes = 256) {
  std::printf("| Threads |");
  for (const Scheme& scheme : kSchemes) std::printf(" %s |", scheme.title);
  std::printf("\n|--:|--:|--:|--:|\n");
  bool met = true;
  for (const int threads : {1, 4, 32}) {
    const Load load = {.name = "",
                       .title = "",
                       .value_bytes = response_bytes,
                       .threads = threads,
                       .calls = static_cast<std::size_t>(20 * threads + 20)};
    StoreSide ours(store);
    auto theirs = make_peer(threads);
    std::printf("| %d |", threads);
    for (const Scheme& scheme : kSchemes) {
      std::vector<double> our_micros;
      std::vector<double> their_micros;
      for (int round = 0; round < rounds; ++round) {
        our_micros.push_back(TimeScheme(scheme, load, ours));
        their_micros.push_back(TimeScheme(scheme, load, theirs));
      }
      const double ratio = Quantile(their_micros, 0.5) / Quantile(our_micros, 0.5);
      std::printf(" %.2fx, %.1f k/s |", ratio, 1e3 / Quantile(our_micros, 0.5));
      met &= ratio >= target;
    }
    std::printf("\n");
    std::fflush(stdout);
  }
  return met;
}

// `valkey` is a port or the path of a socket.
bool CompareWithValkey(const Store& store, const auto& valkey, int rounds,
                       std::size_t response_bytes = 256) {
  const auto make_peer = [&](int threads) { return RawSide(threads, valkey); };
  return Compare(store, make_peer, 1.2, rounds, response_bytes);
}

}  // namespace once::bench

#endif  // ONCE_BENCH_REMOTE_VERSUS_VALKEY_H_
