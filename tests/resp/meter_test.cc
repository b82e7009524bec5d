// Which command gets the blame for time, with and without the pulse. The test moves both.

#include <memory>
#include <string>
#include <vector>

#include "api/local_backend.h"
#include "harness.h"

namespace once::resp {
namespace {

using namespace std::chrono_literals;
using Words = SlowLog::Words;

class MeterTest : public testing::Test {
 protected:
  // WORK ms beats
  static void Work(Call& call) {
    time_.Advance(std::chrono::milliseconds(*ParseInteger(call.args[1])));
    for (int64_t i = *ParseInteger(call.args[2]); i > 0; --i) call.worker.service().pulse().Beat();
    call.reply.Ok();
  }
  static constexpr Command kCommands[] = {{"nap", 3, 0, kNoKeys, Work, ""},
                                          {"work", 3, 0, kNoKeys, Work, ""}};

  // Returns the slow log, newest first.
  std::vector<SlowLog::Entry> Run(std::string_view lines) {
    std::string output;
    session_.Feed(lines, output, SIZE_MAX);
    return service_.slow_log().Latest(SIZE_MAX);
  }
  Statistics::OfCommand Of(std::string_view name) {
    return service_.StatisticsSinceStart().by_command[name];
  }

  static inline internal::FakeTime time_;
  Store store_ = internal::MakeLocalStore(std::make_unique<internal::Engine>(Options(), &time_));
  Service service_{store_, {.more_commands = kCommands}};
  Worker worker_{service_};
  Session session_{worker_, {}, [] {}};
};

TEST_F(MeterTest, WithoutThePulseEveryCommandIsTimed) {
  const auto log = Run("NAP 9 0\r\nWORK 10 0\r\nNAP 9 0\r\nPING\r\n");
  ASSERT_EQ(log.size(), 1U);
  EXPECT_EQ(log[0].words, (Words{"WORK", "(2 bytes)", "(1 byte)"}));
  EXPECT_EQ(log[0].duration, 10ms);
  EXPECT_EQ(Of("nap").nanos, 18'000'000U);
  EXPECT_EQ(Of("ping").nanos, 0U);
}

TEST_F(MeterTest, ThePulseFindsASlowCommandAtAnyPlaceInAPipeline) {
  service_.pulse().Beat();
  for (size_t place = 0; place < 70; ++place) {
    std::string lines;
    for (size_t i = 0; i < 70; ++i) lines += i == place ? "WORK 10 4\r\n" : "GET k\r\n";
    const auto log = Run(lines);
    ASSERT_EQ(log.size(), place + 1);
    EXPECT_EQ(log[0].words[0], "WORK");
    EXPECT_EQ(log[0].duration, 10ms);
  }
  EXPECT_EQ(Of("get").calls, 70U * 69);
  EXPECT_EQ(Of("get").nanos, 0U);
  EXPECT_EQ(Of("work").nanos, 700'000'000U);
}

TEST_F(MeterTest, QuickCommandsDoNotAddUpToASlowOne) {
  service_.pulse().Beat();
  std::string lines;
  for (int i = 0; i < 20; ++i) lines += "NAP 1 0\r\nNAP 1 1\r\n";
  EXPECT_TRUE(Run(lines).empty());
  EXPECT_EQ(Of("nap").nanos, 40'000'000U);
}

TEST_F(MeterTest, IfThePulseIsHeldUpTheWholePipelineIsNamed) {
  service_.pulse().Beat();
  auto log = Run("GET a\r\nWORK 50 0\r\nsecret\r\nGET b\r\n");
  ASSERT_EQ(log.size(), 1U);
  EXPECT_EQ(log[0].words, (Words{"(pipeline)", "GET (2 times)", "WORK"}));
  EXPECT_EQ(log[0].duration, 50ms);

  log = Run("WORK 50 0\r\nNAP 0 1\r\n");  // The late beat falls in an innocent command.
  ASSERT_EQ(log.size(), 2U);
  EXPECT_EQ(log[0].words, (Words{"(pipeline)", "WORK", "NAP"}));
}

TEST_F(MeterTest, ALoneCommandAndALowThresholdDoNotRelyOnThePulse) {
  service_.pulse().Beat();
  EXPECT_EQ(Run("WORK 10 0\r\n").at(0).words[0], "WORK");
  service_.slow_log().set_threshold(1ms);
  const auto log = Run("PING\r\nNAP 1 0\r\nPING\r\n");
  ASSERT_EQ(log.size(), 2U);
  EXPECT_EQ(log[0].words[0], "NAP");
}

TEST_F(MeterTest, TimeBetweenInputsBelongsToNoCommand) {
  service_.pulse().Beat();
  Run("PING\r\nPING\r\nPI");
  time_.Advance(1s);
  EXPECT_TRUE(Run("NG\r\nPING\r\n").empty());
  EXPECT_EQ(service_.StatisticsSinceStart().latency_nanos, 0U);
}

TEST_F(MeterTest, ACommandsLatencyIncludesItsPipeline) {
  Run("PING\r\n");
  Run("PING\r\nWORK 1 0\r\n");
  Run("WORK 6000 0\r\n");
  const Statistics statistics = service_.StatisticsSinceStart();
  ASSERT_EQ(kLatencyBounds[6], 1ms);
  EXPECT_EQ(statistics.latencies,
            (decltype(statistics.latencies){1, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}));
  EXPECT_EQ(statistics.latency_nanos, 6'002'000'000U);
}

}  // namespace
}  // namespace once::resp
