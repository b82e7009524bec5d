// Many threads, and a forked child.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <thread>

#include "core/shapes.h"
#include "support/fake_time.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kThreads = 8;

// Has every thread try every index, and returns how often each was won.
std::vector<int> Race(std::size_t count, const std::function<bool(std::size_t)>& attempt) {
  std::vector<std::atomic<int>> wins(count);
  {
    std::vector<std::jthread> threads;
    while (threads.size() < kThreads) {
      threads.emplace_back([&] {
        for (std::size_t i = 0; i < count; ++i) wins[i] += attempt(i) ? 1 : 0;
      });
    }
  }
  return {wins.begin(), wins.end()};
}

// Keeps the table growing, expiring and shrinking, by jumping its clock.
std::jthread Churn(const Store& store, FakeTime& time) {
  return std::jthread([&](const std::stop_token& stop) {
    for (int round = 0; !stop.stop_requested() || round < 3; ++round) {
      EXPECT_TRUE(store.tokens().IssueMany("filler", 1s, 10'000).ok());
      time.Advance(3s);
      EngineOf(store).Tidy();
    }
  });
}

TEST(Races, EachTokenHasOneWinnerThroughGrowthShrinkingAndExpiry) {
  FakeTime time;
  const Store store = StoreOn(time, {.shards = 4});
  const std::vector<Token> tokens =
      store.tokens().IssueMany("a", std::chrono::years(1), 10'000).value();
  const std::jthread churn = Churn(store, time);
  const auto consume = [&](std::size_t i) { return store.tokens().Consume(tokens[i], "a").won(); };
  EXPECT_EQ(Race(tokens.size(), consume), std::vector(tokens.size(), 1));
}

TEST(Races, TheShortcutsHaveOneWinnerWhileShardsResize) {
  const Store store = Store::InMemory({.shards = 2});
  const std::vector<Token> tokens = store.tokens().IssueMany("a", 1h, 10'000).value();
  std::atomic<std::size_t> turn = 0;
  const auto consume = [&](std::size_t i) {
    EXPECT_TRUE(store.tokens().Issue("filler", i % 2 == 0 ? 1ms : 1h).ok());
    if (++turn % 2 == 0) return store.tokens().Consume(tokens[i], "a").won();
    return store.tokens().ConsumeMany({&tokens[i], 1}, "a")[0].won();
  };
  EXPECT_EQ(Race(tokens.size(), consume), std::vector(tokens.size(), 1));
}

TEST(Races, AnExpiringTokenHasAtMostOneWinner) {
  FakeTime time;
  const Store store = StoreOn(time, {.shards = 4});
  std::vector<Token> tokens;
  for (int ms = 1; ms <= 5000; ++ms) tokens.push_back(store.tokens().Issue("a", ms * 1ms).value());
  std::mutex tidying;
  const std::vector<int> wins = Race(tokens.size(), [&](std::size_t i) {
    time.Advance(1ms / 2);
    if (const std::unique_lock lock(tidying, std::try_to_lock); lock) EngineOf(store).Tidy();
    return store.tokens().Consume(tokens[i], "a").won();
  });
  EXPECT_LE(std::ranges::max(wins), 1);
  EngineOf(store).Tidy();
  EXPECT_EQ(store.stats().consumed + store.stats().expired, tokens.size());
}

TEST(Races, EachKeyIsClaimedOnceWhileItsPrefixIsInterned) {
  FakeTime time;
  const Store store = StoreOn(time, {.shards = 4});
  std::vector<std::string> keys;
  while (keys.size() < 5000) keys.push_back(KeyNumber(keys.size()));
  const std::jthread churn = Churn(store, time);
  const auto claim = [&](std::size_t i) { return store.keys().Claim(keys[i], kForever).won(); };
  EXPECT_EQ(Race(keys.size(), claim), std::vector(keys.size(), 1));
}

bool InChild(const std::function<bool()>& check) {
  const pid_t child = fork();
  if (child == 0) _exit(check() ? 0 : 1);
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

TEST(Fork, EveryCallFailsInTheChildAndTheParentIsUnharmed) {
  std::optional store = Store::InMemory();
  const Token token = store->tokens().Issue("a", 1h).value();
  EXPECT_TRUE(InChild([&] {
    const bool failed = store->tokens().Consume(token, "a").error() &&
                        store->tokens().ConsumeMany({&token, 1}, "a")[0].error() &&
                        store->tokens().Revoke(token).error() &&
                        !store->tokens().Issue("a", 1h).ok() &&
                        store->keys().Claim("k", 1h).error() && !store->stats().write_status.ok();
    store.reset();
    return failed;
  }));
  EXPECT_TRUE(store->tokens().Consume(token, "a").won());
}

TEST(Fork, AStoreOpenedInTheChildWorksAndRepeatsNoToken) {
  const FakeTime time;
  const auto issue = [&] { return StoreOn(time).tokens().Issue("a", 1h).value(); };
  issue();  // Fills this thread's buffer of random bits.
  std::array<int, 2> pipe_ends{};
  ASSERT_EQ(pipe(pipe_ends.data()), 0);
  ASSERT_TRUE(InChild([&] {
    const Token token = issue();
    return write(pipe_ends[1], &token, sizeof token) == sizeof token;
  }));
  Token childs;
  ASSERT_EQ(read(pipe_ends[0], &childs, sizeof childs), ssize_t{sizeof childs});
  EXPECT_NE(issue(), childs);
  for (const int end : pipe_ends) close(end);
}

}  // namespace
}  // namespace once::internal
