#include <algorithm>
#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "harness.h"
#include "support/failing_allocations.h"

namespace once::resp {
namespace {

using ::once::testing::FailingAllocations;

const std::string kNoElement = "*-1\r\n";

class BlockingTest : public RespTest {
 protected:
  size_t waiting() { return service().waiters().count(); }
};

TEST_F(BlockingTest, AnElementThatIsThereComesFromTheFirstKeyThatHasOne) {
  Run("RPUSH b 1 2 3\r\nRPUSH c 4\r\nSET text v");
  EXPECT_EQ(Run("BLPOP a b c text 0"), Array({"b", "1"}));
  EXPECT_EQ(Run("BRPOP a b c 0"), Array({"b", "3"}));
  EXPECT_EQ(Run("BLPOP a text b 0"), Error(kWrongType));
}

TEST_F(BlockingTest, WaitersAreServedInOrderEachFromItsOwnEnd) {
  Connection first(*this);
  Connection second(*this);
  Connection third(*this);
  EXPECT_EQ(first.Run("BRPOP a b a 0"), "");
  EXPECT_EQ(second.Run("BLPOP b 0"), "");
  EXPECT_EQ(third.Run("BLPOP b 0"), "");
  EXPECT_EQ(waiting(), 3U);
  EXPECT_EQ(Run("RPUSH b 1 2\r\nLLEN b"), Integer(2) + Integer(0));
  EXPECT_EQ(first.wakes() + second.wakes() + third.wakes(), 2);
  EXPECT_EQ(first.Read(), Array({"b", "2"}));
  EXPECT_EQ(second.Read(), Array({"b", "1"}));
  EXPECT_EQ(third.Read(), "");
  EXPECT_EQ(Run("RPUSH a 3\r\nLLEN a"), Integer(1) + Integer(1));
  EXPECT_EQ(waiting(), 1U);
}

TEST_F(BlockingTest, CommandsBehindAWaitRunAfterIt) {
  Connection waiter(*this);
  EXPECT_EQ(waiter.Send("INCR n\r\nBLPOP a 0\r\nINCR n\r\n*2\r\n$4\r\nINCR\r\n$1"), Integer(1));
  EXPECT_EQ(waiter.Send("\r\nn\r\nBLPOP a 0\r\nINCR n\r\n"), "");
  EXPECT_EQ(Run("GET n\r\nRPUSH a x"), Bulk("1") + Integer(1));
  EXPECT_EQ(waiter.Send({}, 1), Array({"a", "x"}) + Integer(2) + Integer(3));
  waiter.session().TimeOut();
  EXPECT_EQ(waiter.Read(), kNoElement + Integer(4));
}

TEST_F(BlockingTest, AUnitThatIsUndoneServesNobody) {
  Settings settings;
  settings.limits.reply_bytes = 100;
  Start(settings);
  Connection waiter(*this);
  waiter.Run("BLPOP a 0");
  Run({"SET", "long", std::string(200, 'x')});
  Run("MULTI\r\nRPUSH a 1\r\nGET long");
  EXPECT_EQ(Run("EXEC"), Error("ERR the reply would be larger than the limit of 100 bytes"));
  EXPECT_EQ(waiter.wakes(), 0);
  // This one is undone for a key that it did not declare, and runs again.
  Run({"EVAL", "redis.call('rpush', 'a', 2) return redis.call('dbsize')", "0"});
  EXPECT_EQ(waiter.Read(), Array({"a", "2"}));
  EXPECT_EQ(Run("LLEN a"), Integer(0));
}

TEST_F(BlockingTest, APushThatComesBeforeTheTimeoutWins) {
  Connection waiter(*this);
  waiter.Run("BLPOP a 1");
  Run("RPUSH a x");
  waiter.session().TimeOut();
  EXPECT_EQ(waiter.Read(), Array({"a", "x"}));

  waiter.Run("BLPOP a 1");
  waiter.session().TimeOut();
  EXPECT_EQ(Run("RPUSH a y\r\nLLEN a"), Integer(1) + Integer(1));
  EXPECT_EQ(waiter.Read(), kNoElement);
}

TEST_F(BlockingTest, APushPassesOverAClientThatHasHungUpUnnoticed) {
  Worker worker(service());
  Session gone(worker, {.hung_up = [] { return true; }}, [] {});
  std::string output;
  gone.Feed("BLPOP a 0\r\nSET ran 1\r\n", output, SIZE_MAX);
  Connection next(*this);
  next.Run("BLPOP a 0");
  Run("RPUSH a x y");
  EXPECT_EQ(next.Read(), Array({"a", "x"}));
  gone.Feed({}, output, SIZE_MAX);
  EXPECT_EQ(output, "");
  EXPECT_EQ(Run("LLEN a\r\nEXISTS ran"), Integer(1) + Integer(0));
  EXPECT_EQ(waiting(), 0U);
}

TEST_F(BlockingTest, AFailedAllocationNeitherLosesAnElementNorLeavesAWaiter) {
  const std::string element(300, 'e');
  const auto starve = [](Connection& connection, const std::string& input, int64_t allowed) {
    std::string output;
    output.reserve(4096);
    const FailingAllocations failing(allowed);
    connection.session().Feed(input, output, SIZE_MAX);
    return failing.failed();
  };
  bool failed = true;
  for (int64_t allowed = 0; failed; ++allowed) {
    Start({}, {.max_memory_bytes = 16 << 20, .shards = 4});
    Connection first(*this);
    Connection second(*this);
    first.Run("BLPOP a 0");
    failed = starve(second, "BLPOP b a 0\r\n", allowed);
    ASSERT_EQ(waiting(), failed ? 1U : 2U);
    if (failed) continue;
    for (int64_t more = 0; waiting() > 0; ++more) {
      Connection pusher(*this);
      ASSERT_EQ(waiting(), 2U);
      starve(pusher, "RPUSH a " + element + " " + element + "\r\n", more);
      ASSERT_EQ(Run("LLEN a"), Integer(0));
    }
    EXPECT_EQ(first.Read() + second.Read(), Array({"a", element}) + Array({"a", element}));
  }
}

TEST_F(BlockingTest, EachElementArrivesOnceWhileTimeoutsRaceWithPushes) {
  constexpr int kElements = 4000;
  std::vector<std::atomic<int>> seen(kElements);
  std::atomic<int> received = 0;
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 2; ++i) {
      threads.emplace_back([&, i] {
        Connection pusher(*this);
        for (int n = i; n < kElements; n += 2) {
          pusher.Run({"RPUSH", i == 0 ? "a" : "b", std::to_string(n)});
          std::this_thread::yield();
        }
      });
      threads.emplace_back([&] {
        Connection waiter(*this);
        while (received < kElements) {
          std::string reply = waiter.Run("BLPOP a b 1");
          std::this_thread::yield();
          waiter.session().TimeOut();
          reply += waiter.Read();
          if (reply == kNoElement) continue;
          ++seen[std::stoi(Bulks(reply).at(1))];
          ++received;
        }
      });
    }
  }
  EXPECT_EQ(std::count(seen.begin(), seen.end(), 1), kElements);
  EXPECT_EQ(Run("DBSIZE"), Integer(0));
}

}  // namespace
}  // namespace once::resp
