// `once`, as a user has it: through the public headers and the static library that are installed.

#include <ctime>
#include <span>
#include <thread>

#include "once/store.h"
#include "workloads.h"

namespace once::bench {
namespace {

using namespace std::chrono_literals;

struct Once {
  Token Issue(std::string_view owner) const { return store.tokens().Issue(owner, kTtl).value(); }
  bool Consume(const auto& token, std::string_view owner) const {
    return store.tokens().Consume(token, owner).won();
  }

  Store store = Store::InMemory();
};

struct OnceWithText : Once {
  std::string Issue(std::string_view owner) const { return Once::Issue(owner).ToString(); }
};

void ConsumeMany(benchmark::State& state) {
  static constexpr std::size_t kBatch = 1000;
  Drain<Once>(state, [](Once& once, const auto& issued, std::size_t begin, std::size_t end) {
    for (std::size_t at = begin; at < end; at += kBatch) {
      const std::size_t size = std::min(kBatch, end - at);
      const std::vector<Outcome> outcomes = once.store.tokens().ConsumeMany(
          std::span(issued.ids).subspan(at, size), std::span(issued.owners).subspan(at, size));
      Require(std::ranges::all_of(outcomes, &Outcome::won));
    }
  });
}

// Whether speed and memory hold while 100 times the live tokens pass through.
void Level(benchmark::State& state) {
  constexpr std::uint64_t kRounds = 100;
  constexpr std::ptrdiff_t kSample = 11;
  const auto live = static_cast<std::size_t>(state.range(0));
  for (auto _ : state) {
    Once once;
    Issued<Once> issued(once, live);
    std::vector<double> seconds;
    double early_bytes = 0;
    for (std::uint64_t round = 0; round < kRounds; ++round) {
      seconds.push_back(Churn(once, issued, 1, round));
      if (round == kSample) early_bytes = ResidentBytes();
    }
    const auto median = [](auto from) {
      std::nth_element(from, from + kSample / 2, from + kSample);
      return from[kSample / 2];
    };
    state.counters["late_over_early_speed"] = median(seconds.begin()) / median(seconds.rbegin());
    state.counters["late_over_early_memory"] = ResidentBytes() / early_bytes;
  }
}

// The most CPU time that one call has taken.
class Longest {
 public:
  void Time(auto call) {
    const double start = Now();
    call();
    longest_ms_ = std::max(longest_ms_, Now() - start);
  }
  [[nodiscard]] double ms() const { return longest_ms_; }

 private:
  static double Now() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
  }

  double longest_ms_ = 0;
};

void LongestWhileGrowing(benchmark::State& state) {
  for (auto _ : state) {
    const Once once;
    Longest longest;
    for (std::int64_t i = 0; i < state.range(0); ++i) {
      longest.Time([&] { once.Issue("user_001"); });
    }
    state.counters["longest_ms"] = longest.ms();
  }
}

void LongestWhileExpiring(benchmark::State& state) {
  constexpr std::size_t kBatch = 1000;
  for (auto _ : state) {
    const Once once;
    // All share one deadline, to the millisecond.
    const auto deadline = std::chrono::steady_clock::now() + 5s;
    for (std::int64_t issued = 0; issued < state.range(0); issued += kBatch) {
      const auto ttl =
          std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
      Require(once.store.tokens().IssueMany("user_001", ttl, kBatch).ok());
    }
    std::this_thread::sleep_until(deadline - 100ms);
    Longest longest;
    while (once.store.stats().tokens > 0) {
      for (std::size_t i = 0; i < kBatch; ++i) {
        Token token;
        longest.Time([&] { token = once.Issue("user_002"); });
        longest.Time([&] { Require(once.Consume(token, "user_002")); });
      }
    }
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - deadline;
    state.counters["longest_ms"] = longest.ms();
    state.counters["seconds_to_reclaim"] = took.count();
  }
}

const bool kRegistered = [] {
  const auto register_once = [](const char* name, auto workload, std::int64_t live) {
    benchmark::RegisterBenchmark(name, workload)->ArgName("live")->Arg(live)->Iterations(1);
  };
  register_once("Level/once", Level, 1'000'000);
  register_once("LongestWhileGrowing/once", LongestWhileGrowing, 10'000'000);
  register_once("LongestWhileExpiring/once", LongestWhileExpiring, 10'000'000);
  Register("ConsumeMany/once", ConsumeMany, {10'000'000}, {1});
  Register("ConsumeText/once", Consume<OnceWithText>, {10'000'000}, {1});
  Register("LongOwners/once", Consume<Once, LongOwner>, {1'000'000}, {1});
  Register("Huge/once", Consume<Once>, {30'000'000}, {1});
  CompareSizes<Once>("once");
  return Compare<Once>("once");
}();

}  // namespace
}  // namespace once::bench
