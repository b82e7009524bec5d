#include <thread>

#include "harness.h"

namespace once::resp {
namespace {

using PubSub = RespTest;

std::string Confirmation(std::string_view action, std::string_view name, int count) {
  return "*3\r\n" + Bulk(action) + Bulk(name) + Integer(count);
}

TEST_F(PubSub, AMessageReachesEachMatchingSubscription) {
  Connection listener(*this);
  EXPECT_EQ(listener.Run("SUBSCRIBE news news"),
            Confirmation("subscribe", "news", 1) + Confirmation("subscribe", "news", 1));
  EXPECT_EQ(listener.Run("PSUBSCRIBE n*"), Confirmation("psubscribe", "n*", 2));
  EXPECT_EQ(Run("PUBLISH other m"), Integer(0));
  EXPECT_FALSE(listener.session().has_work());
  EXPECT_EQ(Run("PUBLISH news m"), Integer(2));
  EXPECT_TRUE(listener.session().has_work());
  EXPECT_EQ(listener.Read(),
            Array({"message", "news", "m"}) + Array({"pmessage", "n*", "news", "m"}));
}

TEST_F(PubSub, ASessionIsWokenOnceForARunOfMessages) {
  Connection listener(*this);
  listener.Run("SUBSCRIBE c");
  Run("PUBLISH c 1\r\nPUBLISH c 2");
  EXPECT_EQ(listener.wakes(), 1);
  listener.Read();
  Run("PUBLISH c 3");
  EXPECT_EQ(listener.wakes(), 2);
}

TEST_F(PubSub, InResp2ASubscriberCanOnlyPingAndChangeSubscriptions) {
  Run("SUBSCRIBE c");
  EXPECT_EQ(Run("PING"), Array({"pong", ""}));
  EXPECT_TRUE(Run("GET k").starts_with("-ERR Can't execute 'get': only (P|S)SUBSCRIBE"));
  EXPECT_EQ(Run("UNSUBSCRIBE"), Confirmation("unsubscribe", "c", 0));
  EXPECT_EQ(Run("PING"), "+PONG\r\n");
}

TEST_F(PubSub, InResp3MessagesArePushesAmongOrdinaryReplies) {
  Run("HELLO 3\r\nSUBSCRIBE c");
  EXPECT_EQ(Run("PUBLISH c m\r\nPING"),
            Integer(1) + ">" + Array({"message", "c", "m"}).substr(1) + "+PONG\r\n");
}

TEST_F(PubSub, NoMessageFollowsTheConfirmationOfUnsubscribe) {
  Connection listener(*this);
  listener.Run("SUBSCRIBE c");
  Run("PUBLISH c m");
  EXPECT_EQ(listener.Run("UNSUBSCRIBE c"),
            Array({"message", "c", "m"}) + Confirmation("unsubscribe", "c", 0));
  EXPECT_EQ(Run("PUBLISH c m"), Integer(0));
}

TEST_F(PubSub, MessagesThatFillTheOutputBudgetDoNotKeepOutACommand) {
  Connection listener(*this);
  listener.Run("SUBSCRIBE c");
  Run("PUBLISH c 1\r\nPUBLISH c 2");
  std::string output;
  listener.session().Feed("UNSUBSCRIBE\r\n", output, 10);
  EXPECT_TRUE(output.ends_with(Confirmation("unsubscribe", "c", 0)));
}

TEST_F(PubSub, SubscriptionsEndWithTheirConnection) {
  Connection(*this).Run("SUBSCRIBE c\r\nPSUBSCRIBE *");
  EXPECT_EQ(Run("PUBLISH c m"), Integer(0));
  EXPECT_EQ(service().broker().topics(Topic::kChannel), 0U);
}

TEST_F(PubSub, ASubscriberThatNeverReadsIsClosed) {
  Start({.limits = {.subscriber_bytes = 10'000}});
  Connection deaf(*this);
  Connection reader(*this);
  deaf.Run("SUBSCRIBE c");
  reader.Run("SUBSCRIBE c");
  for (int i = 0; i < 20; ++i) {
    Run({"PUBLISH", "c", std::string(1000, 'm')});
    EXPECT_NE(reader.Read(), "");
  }
  EXPECT_TRUE(deaf.session().killed() && deaf.session().closing());
  EXPECT_EQ(deaf.wakes(), 2);
  EXPECT_FALSE(reader.session().closing());
}

TEST_F(PubSub, TheLimitOnAllSubscribersClosesOneThatLags) {
  Start({.limits = {.subscriber_bytes = 10'000, .all_subscribers_bytes = 12'000}});
  Connection first(*this);
  Connection second(*this);
  first.Run("SUBSCRIBE c");
  second.Run("SUBSCRIBE c");
  for (int i = 0; i < 8; ++i) Run({"PUBLISH", "c", std::string(1000, 'm')});
  EXPECT_NE(first.session().killed(), second.session().killed());
}

TEST_F(PubSub, SubscriptionsAndChannelsAreLimited) {
  Start({.limits = {.subscription_bytes = 1000}});
  EXPECT_EQ(Run("SUBSCRIBE a b c d e"), Error("ERR too many subscriptions on this connection"));
  EXPECT_EQ(Run({"PUBLISH", std::string(65'537, 'c'), "m"}),
            Error("ERR channel exceeds the limit of 64 KiB"));
  EXPECT_EQ(Run("SUBSCRIBE a"), Confirmation("subscribe", "a", 1));
}

TEST_F(PubSub, MessagesFromAnotherThreadArriveInOrderWhileOthersComeAndGo) {
  Connection listener(*this);
  listener.Run("SUBSCRIBE c");
  std::thread publisher([&] {
    for (int i = 0; i < 2000; ++i) Run({"PUBLISH", "c", std::to_string(i)});
  });
  std::string expected;
  for (int i = 0; i < 2000; ++i) expected += Array({"message", "c", std::to_string(i)});
  std::string received;
  for (int i = 0; i < 200; ++i) {
    Connection(*this).Run("SUBSCRIBE c\r\nPSUBSCRIBE *\r\n");
    received += listener.Read();
  }
  publisher.join();
  EXPECT_EQ(received + listener.Read(), expected);
}

TEST_F(PubSub, RacingPublishersAreHeardInTheOrderOfTheirCommits) {
  Run("SUBSCRIBE c");
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      Connection own(*this);
      for (int i = 0; i < 5000; ++i) {
        own.Run({"EVAL", "redis.call('publish', 'c', redis.call('incr', KEYS[1]))", "1", "n"});
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  const std::vector<std::string> heard = Bulks(connection().Read());
  ASSERT_EQ(heard.size(), 3 * 20'000U);
  for (size_t i = 1; i <= 20'000; ++i) ASSERT_EQ(heard[3 * i - 1], std::to_string(i));
}

}  // namespace
}  // namespace once::resp
