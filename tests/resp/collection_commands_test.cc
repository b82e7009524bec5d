// tests/differential compares every option with a real Redis. These tests show the main cases, and
// cover what that comparison cannot: pages, chance and limits.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "resp/script_harness.h"

namespace once::resp {
namespace {

class CollectionCommand : public ScriptTest {
 protected:
  // Gives the keys h, s, z and l the members m0, m1 and so on.
  void Fill(int members) {
    for (int i = 0; i < members; ++i) {
      const std::string number = std::to_string(i);
      const std::string name = Join({"m", number});
      Run({"HSET", "h", name, number});
      Run({"SADD", "s", name});
      Run({"ZADD", "z", number, name});
      Run({"RPUSH", "l", name});
    }
  }
};

TEST_F(CollectionCommand, ASetCountsAMemberOnce) {
  EXPECT_EQ(Run("SADD seen k1\r\nSADD seen k1"), Integer(1) + Integer(0));
  EXPECT_EQ(Run("SMISMEMBER seen k1 k2"), "*2\r\n:1\r\n:0\r\n");
  EXPECT_EQ(Run("SMEMBERS seen"), Array({"k1"}));
  EXPECT_EQ(Run("SREM seen k1 k2\r\nEXISTS seen"), Integer(1) + Integer(0));
}

TEST_F(CollectionCommand, AListKeepsItsOrder) {
  EXPECT_EQ(Run("RPUSH l a b a c\r\nLPUSH l y x"), Integer(4) + Integer(6));
  EXPECT_EQ(Run("LREM l -1 a\r\nLSET l 1 z"), Integer(1) + kOk);
  EXPECT_EQ(Run("LRANGE l 0 -1"), Array({"x", "z", "a", "b", "c"}));
  EXPECT_EQ(Run("LTRIM l 1 -2\r\nLINDEX l -1"), kOk + Bulk("b"));
  EXPECT_EQ(Run("LPOP l\r\nRPOP l 5\r\nRPOP l 5"), Bulk("z") + Array({"b", "a"}) + "*-1\r\n");
}

TEST_F(CollectionCommand, ASortedSetGivesRangesByRankScoreAndName) {
  Run("ZADD z 2 c 1 b 1 a inf d");
  EXPECT_EQ(Run("ZREVRANGE z 0 1 WITHSCORES"), Array({"d", "inf", "c", "2"}));
  EXPECT_EQ(Run("ZRANGEBYSCORE z (1 (inf"), Array({"c"}));
  EXPECT_EQ(Run("ZRANGE z 2 -inf BYSCORE REV LIMIT 1 5"), Array({"b", "a"}));
  EXPECT_EQ(Run("ZREMRANGEBYSCORE z 2 +inf"), Integer(2));
  EXPECT_EQ(Run("ZRANGE z (a + BYLEX"), Array({"b"}));
  Run("HELLO 3");
  EXPECT_EQ(Run("ZPOPMIN z 1"), "*1\r\n*2\r\n$1\r\na\r\n,1\r\n");
}

TEST_F(CollectionCommand, ABadScoreAddsNothing) {
  EXPECT_EQ(Run("ZADD z 1 a nan b"), Error("ERR value is not a valid float"));
  EXPECT_EQ(Run("ZADD z XX 1 a\r\nEXISTS z"), Integer(0) + Integer(0));
}

TEST_F(CollectionCommand, AScoreOfMinusZeroIsZeroAtEverySize) {
  for (const int members : {1, 1000}) {
    Fill(members);
    EXPECT_EQ(Run("ZADD z -0 a\r\nZSCORE z a\r\nZREM z a"), Integer(1) + Bulk("0") + Integer(1));
  }
}

TEST_F(CollectionCommand, AScriptSeesAScoreAsItsProtocolHasIt) {
  Run("ZADD z 1.5 a");
  EXPECT_EQ(Eval("return redis.call('zscore', 'z', 'a') == '1.5'"), Integer(1));
  EXPECT_EQ(Eval("redis.setresp(3) return redis.call('zscore', 'z', 'a').double * 2"), Integer(3));
}

TEST_F(CollectionCommand, EachTypeKeepsItsNameAndDeadlineThroughARename) {
  Fill(3);
  for (const auto& [key, type] : std::map<std::string_view, std::string_view>{
           {"h", "hash"}, {"s", "set"}, {"z", "zset"}, {"l", "list"}}) {
    Run({"PEXPIRE", key, "500"});
    EXPECT_EQ(Run({"RENAME", key, "other"}), kOk);
    EXPECT_EQ(Run("TYPE other\r\nPTTL other"), Join({"+", type, "\r\n", Integer(500)}));
    EXPECT_EQ(Bulks(Run({"SCAN", "0", "TYPE", type})), (std::vector<std::string>{"0", "other"}));
  }
}

TEST_F(CollectionCommand, AScanInPagesFindsEachLastingMemberWhileOthersComeAndGo) {
  Fill(2000);
  for (const auto& [command, key] : std::map<std::string_view, std::string_view>{
           {"HSCAN", "h"}, {"SSCAN", "s"}, {"ZSCAN", "z"}}) {
    std::set<std::string> seen;
    std::string cursor = "0";
    int pages = 0;
    do {
      const std::vector<std::string> page =
          Bulks(Run({command, key, cursor, "MATCH", "m1???", "COUNT", "20"}));
      cursor = page.at(0);
      for (size_t i = 1; i < page.size(); i += key == "s" ? 1 : 2) seen.insert(page[i]);
      const std::string number = std::to_string(++pages);
      Run({key == "h" ? "HDEL" : key == "s" ? "SREM" : "ZREM", key, Join({"m", number})});
      Run({key == "h" ? "HSET" : key == "s" ? "SADD" : "ZADD", key, number, number});
    } while (cursor != "0");
    EXPECT_EQ(seen.size(), 1000U) << command;
    EXPECT_GT(pages, 50) << command;
  }
}

TEST_F(CollectionCommand, APopFromASetMayTakeAnyMember) {
  std::set<std::string> popped;
  for (int i = 0; i < 400; ++i) {
    Run("SADD s a b c d");
    popped.insert(Run("SPOP s"));
  }
  EXPECT_EQ(popped.size(), 4U);
}

TEST_F(CollectionCommand, APopWhoseReplyIsTooLargeRemovesNothing) {
  Settings settings;
  settings.limits.reply_bytes = 1000;
  Start(settings);
  Fill(500);
  for (const char* command :
       {"SPOP s 400", "SPOP s 500", "LPOP l 400", "ZPOPMAX z 9223372036854775807", "SMEMBERS s",
        "HVALS h", "LRANGE l 0 -1", "ZRANGE z 0 -1", "ZSCAN z 0 COUNT 9223372036854775807"}) {
    EXPECT_EQ(Run(command), Error("ERR the reply would be larger than the limit of 1000 bytes"))
        << command;
  }
  EXPECT_EQ(Run("SCARD s\r\nLLEN l\r\nZCARD z"), Integer(500) + Integer(500) + Integer(500));
}

TEST_F(CollectionCommand, AFullStoreRefusesNewMembersAndGivesUpOldOnes) {
  for (const int members : {20, 1000}) {
    Start({}, {.max_memory_bytes = 1 << 20});
    Fill(members);
    int fillers = 0;
    const auto fill_store = [&] {
      while (Run({"SET", std::to_string(++fillers), "v"}) == kOk) {
      }
    };
    const std::string long_name(500, 'n');
    fill_store();
    for (const char* command : {"SADD s ", "ZADD z 1 ", "LPUSH l ", "LSET l 0 ", "APPEND 1 "}) {
      EXPECT_TRUE(Run(command + long_name).starts_with("-OOM")) << command;
    }
    for (const char* command :
         {"SADD s m1", "SREM s m1", "SPOP s", "SPOP s 3", "HDEL h m1", "ZREM z m5", "ZPOPMIN z",
          "ZPOPMAX z 2", "ZREMRANGEBYRANK z 2 3", "ZREMRANGEBYSCORE z 8 9", "LTRIM l 0 -1",
          "LREM l 0 m5", "LPOP l", "RPOP l 2", "LTRIM l 1 -2"}) {
      fill_store();
      EXPECT_FALSE(Run(command).starts_with('-')) << command;
    }
    EXPECT_EQ(Run("SCARD s\r\nZCARD z\r\nLLEN l"),
              Integer(members - 5) + Integer(members - 8) + Integer(members - 6));
  }
}

TEST_F(CollectionCommand, AppendAndFloatSumsKeepTheDeadline) {
  Run("SET k 10 PX 500\r\nHSET h f 1e2");
  EXPECT_EQ(Run("APPEND k .5\r\nINCRBYFLOAT k 0.25"), Integer(4) + Bulk("10.75"));
  EXPECT_EQ(Run("PTTL k"), Integer(500));
  EXPECT_EQ(Run("HINCRBYFLOAT h f -100\r\nHSTRLEN h f"), Bulk("0") + Integer(1));
  EXPECT_EQ(Run("INCRBYFLOAT k inf"), Error("ERR increment would produce NaN or Infinity"));
}

}  // namespace
}  // namespace once::resp
