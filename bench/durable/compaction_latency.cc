// Times each synced issue and consume on a large store, with and without a compaction under way.
// Rounds are interleaved and the median counts. Exits 1 if compaction doubles the 99th percentile.
//
//   compaction-bench [THREADS [LIVE_TOKENS [ROUNDS]]]

#include <atomic>
#include <mutex>

#include "../common/measure.h"
#include "api/backend.h"
#include "data_folder.h"
#include "durable/durable_log.h"
#include "once/store.h"

namespace once::bench {
namespace {

using namespace std::chrono_literals;

// Of the calls that began with the compactor in this state, while `wait` ran.
double P99Micros(const Store& store, int threads, bool compacting, auto wait) {
  const internal::Compactor& compactor =
      internal::DurableLog::Of(*store.backend().engine()).compactor();
  std::mutex mutex;
  std::vector<double> all;
  std::atomic<bool> done = false;
  const std::jthread timer([&] {
    wait();
    done = true;
  });
  TimeOnThreads(threads, [&](std::size_t /*thread*/) {
    std::vector<double> mine;
    const auto timed = [&](auto call) {
      const bool counts = compactor.running() == compacting;
      const Stopwatch::time_point start = Stopwatch::now();
      const auto result = call();
      if (counts) mine.push_back((Stopwatch::now() - start) / 1.0us);
      return result;
    };
    while (!done) {
      const Token token = timed([&] { return store.tokens().Issue(kOwner, kTtl).value(); });
      Expect(timed([&] { return store.tokens().Consume(token, kOwner).won(); }), "a consume wins");
    }
    const std::lock_guard lock(mutex);
    all.insert(all.end(), mine.begin(), mine.end());
  });
  return Quantile(all, 0.99);
}

int Run(int threads, int live_tokens, int rounds) {
  const DataFolder folder;
  const Store store = Store::Open(folder.path).value();
  Expect(store.tokens().IssueMany(kOwner, kTtl, live_tokens).ok(), "the store fills");
  const auto compact = [&] {
    const std::uint64_t before = store.stats().compactions;
    internal::DurableLog::Of(*store.backend().engine()).compactor().Request();
    while (store.stats().compactions == before) std::this_thread::sleep_for(20ms);
  };
  const auto rest = [] { std::this_thread::sleep_for(1s); };

  std::vector<double> during;
  std::vector<double> without;
  for (int round = 0; round < rounds; ++round) {
    during.push_back(P99Micros(store, threads, true, compact));
    rest();  // For the replaced files to go.
    without.push_back(P99Micros(store, threads, false, rest));
  }
  const double ratio = Quantile(during, 0.5) / Quantile(without, 0.5);
  std::printf(
      "%d threads, %d live: p99 %.0f us during compaction, %.0f us without; %.2fx of at most 2x\n",
      threads, live_tokens, Quantile(during, 0.5), Quantile(without, 0.5), ratio);
  return ratio <= 2 ? 0 : 1;
}

}  // namespace
}  // namespace once::bench

int main(int argc, char** argv) {
  const auto argument = [&](int i, int usual) { return i < argc ? std::stoi(argv[i]) : usual; };
  return once::bench::Run(argument(1, 16), argument(2, 10'000'000), argument(3, 3));
}
