// blocking-bench PORT RINGS SECONDS: prints how many elements a second reach a waiting client.
//
// A ring is four clients that pass one element round. Each waits in BLPOP on its own list, and then
// pushes to the next one's, so a push nearly always finds a waiter.

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

#include "../common/raw_redis.h"
#include "absl/strings/str_cat.h"

namespace once::bench {
namespace {

constexpr int kRingClients = 4;
using Clock = std::chrono::steady_clock;

// The element counts its passes. The first client of a ring ends it by sending "stop" round.
int64_t Pass(int port, int ring, int seat, Clock::time_point end) {
  RawRedis redis(port);
  const std::string own = absl::StrCat("ring:", ring, ":", seat);
  const std::string next = absl::StrCat("ring:", ring, ":", (seat + 1) % kRingClients);
  if (seat == 0) redis.Call("RPUSH", own, "0");
  for (int64_t passes = 0;; ++passes) {
    const remote::Reply popped = redis.Call("BLPOP", own, "60");
    const bool stop = seat == 0 ? Clock::now() >= end : popped[1].text() == "stop";
    if (stop) {
      if (seat + 1 < kRingClients) redis.Call("RPUSH", next, "stop");
      return passes;
    }
    const int64_t count = passes * kRingClients + seat;
    Expect(popped[1].text() == std::to_string(count), "each element arrives once");
    redis.Call("RPUSH", next, std::to_string(count + 1));
  }
}

double Measure(int port, int rings, std::chrono::duration<double> time) {
  const Clock::time_point start = Clock::now();
  const Clock::time_point end = start + std::chrono::duration_cast<Clock::duration>(time);
  std::atomic<int64_t> passes = 0;
  std::vector<std::jthread> clients;
  clients.reserve(static_cast<size_t>(rings) * kRingClients);
  for (int i = 0; i < rings * kRingClients; ++i) {
    clients.emplace_back([&, i] { passes += Pass(port, i / kRingClients, i % kRingClients, end); });
  }
  clients.clear();
  return static_cast<double>(passes) / std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace
}  // namespace once::bench

int main(int argc, char** argv) {
  once::bench::Expect(argc == 4, "usage: blocking-bench PORT RINGS SECONDS");
  const std::chrono::duration<double> time(std::stod(argv[3]));
  std::printf("%.0f\n", once::bench::Measure(std::stoi(argv[1]), std::stoi(argv[2]), time));
}
