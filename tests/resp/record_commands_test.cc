// The commands for records and locks, and the other ONCE.* commands that a once:// store needs.

#include <string>

#include "resp/harness.h"

namespace once::resp {
namespace {

using std::chrono::milliseconds;

class RecordCommandsTest : public RespTest {
 protected:
  // Sends a command that must win, and returns the version or the fencing number.
  int64_t Win(const std::string& line) {
    const std::string reply = Run(line);
    EXPECT_TRUE(reply.starts_with(':')) << reply;
    return std::stoll(reply.substr(1));
  }
  static std::string Shown(std::string_view value, std::string_view state, int64_t version) {
    return "*6\r\n" + Bulk("value") + Bulk(value) + Bulk("state") + Bulk(state) + Bulk("version") +
           Integer(version);
  }
};

TEST_F(RecordCommandsTest, OnlyTheCurrentVersionUpdatesOrErases) {
  EXPECT_EQ(Run("ONCE.RECORD.GET stock"), kNil);
  const std::string first = std::to_string(Win("ONCE.RECORD.CREATE stock 9"));
  EXPECT_EQ(Run("ONCE.RECORD.CREATE stock 0"), kNil);
  const int64_t second = Win("ONCE.RECORD.UPDATE stock " + first + " 8");
  EXPECT_EQ(Run("ONCE.RECORD.UPDATE stock " + first + " 7"), kNil);
  EXPECT_EQ(Run("ONCE.RECORD.ERASE stock " + first), Integer(0));
  EXPECT_EQ(Run("FLUSHALL"), kOk);
  EXPECT_EQ(Run("ONCE.RECORD.GET stock"), Shown("8", "", second));
  EXPECT_EQ(store().records().Get("stock").value()->value, "8");
  EXPECT_EQ(Run("ONCE.RECORD.ERASE stock " + std::to_string(second)), Integer(1));
}

TEST_F(RecordCommandsTest, AMoveNeedsOneOfItsStatesAndKeepsTheDeadline) {
  Win("ONCE.RECORD.CREATE order apples ttl 100 State unpaid");
  EXPECT_EQ(Run("ONCE.RECORD.MOVE order shipped FROM paid"), kNil);
  const int64_t version = Win("ONCE.RECORD.MOVE order paid from failed unpaid");
  EXPECT_EQ(Run("ONCE.RECORD.MOVE order paid FROM failed unpaid"), kNil);
  EXPECT_EQ(Run("ONCE.RECORD.GET order"), Shown("apples", "paid", version));
  Advance(milliseconds(101));
  EXPECT_EQ(Run("ONCE.RECORD.GET order"), kNil);
}

TEST_F(RecordCommandsTest, ALockHasOneHolderWhoMayAskAgain) {
  const int64_t first = Win("ONCE.LOCK.ACQUIRE job a 100");
  EXPECT_EQ(Run("ONCE.LOCK.ACQUIRE job b 100"), kNil);
  EXPECT_TRUE(store().locks().Acquire("job", milliseconds(100)).refused());
  const int64_t again = Win("ONCE.LOCK.ACQUIRE job a 100");
  EXPECT_GT(again, first);
  EXPECT_EQ(Run("ONCE.LOCK.RENEW job b 200"), Integer(0));
  EXPECT_EQ(Run("ONCE.LOCK.RELEASE job b"), Integer(0));
  EXPECT_EQ(Run("ONCE.LOCK.RENEW job a 200"), Integer(1));
  Advance(milliseconds(150));
  EXPECT_EQ(Run("ONCE.LOCK.ACQUIRE job b 100"), kNil);
  Advance(milliseconds(51));
  EXPECT_EQ(Run("ONCE.LOCK.RENEW job a 200"), Integer(0));
  EXPECT_GT(Win("ONCE.LOCK.ACQUIRE job b 100"), again);
  EXPECT_EQ(Run("ONCE.LOCK.RELEASE job b"), Integer(1));
}

TEST_F(RecordCommandsTest, BadArgumentsAreErrorsAndChangeNothing) {
  for (const char* line :
       {"ONCE.RECORD.CREATE '' v", "ONCE.RECORD.CREATE k v TTL 0", "ONCE.RECORD.CREATE k v TTL x",
        "ONCE.RECORD.CREATE k v STATE", "ONCE.RECORD.CREATE k v PX 5", "ONCE.RECORD.GET ''",
        "ONCE.RECORD.UPDATE k -1 v", "ONCE.RECORD.ERASE k one", "ONCE.RECORD.MOVE k a b c",
        "ONCE.LOCK.ACQUIRE k '' 5", "ONCE.LOCK.ACQUIRE '' a 5", "ONCE.LOCK.ACQUIRE k a -5",
        "ONCE.LOCK.ACQUIRE k a 9223372036854775807", "ONCE.LOCK.RENEW k a soon",
        "ONCE.LOCK.RELEASE k ''", "ONCE.ABANDON u k ''", "ONCE.COMPLETE u k a two words"}) {
    EXPECT_TRUE(Run(line).starts_with("-ERR ")) << line;
  }
  EXPECT_EQ(store().stats().records + store().stats().locks, 0);
}

TEST_F(RecordCommandsTest, SeveralInATransactionAreOneStep) {
  Run("MULTI");
  Run("ONCE.LOCK.ACQUIRE job a 100");
  Run("ONCE.RECORD.CREATE order apples");
  Run("ONCE.STATS");
  Run("ONCE.LOCK.RELEASE job a");
  const std::string reply = Run("EXEC");
  EXPECT_TRUE(reply.starts_with("*4\r\n:") && reply.ends_with(Integer(1))) << reply;
  EXPECT_EQ(store().stats().records, 1);
}

TEST_F(RecordCommandsTest, ARevokedTokenIsRefused) {
  const std::string token = Bulks(Run("ONCE.ISSUE ann 1000")).at(0);
  EXPECT_EQ(Run({"ONCE.REVOKE", token}), Integer(1));
  EXPECT_EQ(Run({"ONCE.REVOKE", token}), Integer(0));
  EXPECT_EQ(Run("ONCE.REVOKE nonsense"), Integer(0));
  EXPECT_EQ(Run({"ONCE.CONSUME", token, "ann"}), Integer(0));
}

TEST_F(RecordCommandsTest, AnAbandonedRequestIsUnknownAtOnce) {
  Run("ONCE.BEGIN u k f a");
  EXPECT_EQ(Run("ONCE.ABANDON u k b"), Integer(0));
  EXPECT_EQ(Run("ONCE.ABANDON u k a"), Integer(1));
  EXPECT_EQ(Run("ONCE.BEGIN u k f b"), Array({"unknown"}));
  EXPECT_EQ(Run("ONCE.COMPLETE u k a"), Integer(1));
  EXPECT_EQ(Run("ONCE.BEGIN u k f b"), "*2\r\n" + Bulk("done") + kNil);
}

TEST_F(RecordCommandsTest, AGreetingOfAnotherVersionIsRefused) {
  EXPECT_EQ(Run("ONCE.HELLO 2"), Error("NOPROTO this server speaks version 1 of once://"));
  EXPECT_TRUE(Run("ONCE.HELLO 1").ends_with(Bulk("unknown_request_lifetime") + kNil));
}

}  // namespace
}  // namespace once::resp
