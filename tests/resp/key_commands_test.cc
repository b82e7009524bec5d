#include <set>

#include "harness.h"

namespace once::resp {
namespace {

using std::chrono_literals::operator""ms;

class KeyCommands : public RespTest {
 protected:
  // Scans to the end, calling `between` after each page.
  template <typename Between>
  std::set<std::string> ScanAll(const std::string& options, Between between) {
    std::set<std::string> seen;
    std::string cursor = "0";
    do {
      const std::vector<std::string> page = Bulks(Run("SCAN " + cursor + " " + options));
      cursor = page.at(0);
      seen.insert(page.begin() + 1, page.end());
      between();
    } while (cursor != "0");
    return seen;
  }

  void SetNumbered(const std::string& prefix, int from, int to) {
    for (int i = from; i < to; ++i) Run({"SET", prefix + std::to_string(i), "v"});
  }
};

TEST_F(KeyCommands, DelCountsAKeyOnceAndExistsEachTime) {
  Run("MSET a 1 b 2");
  EXPECT_EQ(Run("EXISTS a a none"), Integer(2));
  EXPECT_EQ(Run("DEL a a none"), Integer(1));
  EXPECT_EQ(Run("UNLINK b"), Integer(1));
  EXPECT_EQ(Run("TYPE b"), "+none\r\n");
}

TEST_F(KeyCommands, TimeToLiveCountsDown) {
  EXPECT_EQ(Run("TTL k"), Integer(-2));
  Run("SET k v PX 10000");
  EXPECT_EQ(Run("PTTL k"), Integer(10000));
  Advance(4000ms);
  EXPECT_EQ(Run("TTL k"), Integer(6));
  EXPECT_EQ(Run("PERSIST k"), Integer(1));
  EXPECT_EQ(Run("PERSIST k"), Integer(0));
  EXPECT_EQ(Run("PTTL k"), Integer(-1));
}

TEST_F(KeyCommands, ExpireObeysItsConditions) {
  Run("SET k v");
  EXPECT_EQ(Run("EXPIRE k 10 XX"), Integer(0));
  EXPECT_EQ(Run("EXPIRE k 10 GT"), Integer(0));
  EXPECT_EQ(Run("EXPIRE k 20 LT"), Integer(1));
  EXPECT_EQ(Run("EXPIRE k 10 NX"), Integer(0));
  EXPECT_EQ(Run("EXPIRE k 30 XX GT"), Integer(1));
  EXPECT_EQ(Run("TTL k"), Integer(30));
}

TEST_F(KeyCommands, ADeadlineThatHasPassedDeletesAtOnce) {
  for (const char* command : {"EXPIRE k 0", "PEXPIRE k -1", "EXPIREAT k 1"}) {
    Run("SET k v");
    EXPECT_EQ(Run(command), Integer(1));
    EXPECT_EQ(Run("DBSIZE"), Integer(0)) << command;
  }
}

TEST_F(KeyCommands, AnAbsoluteDeadlineReadsBackAsItWasSet) {
  Run("SET k v PXAT 4000000000123");
  Advance(5000ms);
  EXPECT_EQ(Run("PEXPIRETIME k"), Integer(4000000000123));
  EXPECT_EQ(Run("EXPIRETIME k"), Integer(4000000000));
}

TEST_F(KeyCommands, DatabasesAreSeparateEvenWithinOnePipeline) {
  EXPECT_EQ(Run("SET k 0\r\nSELECT 15\r\nGET k\r\nSET k 15"), kOk + kOk + kNil + kOk);
  EXPECT_EQ(Run("KEYS *"), Array({"k"}));
  EXPECT_EQ(Run("FLUSHDB\r\nDBSIZE\r\nSELECT 0\r\nGET k"), kOk + Integer(0) + kOk + Bulk("0"));
  EXPECT_EQ(Run("SELECT 1\r\nFLUSHALL\r\nSELECT 0\r\nGET k"), kOk + kOk + kOk + kNil);
  EXPECT_EQ(Run("SELECT 16"), Error("ERR DB index is out of range"));
}

TEST_F(KeyCommands, ScanAndKeysFilterAndSkipTheExpired) {
  Run("MSET a1 v b1 v");
  Run("HSET a2 f v");
  Run("SET a3 v PX 5");
  Advance(20ms);
  EXPECT_EQ(ScanAll("MATCH a*", [] {}), (std::set<std::string>{"a1", "a2"}));
  EXPECT_EQ(ScanAll("TYPE HASH COUNT 1000", [] {}), std::set<std::string>{"a2"});
  EXPECT_EQ(Run("KEYS ?[3-9]"), Array({}));
  EXPECT_EQ(Run({"KEYS", std::string(5000, '?')}), Error("ERR pattern is longer than 4096 bytes"));
}

TEST_F(KeyCommands, ScanSeesEveryLastingKeyWhileTheTableGrows) {
  SetNumbered("lasting", 0, 2000);
  int added = 0;
  const auto grow = [&] {
    if (added >= 100'000) return;
    SetNumbered("new", added, added + 5000);
    added += 5000;
  };
  EXPECT_EQ(ScanAll("MATCH lasting* COUNT 50", grow).size(), 2000U);
  EXPECT_EQ(added, 100'000);
}

TEST_F(KeyCommands, ScanSeesEveryLastingKeyWhileTheTableShrinks) {
  SetNumbered("lasting", 0, 2000);
  int left = 100'000;
  SetNumbered("old", 0, left);
  const auto shrink = [&] {
    for (int i = 0; i < 5000 && left > 0; ++i) Run({"DEL", "old" + std::to_string(--left)});
    Advance(100ms);
  };
  EXPECT_EQ(ScanAll("MATCH lasting* COUNT 50", shrink).size(), 2000U);
  EXPECT_EQ(left, 0);
}

TEST_F(KeyCommands, RenameMovesAHashWithItsDeadline) {
  Run("HSET s1 a 1 b 2\r\nPEXPIRE s1 9000\r\nHSET s2 old 0");
  EXPECT_EQ(Run("RENAME s1 s2"), kOk);
  EXPECT_EQ(Run("HGETALL s2"), Array({"a", "1", "b", "2"}));
  EXPECT_EQ(Run("PTTL s2\r\nEXISTS s1"), Integer(9000) + Integer(0));
  Advance(9001ms);
  EXPECT_EQ(Run("RENAME s2 s3"), Error("ERR no such key"));
}

TEST_F(KeyCommands, RenameReplacesAnyTypeAndItsDeadline) {
  const std::string uuid = "0f8fad5b-d9cb-469f-a165-70867728950e";
  for (const std::string& value : {std::string("7"), uuid, std::string(100'000, 'v')}) {
    Run({"SET", uuid, value});
    Run("DEL to\r\nHSET to f v\r\nPEXPIRE to 50");
    EXPECT_EQ(Run({"RENAME", uuid, "to"}), kOk);
    EXPECT_EQ(Run("GET to\r\nPTTL to\r\nDBSIZE"), Bulk(value) + Integer(-1) + Integer(1));
  }
  Run("PEXPIRE to 50\r\nHSET h f v");
  EXPECT_EQ(Run("RENAME h to\r\nPTTL to\r\nHGET to f"), kOk + Integer(-1) + Bulk("v"));
}

TEST_F(KeyCommands, RenameNxNeedsANameThatIsFree) {
  Run("SET a 1\r\nSET b 2 PX 5");
  EXPECT_EQ(Run("RENAMENX none b"), Error("ERR no such key"));
  EXPECT_EQ(Run("RENAMENX a b\r\nRENAMENX a a\r\nGET a"), Integer(0) + Integer(0) + Bulk("1"));
  Advance(6ms);
  EXPECT_EQ(Run("RENAMENX a b\r\nMGET a b"), Integer(1) + "*2\r\n" + kNil + Bulk("1"));
}

TEST_F(KeyCommands, RenameDisturbsTheWatchersOfBothNamesUnlessTheyAreOne) {
  Connection watcher(*this);
  const auto disturbs = [&](const std::string& watched, const char* command) {
    Run("FLUSHALL\r\nHSET a f v");
    watcher.Run("WATCH " + watched);
    EXPECT_EQ(Run(command), kOk);
    return watcher.Run("MULTI\r\nEXEC") == kOk + "*-1\r\n";
  };
  EXPECT_TRUE(disturbs("a", "RENAME a b"));
  EXPECT_TRUE(disturbs("b", "RENAME a b"));
  EXPECT_FALSE(disturbs("a", "RENAME a a"));
  EXPECT_EQ(Run("HGET a f"), Bulk("v"));
}

TEST_F(KeyCommands, AFullStoreRenamesUnlessThatGrowsIt) {
  Start({}, {.max_memory_bytes = 200'000});
  for (int field = 0; field < 200; ++field) Run({"HSET", "h1", std::to_string(field), "v"});
  Run({"SET", "s1", std::string(100, 'v')});
  for (int key = 0; Run({"SET", std::to_string(key), "v"}) == kOk;) ASSERT_LT(++key, 100'000);
  EXPECT_EQ(Run("RENAME h1 h2\r\nRENAME s1 s2"), kOk + kOk);
  EXPECT_TRUE(Run({"RENAME", "h2", std::string(60'000, 'k')}).starts_with("-OOM "));
  EXPECT_EQ(Run("HLEN h2"), Integer(200));
}

}  // namespace
}  // namespace once::resp
