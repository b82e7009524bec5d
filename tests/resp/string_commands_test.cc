#include "harness.h"

namespace once::resp {
namespace {

using std::string_literals::operator""s;
using std::chrono_literals::operator""ms;

using Strings = RespTest;

TEST_F(Strings, OnlyTheFirstClaimSucceeds) {
  EXPECT_EQ(Run("SET k 1 EX 3600 NX"), kOk);
  EXPECT_EQ(Run("set k 2 nx ex 3600"), kNil);
  EXPECT_EQ(Run("SETNX k 3"), Integer(0));
  EXPECT_EQ(Run("GET k"), Bulk("1"));
}

TEST_F(Strings, KeysAndValuesAreAnyBytes) {
  const std::string bytes = "\xac\xed\0\r\n"s;
  EXPECT_EQ(Run({"SET", bytes, bytes}), kOk);
  EXPECT_EQ(Run({"GET", bytes}), Bulk(bytes));
  EXPECT_EQ(Run({"SET", "", ""}), kOk);
  EXPECT_EQ(Run({"GET", ""}), Bulk(""));
}

TEST_F(Strings, AValueLastsUntilItsDeadline) {
  Run("PSETEX k 1000 v");
  Advance(990ms);
  EXPECT_EQ(Run("GET k"), Bulk("v"));
  Advance(20ms);
  EXPECT_EQ(Run("GET k"), kNil);
  EXPECT_EQ(Run("SET k w NX"), kOk);
}

TEST_F(Strings, SetClearsTheDeadlineUnlessToldToKeepIt) {
  Run("SETEX k 100 v");
  Run("SET k w KEEPTTL");
  EXPECT_EQ(Run("TTL k"), Integer(100));
  EXPECT_EQ(Run("GETSET k x"), Bulk("w"));
  EXPECT_EQ(Run("TTL k"), Integer(-1));
}

TEST_F(Strings, SetWithGetGivesTheOldValueWhetherOrNotItWrites) {
  EXPECT_EQ(Run("SET k a NX GET"), kNil);
  EXPECT_EQ(Run("SET k b NX GET"), Bulk("a"));
  EXPECT_EQ(Run("SET k c XX GET"), Bulk("a"));
  EXPECT_EQ(Run("GETDEL k"), Bulk("c"));
  EXPECT_EQ(Run("GETDEL k"), kNil);
}

TEST_F(Strings, ABadSetChangesNothing) {
  Run("SET k v");
  for (const char* options : {"NX XX", "EX 1 PX 1", "EX", "KEEPTTL EX 1", "IFEQ v IFNE w", "x"}) {
    EXPECT_EQ(Run("SET k w "s + options), Error("ERR syntax error")) << options;
  }
  for (const char* options : {"EX 0", "PX -1", "EX 9223372036854775807"}) {
    EXPECT_EQ(Run("SET k w "s + options), Error("ERR invalid expire time in 'set' command"));
  }
  EXPECT_EQ(Run("SET k w IFDEQ 1 GET"), Error("ERR must be exactly 16 hexadecimal characters"));
  EXPECT_EQ(Run("GET k"), Bulk("v"));
}

TEST_F(Strings, SetComparesValuesAndDigests) {
  EXPECT_EQ(Run("SET k v IFEQ v"), kNil);
  EXPECT_EQ(Run("SET k v IFNE v"), kOk);
  EXPECT_EQ(Run("DIGEST k"), Bulk("f7042be43fb80714"));
  EXPECT_EQ(Run("SET k w IFDNE F7042BE43FB80714"), kNil);
  EXPECT_EQ(Run("SET k w IFDEQ f7042be43fb80714"), kOk);
  EXPECT_EQ(Run("SET k x IFEQ v"), kNil);
  EXPECT_EQ(Run("SET k x IFEQ w"), kOk);
}

TEST_F(Strings, AConditionalDeleteSparesAnotherValue) {
  for (const std::string command : {"DELIFEQ k ", "DELEX k IFEQ "}) {
    Run("SET k mine");
    EXPECT_EQ(Run(command + "yours"), Integer(0));
    EXPECT_EQ(Run(command + "mine"), Integer(1));
    EXPECT_EQ(Run(command + "mine"), Integer(0));
  }
  Run("HSET h f v");
  EXPECT_EQ(Run("DELIFEQ h v"), Error(kWrongType));
  EXPECT_EQ(Run("DELEX h"), Integer(1));
}

TEST_F(Strings, GetExChangesOnlyTheDeadline) {
  Run("SET k v");
  EXPECT_EQ(Run("GETEX k EX 50"), Bulk("v"));
  EXPECT_EQ(Run("GETEX k"), Bulk("v"));
  EXPECT_EQ(Run("TTL k"), Integer(50));
  EXPECT_EQ(Run("GETEX k PERSIST"), Bulk("v"));
  EXPECT_EQ(Run("TTL k"), Integer(-1));
  EXPECT_EQ(Run("GETEX k EXAT 1"), Bulk("v"));
  EXPECT_EQ(Run("EXISTS k"), Integer(0));
}

TEST_F(Strings, CountersKeepTheirDeadlineAndDoNotWrap) {
  EXPECT_EQ(Run("INCR n"), Integer(1));
  Run("EXPIRE n 60");
  EXPECT_EQ(Run("DECRBY n 11"), Integer(-10));
  EXPECT_EQ(Run("TTL n"), Integer(60));
  EXPECT_EQ(Run("INCRBY n -9223372036854775808"), Error(kOverflow));
  Run("SET n 01");
  EXPECT_EQ(Run("DECR n"), Error(kNotAnInteger));
}

TEST_F(Strings, MSetNxSetsAllOrNone) {
  EXPECT_EQ(Run("MSET a 1 a 2"), kOk);
  EXPECT_EQ(Run("MSETNX b 3 a 4"), Integer(0));
  EXPECT_EQ(Run("MSETNX c 5 d 6"), Integer(1));
  EXPECT_EQ(Run("MGET a b d"), "*3\r\n" + Bulk("2") + kNil + Bulk("6"));
}

TEST_F(Strings, GetRangeCountsFromEitherEnd) {
  Run("SET k abcdef");
  EXPECT_EQ(Run("GETRANGE k 1 -2"), Bulk("bcde"));
  EXPECT_EQ(Run("GETRANGE k -100 100"), Bulk("abcdef"));
  EXPECT_EQ(Run("GETRANGE k 4 2"), Bulk(""));
  EXPECT_EQ(Run("STRLEN k"), Integer(6));
}

using Hashes = RespTest;

TEST_F(Hashes, FieldsAreSetReadAndCounted) {
  EXPECT_EQ(Run("HSET h a 1 b 2 a 3"), Integer(2));
  EXPECT_EQ(Run("HSETNX h a 4"), Integer(0));
  EXPECT_EQ(Run("HINCRBY h a -5"), Integer(-2));
  EXPECT_EQ(Run("HMGET h a c"), "*2\r\n" + Bulk("-2") + kNil);
  EXPECT_EQ(Run("HLEN h"), Integer(2));
  EXPECT_EQ(Run("HEXISTS h b"), Integer(1));
  EXPECT_EQ(Run("TYPE h"), "+hash\r\n");
}

TEST_F(Hashes, AHashKeepsItsDeadlineAndGoesWithItsLastField) {
  Run("HMSET h a 1");
  Run("EXPIRE h 30");
  Run("HSET h b 2");
  EXPECT_EQ(Run("TTL h"), Integer(30));
  EXPECT_EQ(Run("HDEL h a b c"), Integer(2));
  EXPECT_EQ(Run("EXISTS h"), Integer(0));
}

TEST_F(Hashes, HGetAllIsAMapInResp3) {
  Run("HSET h a 1");
  EXPECT_EQ(Run("HGETALL h"), Array({"a", "1"}));
  EXPECT_EQ(Run("HKEYS h"), Array({"a"}));
  Run("HELLO 3");
  EXPECT_EQ(Run("HGETALL h"), "%1\r\n" + Bulk("a") + Bulk("1"));
  EXPECT_EQ(Run("HGETALL none"), "%0\r\n");
}

TEST_F(Hashes, TypesDoNotMix) {
  Run("HSET h a 1");
  Run("SET s v");
  for (const char* command : {"GET h", "INCR h", "GETDEL h", "SET h v GET", "HGET s a",
                              "HSET s a 1", "HDEL s a", "HLEN s", "HGETALL s"}) {
    EXPECT_EQ(Run(command), Error(kWrongType)) << command;
  }
  EXPECT_EQ(Run("SET h v"), kOk);
}

using Tokens = RespTest;

TEST_F(Tokens, ATokenIsConsumedOnceAndOnlyByItsOwner) {
  const std::string token = Bulks(Run("ONCE.ISSUE ann 60000")).at(0);
  EXPECT_EQ(Run({"ONCE.CONSUME", token, "bob"}), Integer(0));
  EXPECT_EQ(Run({"ONCE.CONSUME", token, "ann"}), Integer(1));
  EXPECT_EQ(Run({"ONCE.CONSUME", token, "ann"}), Integer(0));
  EXPECT_EQ(Run("ONCE.CONSUME malformed ann"), Integer(0));
}

TEST_F(Tokens, ATokenExpires) {
  const std::string token = Bulks(Run("ONCE.ISSUE ann 100")).at(0);
  Advance(110ms);
  EXPECT_EQ(Run({"ONCE.CONSUME", token, "ann"}), Integer(0));
  EXPECT_EQ(Run("ONCE.ISSUE ann 0"), Error("ERR TTL must be greater than zero"));
}

TEST_F(Tokens, TheLibraryAndTheWireShareTokensAndFlushAllSparesThem) {
  const std::string token = Bulks(Run("ONCE.ISSUE ann 60000")).at(0);
  EXPECT_EQ(Run({"DEL", token}), Integer(0));
  Run("FLUSHALL");
  EXPECT_TRUE(store().tokens().Consume(token, "ann").won());
  const std::string other = store().tokens().Issue("ann", 60000ms)->ToString();
  EXPECT_EQ(Run({"ONCE.CONSUME", other, "ann"}), Integer(1));
}

TEST_F(Strings, ShortAndLongCountsOfTimeAreReadAlike) {
  for (const int64_t seconds : {1, 999'999'999, 1'000'000'000}) {
    EXPECT_EQ(Run("SET k v EX " + std::to_string(seconds)), kOk);
    EXPECT_EQ(Run("PTTL k"), Integer(seconds * 1000));
  }
  for (const std::string_view bad : {"", "01", "+1", "1x", "1/", "1:", " 1"}) {
    EXPECT_EQ(Run({"SET", "k", "v", "EX", bad}), Error(kNotAnInteger)) << bad;
  }
}

}  // namespace
}  // namespace once::resp
