// The workloads that every store runs. A store is a class with
//
//   Id Issue(std::string_view owner);
//   bool Consume(const Id& id, std::string_view owner);

#ifndef ONCE_BENCH_TOKENS_WORKLOADS_H_
#define ONCE_BENCH_TOKENS_WORKLOADS_H_

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <ctime>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../common/measure.h"

namespace once::bench {

// One of a thousand, from "user_000" to "user_999".
std::string_view Owner(std::size_t number);

// The same for a thousand UUIDs.
std::string_view LongOwner(std::size_t number);

// The peers' clock.
inline std::int64_t CoarseSeconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec;
}

// The beginning and the end of one thread's share of [0, count).
inline std::pair<std::size_t, std::size_t> ShareOf(std::size_t count, std::size_t thread,
                                                   std::size_t threads) {
  return {count * thread / threads, count * (thread + 1) / threads};
}

// Ends the program unless a store gave the right answer.
inline void Require(bool right) { Expect(right, "a store gave a wrong answer"); }

using Owners = std::string_view (*)(std::size_t);

// Live tokens and their owners, in random order.
template <typename Subject>
struct Issued {
  Issued(Subject& store, std::size_t count, Owners owner = Owner) {
    ids.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
      owners.push_back(owner(i));
      ids.push_back(store.Issue(owners.back()));
    }
    // The same seed gives the same order.
    std::ranges::shuffle(owners, std::mt19937_64(count));
    std::ranges::shuffle(ids, std::mt19937_64(count));
    // A copy puts any text in the order of its use, as it would be if it came off a socket.
    ids = std::vector(ids);
  }

  std::vector<decltype(std::declval<Subject&>().Issue({}))> ids;
  std::vector<std::string_view> owners;
};

// Fills a store with range(0) tokens, and times consuming them all on range(1) threads.
template <typename Subject>
void Drain(benchmark::State& state, auto consume_range, Owners owner = Owner) {
  const auto live = static_cast<std::size_t>(state.range(0));
  const auto threads = static_cast<std::size_t>(state.range(1));
  Subject store;
  for (auto _ : state) {
    const Issued<Subject> issued(store, live, owner);
    Require(!store.Consume(issued.ids[0], "stranger"));
    state.SetIterationTime(TimeOnThreads(threads, [&](std::size_t thread) {
      const auto [begin, end] = ShareOf(live, thread, threads);
      consume_range(store, issued, begin, end);
    }));
    Require(!store.Consume(issued.ids[0], issued.owners[0]));
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

template <typename Subject, Owners kOwners = Owner>
void Consume(benchmark::State& state) {
  const auto consume = [](Subject& store, const auto& issued, std::size_t begin, std::size_t end) {
    std::size_t won = 0;
    for (std::size_t i = begin; i < end; ++i) won += store.Consume(issued.ids[i], issued.owners[i]);
    Require(won == end - begin);
  };
  Drain<Subject>(state, consume, kOwners);
}

// Only one token in twenty is the store's own.
template <typename Subject>
void MostlyMisses(benchmark::State& state) {
  const auto live = static_cast<std::size_t>(state.range(0));
  for (auto _ : state) {
    Subject store;
    Subject other;
    Issued<Subject> issued(store, live);
    for (std::size_t i = 0; i < live; ++i) {
      if (i % 20 != 0) issued.ids[i] = other.Issue("stranger");
    }
    state.SetIterationTime(TimeOnThreads(1, [&](std::size_t) {
      for (std::size_t i = 0; i < live; ++i) {
        Require(store.Consume(issued.ids[i], issued.owners[i]) == (i % 20 == 0));
      }
    }));
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

// Consumes every token of `issued` in random order, issuing another in the place of each, so that
// the number live stays level. Returns the seconds taken.
template <typename Subject>
double Churn(Subject& store, Issued<Subject>& issued, std::size_t threads, std::uint64_t round) {
  std::ranges::shuffle(issued.owners, std::mt19937_64(round));
  std::ranges::shuffle(issued.ids, std::mt19937_64(round));
  return TimeOnThreads(threads, [&](std::size_t thread) {
    const auto [begin, end] = ShareOf(issued.ids.size(), thread, threads);
    std::size_t won = 0;
    for (std::size_t i = begin; i < end; ++i) {
      won += store.Consume(issued.ids[i], issued.owners[i]);
      issued.ids[i] = store.Issue(issued.owners[i]);
    }
    Require(won == end - begin);
  });
}

// An item is one consume and one issue.
template <typename Subject>
void Steady(benchmark::State& state) {
  constexpr std::uint64_t kWarmUpRounds = 2;
  const auto threads = static_cast<std::size_t>(state.range(1));
  Subject store;
  Issued<Subject> issued(store, static_cast<std::size_t>(state.range(0)));
  std::uint64_t round = 0;
  while (round < kWarmUpRounds) Churn(store, issued, threads, round++);
  for (auto _ : state) state.SetIterationTime(Churn(store, issued, threads, round++));
  state.SetItemsProcessed(state.iterations() * state.range(0));
}

// Needs a process to itself, since it measures the growth of resident memory.
template <typename Subject>
void Memory(benchmark::State& state) {
  const auto live = static_cast<std::size_t>(state.range(0));
  for (auto _ : state) {
    const double before = ResidentBytes();
    Subject store;
    state.SetIterationTime(TimeOnThreads(1, [&](std::size_t) {
      for (std::size_t i = 0; i < live; ++i) store.Issue(Owner(i));
    }));
    state.counters["bytes_per_token"] = (ResidentBytes() - before) / static_cast<double>(live);
  }
}

// Registers "name/live:N/threads:T" with enough iterations to time at least a million tokens.
void Register(const std::string& name, void (*workload)(benchmark::State&),
              const std::vector<std::int64_t>& lives, const std::vector<std::int64_t>& threads);

// One size may catch a table just before or just after it grows, so the headline takes several.
template <typename Subject>
void CompareSizes(const std::string& store) {
  Register("Sizes/" + store, Consume<Subject>,
           {5'000'000, 7'000'000, 10'000'000, 15'000'000, 30'000'000}, {1, 2});
}

template <typename Subject>
bool Compare(const std::string& store) {
  Register("Consume/" + store, Consume<Subject>, {10'000, 100'000, 1'000'000, 10'000'000}, {1, 2});
  Register("Consume/" + store, Consume<Subject>, {1'000'000}, {4, 16, 64});
  Register("Steady/" + store, Steady<Subject>, {1'000'000}, {1});
  Register("MostlyMisses/" + store, MostlyMisses<Subject>, {1'000'000}, {1});
  Register("Memory/" + store, Memory<Subject>, {1'000'000, 3'000'000, 10'000'000}, {1});
  return true;
}

}  // namespace once::bench

#endif  // ONCE_BENCH_TOKENS_WORKLOADS_H_
