#include "programs/once-bench/verdict.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

namespace once::bench {
namespace {

using Figures = std::initializer_list<std::uint64_t>;
using Sentences = std::vector<std::string>;

// A row with one repeat for each of `speeds`, in operations a second.
Row Linked(std::size_t shards, Figures speeds) {
  Row row;
  row.store = 1;
  row.label = {"once", "1", "memory", ""};
  row.plan.shards = shards;
  row.plan.seconds = 1;
  for (const std::uint64_t speed : speeds) {
    Result& result = row.repeats.emplace_back();
    result.seconds = 1;
    result.operations = {speed};
  }
  return row;
}

Row Redis(Figures speeds) {
  Row row = Linked(kDefaultShards, speeds);
  row.store = 0;
  row.label = {"Redis", "8", "memory", "redis://h:1"};
  row.plan.url = "redis://:password@h:1";
  return row;
}

Row AtRate(Row row, double rate, Figures nanos = {}) {
  row.plan.rate = rate;
  auto repeat = row.repeats.begin();
  for (const std::uint64_t latency : nanos) repeat++->latency.Add(latency);
  return row;
}

std::string VerdictOn(const std::vector<Row>& rows) {
  const Sentences verdicts = Verdicts(rows);
  EXPECT_EQ(verdicts.size(), 1U);
  return verdicts.at(0);
}

TEST(Verdict, OneRowHasNone) { EXPECT_EQ(Verdicts(std::vector{Redis({1, 2, 3})}), Sentences()); }

TEST(Verdict, TheDefaultStaysUnlessItIsClearlyBeaten) {
  EXPECT_EQ(
      VerdictOn({Linked(1, {49, 50, 52}), Linked(64, {99, 100, 101}), Linked(1024, {96, 97, 98})}),
      "Keep the default of 1024 shards. The best median was with 64. Slower: 1 (0.50x). Within 5%: "
      "1024.");
  EXPECT_EQ(VerdictOn({Linked(64, {99, 100, 101}), Linked(1024, {79, 80, 98})}),
            "Use 64 shards. The best median was with 64. Slower: 1024 (0.80x).");
}

TEST(Verdict, RepeatsThatOverlapProveNothing) {
  EXPECT_EQ(VerdictOn({Linked(16, {70, 100, 101}), Linked(64, {50, 60, 71})}),
            "The number of shards makes no clear difference. The best median was with 16. Too "
            "noisy to tell: 64; raise --seconds, or use a quieter machine.");
  EXPECT_TRUE(VerdictOn({Redis({70, 100, 101}), Linked(1024, {50, 60, 71})})
                  .starts_with("No verdict on once 1 (linked in, memory) and Redis 8"));
}

TEST(Verdict, TwoRepeatsAreTooFew) {
  EXPECT_EQ(VerdictOn({Linked(1, {1, 1}), Linked(1024, {100, 100, 100})}),
            "No verdict on the shards: it takes at least 3 repeats of each.");
}

TEST(Verdict, TheFasterStoreIsNamedWhicheverItIs) {
  EXPECT_EQ(VerdictOn({Redis({39, 40, 41}), Linked(1024, {99, 100, 101})}),
            "once 1 (linked in, memory) has 2.50 times the throughput of Redis 8 (memory).");
  EXPECT_EQ(VerdictOn({Redis({990, 1000, 1010}), Linked(1024, {49, 50, 51})}),
            "Redis 8 (memory) has 20 times the throughput of once 1 (linked in, memory).");
  EXPECT_TRUE(
      VerdictOn({Redis({96, 97, 98}), Linked(1024, {99, 100, 101})}).ends_with("are within 5%."));
}

TEST(Verdict, AServerIsComparedWithTheDefaultShardsAndNotWithTheLuckiest) {
  const Sentences verdicts = Verdicts(
      std::vector{Redis({10, 10, 10}), Linked(4, {90, 90, 90}), Linked(1024, {30, 30, 30})});
  ASSERT_EQ(verdicts.size(), 2U);
  EXPECT_NE(verdicts[0].find("has 3.00 times"), std::string::npos) << verdicts[0];
  EXPECT_TRUE(verdicts[1].starts_with("once 1 (linked in, memory): Use 4 shards.")) << verdicts[1];
}

TEST(Verdict, ServersThatLookAlikeAreToldApartByAddress) {
  std::vector rows = {Redis({10, 10, 10}), Redis({20, 20, 20})};
  rows[1].store = 1;
  rows[1].label.address = "redis://h:2";
  EXPECT_EQ(VerdictOn(rows),
            "Redis 8 (redis://h:2, memory) has 2.00 times the throughput of Redis 8 (redis://h:1, "
            "memory).");
}

TEST(Verdict, EachLoadHasItsOwn) {
  std::vector rows = {Linked(1, {9, 9, 9}), Linked(1, {1, 1, 1}), Linked(1024, {5, 5, 5}),
                      Linked(1024, {5, 5, 5})};
  for (Row* row : {&rows[1], &rows[3]}) {
    row->load = 1;
    row->plan.threads = 8;
  }
  const Sentences verdicts = Verdicts(rows);
  ASSERT_EQ(verdicts.size(), 2U);
  EXPECT_TRUE(verdicts[0].starts_with("1 thread: Use 1 shard.")) << verdicts[0];
  EXPECT_TRUE(verdicts[1].starts_with("8 threads: Keep the default")) << verdicts[1];
}

TEST(Verdict, AFixedRateIsJudgedByLatency) {
  const Row slow = AtRate(Redis({101, 101, 101}), 100, {110, 90, 100});
  const Row quick = AtRate(Linked(1024, {100, 100, 100}), 100, {24, 25, 26});
  EXPECT_EQ(VerdictOn({slow, quick}),
            "once 1 (linked in, memory) has a p99 latency 4.00 times lower than Redis 8 (memory).");
  EXPECT_NEAR(Spread(slow).value_or(0), 0.2, 1e-9);
}

TEST(Verdict, TheLatencyOfARateThatWasNotKeptProvesNothing) {
  const Row behind = AtRate(Redis({10, 10, 10}), 100, {110, 90, 100});
  EXPECT_EQ(VerdictOn({behind, AtRate(Linked(1024, {100, 100, 100}), 100, {24, 25, 26})}),
            "once 1 (linked in, memory) kept the rate, and Redis 8 (memory) did not.");
  EXPECT_TRUE(VerdictOn({AtRate(Linked(1, {10, 10, 10}), 100, {110, 90, 100}),
                         AtRate(Linked(1024, {100, 100, 100}), 100, {24, 25, 26})})
                  .ends_with("Slower: 1 (rate not kept)."));
  const Row also_behind = AtRate(Linked(1024, {70, 70, 70}), 100, {24, 25, 26});
  EXPECT_TRUE(VerdictOn({behind, also_behind}).ends_with("lower --rate."));
  EXPECT_TRUE(VerdictOn({AtRate(Linked(1, {10, 10, 10}), 100, {110, 90, 100}), also_behind})
                  .ends_with("lower --rate."));
}

TEST(Verdict, AStoreThatAnswersWronglyDoesNotWin) {
  std::vector rows = {Redis({900, 900, 900}), Linked(1024, {1, 1, 1})};
  rows[0].repeats[2].wrong = 2;
  EXPECT_TRUE(VerdictOn(rows).ends_with("a store gave wrong answers."));
  EXPECT_EQ(Warnings(rows),
            Sentences{"Redis 8 (memory): 2 tokens did not have exactly one winner."});
}

TEST(Verdict, OneRepeatThatFallsBehindItsRateIsFlagged) {
  EXPECT_EQ(Warnings(std::vector{AtRate(Redis({9850, 10'000}), 10'000)}), Sentences());
  EXPECT_EQ(Warnings(std::vector{AtRate(Redis({10'000, 9700, 10'000}), 10'000)}),
            Sentences{"Redis 8 (memory): The rate of 10k a second was not kept in 1 of 3 repeats; "
                      "the slowest made 9.7k. Their latencies include time in the queue."});
}

TEST(Verdict, ShortNumbersRoundBeforeTheyChooseAUnit) {
  EXPECT_EQ(Short(999'999, 3), "1M");
  EXPECT_EQ(Short(1'234'567), "1234567");
  EXPECT_EQ(Short(0.001), "0.001");
}

}  // namespace
}  // namespace once::bench
