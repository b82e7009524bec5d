// The loads of the HTTP and remote sweeps, where each call is a round trip on loopback.

#ifndef ONCE_BENCH_COMMON_ROUND_TRIPS_H_
#define ONCE_BENCH_COMMON_ROUND_TRIPS_H_

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "measure.h"
#include "shapes.h"

namespace once::bench {

struct Load {
  std::string_view name;
  const char* title;
  std::string_view shape = "uuid";  // Of the keys.
  bool long_owners = false;
  std::size_t value_bytes = 0;  // Or 0 for what is usual in the operation.
  bool mixed_ttls = false;
  bool hot = false;            // The calls of a round share one key.
  bool mostly_misses = false;  // Only one key in 20 is there beforehand.
  bool tls = false;
  int threads = 1;
  std::size_t calls = 100;  // In a round.
};

inline constexpr Load kLoads[] = {
    {.name = "uuid", .title = "UUIDs"},
    {.name = "upper-case", .title = "Upper-case UUIDs", .shape = "upper-case"},
    {.name = "dashless", .title = "Dashless UUIDs", .shape = "dashless"},
    {.name = "ulid", .title = "ULIDs", .shape = "ulid"},
    {.name = "numeric", .title = "Numeric order ids", .shape = "numeric"},
    {.name = "java", .title = "Java-serialized keys", .shape = "java"},
    {.name = "prefixes", .title = "A caller and a prefix for each key", .shape = "prefixes"},
    {.name = "owners", .title = "36-byte owners", .long_owners = true},
    {.name = "1k", .title = "1 KiB values", .value_bytes = 1 << 10},
    {.name = "1m", .title = "1 MiB values", .value_bytes = 1 << 20, .calls = 3},
    {.name = "ttls", .title = "TTLs from 1 ms to 30 days", .mixed_ttls = true},
    {.name = "hot", .title = "One hot key", .hot = true},
    {.name = "misses", .title = "95% misses", .mostly_misses = true},
    {.name = "tls", .title = "TLS", .tls = true},
    {.name = "threads", .title = "4 threads", .threads = 4, .calls = 400},
};

// The load of that name, or all of them if it is empty.
inline std::span<const Load> LoadsNamed(std::string_view name) {
  if (name.empty()) return kLoads;
  const Load* const load = std::ranges::find(kLoads, name, &Load::name);
  Expect(load != std::end(kLoads), "finding the load in bench/common/round_trips.h");
  return {load, 1};
}

struct Call {
  std::string key;
  std::string owner;
  std::chrono::milliseconds ttl;
  bool repeats;  // An earlier call of the round has the same key.
  bool misses;   // It is among the 19 in 20.
};

// The calls of one round, with keys that no other round has.
inline std::vector<Call> MakeCalls(const Load& load) {
  static std::mt19937_64 random(std::random_device{}());
  static std::uint64_t number = random() % 1'000'000'000;
  std::vector<Call> calls;
  for (std::size_t i = 0; i < load.calls; ++i) {
    const bool repeats = load.hot && i > 0;
    Call& call = calls.emplace_back(
        Call{.key = repeats ? calls.front().key : KeyOfShape(load.shape, ++number, random),
             .owner = load.long_owners ? Uuid(random) : kOwner,
             .ttl = load.mixed_ttls ? std::chrono::milliseconds(MixedTtlMs(random)) : kTtl,
             .repeats = repeats,
             .misses = load.mostly_misses && i % 20 != 0});
    if (load.shape == "prefixes") call.owner = "user_" + std::to_string(number);
  }
  return calls;
}

// Runs `step(thread, i)` for each call of a round, and returns the microseconds for one.
double TimeRound(const Load& load, auto step) {
  const auto share = [&](int thread) {
    for (std::size_t i = thread; i < load.calls; i += load.threads) step(thread, i);
  };
  return TimeOnThreads(load.threads, share) * 1e6 / static_cast<double>(load.calls);
}

}  // namespace once::bench

#endif  // ONCE_BENCH_COMMON_ROUND_TRIPS_H_
