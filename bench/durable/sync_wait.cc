// How many syncs a linked-in claim waits for, where one sync is a lone caller's median wait.
// Rounds are interleaved and the median counts. Exits 1 if calls at random times wait for more than
// 1.2. Preload slow_sync.cc to measure a slow disk.
//
//   sync-wait-bench [CALLS_PER_SECOND [ROUNDS]]

#include <latch>
#include <mutex>
#include <random>

#include "../common/measure.h"
#include "data_folder.h"
#include "once/store.h"

namespace once::bench {
namespace {

using namespace std::chrono_literals;

constexpr auto kRound = 1s;
constexpr std::size_t kCallers = 50;

std::string NewKey() {
  static std::atomic<std::uint64_t> made = 0;
  return "claim:" + std::to_string(made++);
}

Stopwatch::duration RandomGap(double rate) {
  thread_local std::mt19937_64 random(std::random_device{}());
  return std::chrono::duration_cast<Stopwatch::duration>(
      std::exponential_distribution(rate)(random) * 1s);
}

// Each thread blocks in its calls. With no `rate`, it makes one straight after another.
std::vector<double> Blocking(const Store& store, std::size_t threads, double rate = 0) {
  std::mutex mutex;
  std::vector<double> waits;
  const auto end = Stopwatch::now() + kRound;
  TimeOnThreads(threads, [&](std::size_t /*thread*/) {
    for (auto due = Stopwatch::now(); Stopwatch::now() < end;) {
      if (rate > 0) std::this_thread::sleep_until(due += RandomGap(rate / threads));
      const auto start = Stopwatch::now();
      Expect(store.keys().Claim(NewKey(), kTtl).won(), "a fresh claim wins");
      const double wait = (Stopwatch::now() - start) / 1.0ms;
      const std::lock_guard lock(mutex);
      waits.push_back(wait);
    }
  });
  return waits;
}

std::vector<double> WithCallbacks(const Store& store, double rate) {
  std::vector<double> waits(static_cast<std::size_t>(rate * (kRound / 1s)));
  std::latch answered(std::ssize(waits));
  auto due = Stopwatch::now();
  for (double& wait : waits) {
    std::this_thread::sleep_until(due += RandomGap(rate));
    store.keys().Claim(NewKey(), kTtl, [&, start = Stopwatch::now()](const Outcome& outcome) {
      Expect(outcome.won(), "a fresh claim wins");
      wait = (Stopwatch::now() - start) / 1.0ms;
      answered.count_down();
    });
  }
  answered.wait();
  return waits;
}

int Run(double rate, int rounds) {
  const DataFolder folder;
  const Store store = Store::Open(folder.path).value();
  std::vector<double> lone;
  std::vector<double> busy;
  std::vector<double> blocking;
  std::vector<double> callbacks;
  for (int round = 0; round < rounds; ++round) {
    const double one_sync = lone.emplace_back(Quantile(Blocking(store, 1), 0.5));
    busy.push_back(static_cast<double>(Blocking(store, kCallers).size()) / (kRound / 1s));
    blocking.push_back(Quantile(Blocking(store, kCallers, rate), 0.5) / one_sync);
    callbacks.push_back(Quantile(WithCallbacks(store, rate), 0.5) / one_sync);
  }
  std::printf(
      "linked in: one sync %.2f ms; %zu callers %.0f/s; at %.0f/s a blocking call waits %.2f syncs "
      "and a callback %.2f, of at most 1.2\n",
      Quantile(lone, 0.5), kCallers, Quantile(busy, 0.5), rate, Quantile(blocking, 0.5),
      Quantile(callbacks, 0.5));
  return std::max(Quantile(blocking, 0.5), Quantile(callbacks, 0.5)) <= 1.2 ? 0 : 1;
}

}  // namespace
}  // namespace once::bench

int main(int argc, char** argv) {
  const auto argument = [&](int i, int usual) { return i < argc ? std::stoi(argv[i]) : usual; };
  return once::bench::Run(argument(1, 2000), argument(2, 3));
}
