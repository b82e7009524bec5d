#include <string>

#include "resp/harness.h"

namespace once::resp {
namespace {

using std::chrono::milliseconds;
using std::chrono::minutes;

class RequestCommandsTest : public RespTest {
 protected:
  static std::string Word(std::string_view word) { return "*1\r\n" + Bulk(word); }
  static std::string Pair(std::string_view word, const std::string& second) {
    return "*2\r\n" + Bulk(word) + second;
  }
  // Sends a BEGIN that must start, and returns the fencing number.
  int64_t Begin(const std::string& arguments) {
    const std::string reply = Run("ONCE.BEGIN " + arguments);
    const int64_t fence = std::stoll(reply.substr(reply.find(':') + 1));
    EXPECT_EQ(reply, Pair("started", Integer(fence)));
    return fence;
  }
};

TEST_F(RequestCommandsTest, AResentBeginOrCompleteIsToldThatItHoldsTheRequest) {
  const int64_t fence = Begin("u k f a");
  Advance(milliseconds(1000));
  EXPECT_EQ(Run("ONCE.BEGIN u k f a"), Pair("resumed", Integer(fence)));
  EXPECT_EQ(Run("ONCE.BEGIN u k f b"), Pair("running", Integer(29000)));
  EXPECT_EQ(Run("ONCE.BEGIN u k g a"), Word("mismatch"));
  EXPECT_EQ(Run("ONCE.COMPLETE u k b theirs"), Integer(0));
  EXPECT_EQ(Run("ONCE.COMPLETE u k a first"), Integer(1));
  EXPECT_EQ(Run("ONCE.COMPLETE u k a second"), Integer(1));
  EXPECT_EQ(Run("ONCE.RELEASE u k a"), Integer(0));
  EXPECT_EQ(Run("FLUSHALL"), kOk);
  EXPECT_EQ(Run("ONCE.BEGIN u k f a"), Pair("done", Bulk("first")));
  EXPECT_EQ(store().requests().Begin({"u", "k", "f"}).answer.response, "first");
}

TEST_F(RequestCommandsTest, OptionsComeInAnyOrderAndCase) {
  const int64_t first = Begin("u k f a keep 5000 Note hello LEASE 100");
  EXPECT_EQ(Run("ONCE.RENEW u k b 200"), Integer(0));
  EXPECT_EQ(Run("ONCE.RENEW u k a 200"), Integer(1));
  Advance(milliseconds(201));
  EXPECT_EQ(Run("ONCE.RENEW u k a 200"), Integer(0));
  EXPECT_EQ(Run("ONCE.BEGIN u k f a"), Word("unknown"));
  EXPECT_GT(Begin("u k f b takeover KEEP 7"), first);
  EXPECT_EQ(Run("ONCE.RELEASE u k a"), Integer(0));
  EXPECT_EQ(Run("ONCE.COMPLETE u k b r"), Integer(1));
  Advance(milliseconds(8));
  EXPECT_EQ(Run("ONCE.INSPECT u k"), kNil);
}

TEST_F(RequestCommandsTest, AnIssuedTokenBecomesItsRecord) {
  const std::string token = Bulks(Run("ONCE.ISSUE u 60000")).at(0);
  EXPECT_EQ(Run("ONCE.BEGIN v " + token + " f a ISSUED"), Word("invalid"));
  Begin("u " + token + " f a ISSUED");
  EXPECT_EQ(Run("ONCE.CONSUME " + token + " u"), Integer(0));
  EXPECT_EQ(Run("ONCE.RELEASE u " + token + " a"), Integer(1));
  Begin("u " + token + " g b ISSUED");
}

TEST_F(RequestCommandsTest, AnOwnerThatCanHaveNoTokenIsRefusedLikeAnyOther) {
  const std::string token = Bulks(Run("ONCE.ISSUE u 60000")).at(0);
  EXPECT_EQ(Run({"ONCE.CONSUME", token, ""}), Integer(0));
  EXPECT_EQ(Run({"ONCE.CONSUME", token, std::string(1 << 20, 'u')}), Integer(0));
  EXPECT_EQ(store().stats().refused, 2);
  EXPECT_EQ(Run({"ONCE.CONSUME", token, "u"}), Integer(1));
}

TEST_F(RequestCommandsTest, APipelineAndATransactionNameTheSameRequests) {
  std::string begins;
  std::string completions = "MULTI\r\n";
  std::string won;
  for (int i = 0; i < 70; ++i) {
    const std::string key = std::to_string(i);
    begins +=
        "SELECT " + std::to_string(i % 2) + "\r\n" + Array({"ONCE.BEGIN", "u", key, "f", "a"});
    begins += Array({"ONCE.BEGIN", "v", key, "f", "a"});
    completions += Array({"ONCE.COMPLETE", "u", key, "a", "r"});
    won += Integer(1);
  }
  connection().Send(begins);
  connection().Send(completions);
  EXPECT_EQ(Run("EXEC"), "*70\r\n" + won);
  EXPECT_EQ(store().stats().requests, 140);
}

TEST_F(RequestCommandsTest, AnOperatorFindsAndResolvesAnUnknownRequest) {
  const int64_t fence = Begin("u k f a NOTE order");
  const std::string resolve = "ONCE.RESOLVE u k " + std::to_string(fence);
  EXPECT_EQ(Run("ONCE.UNKNOWN 0"), Pair("0", "*0\r\n"));
  EXPECT_EQ(Run(resolve + " RETRY"), Integer(0));
  Advance(minutes(1));
  const std::string fields = Bulk("scope") + Bulk("u") + Bulk("key") + Bulk("k") + Bulk("state") +
                             Bulk("unknown") + Bulk("fence") + Integer(fence) + Bulk("started") +
                             Integer(1'800'000'000'000) + Bulk("note") + Bulk("order") +
                             Bulk("response");
  EXPECT_EQ(Run("ONCE.UNKNOWN 0"), Pair("0", "*1\r\n*14\r\n" + fields + kNil));
  Run("HELLO 3");
  EXPECT_EQ(Run("ONCE.INSPECT u k"), "%7\r\n" + fields + "_\r\n");
  EXPECT_EQ(Run("ONCE.RESOLVE u k 1 DONE r"), Integer(0));
  EXPECT_EQ(Run(resolve + " done r"), Integer(1));
  EXPECT_EQ(Run("ONCE.COMPLETE u k a late"), Integer(0));
  EXPECT_EQ(Run("ONCE.BEGIN u k f b"), Pair("done", Bulk("r")));
}

TEST_F(RequestCommandsTest, BadInputGetsAClearErrorAndChangesNothing) {
  const std::string huge(4097, 'x');
  EXPECT_EQ(Run({"ONCE.BEGIN", "", "k", "f", "a"}), Error("ERR scope must not be empty"));
  EXPECT_EQ(Run({"ONCE.BEGIN", "u", "", "f", "a"}), Error("ERR key must not be empty"));
  EXPECT_EQ(Run({"ONCE.BEGIN", "u", "k", "f", ""}), Error("ERR attempt must not be empty"));
  EXPECT_EQ(Run({"ONCE.BEGIN", "u", "k", "f", huge}),
            Error("ERR attempt exceeds the limit of 4 KiB"));
  EXPECT_EQ(Run({"ONCE.INSPECT", "u", huge}), Error("ERR key exceeds the limit of 4 KiB"));
  EXPECT_EQ(Run({"ONCE.COMPLETE", "u", "k", "", "r"}), Error("ERR attempt must not be empty"));
  EXPECT_EQ(Run({"ONCE.RELEASE", "u", "k", ""}), Error("ERR attempt must not be empty"));
  EXPECT_EQ(Run("ONCE.BEGIN u k f a LEASE 0"), Error("ERR lease must be greater than zero"));
  EXPECT_EQ(Run("ONCE.RENEW u k a -1"), Error("ERR lease must be greater than zero"));
  EXPECT_EQ(Run("ONCE.BEGIN u k f a KEEP 9223372036854775807"),
            Error("ERR keep exceeds the limit of 1,000 years"));
  EXPECT_EQ(Run("ONCE.BEGIN u k f a LEASE soon"), Error(kNotAnInteger));
  for (const char* line : {"ONCE.BEGIN u k f a LEASE", "ONCE.BEGIN u k f a NX",
                           "ONCE.RESOLVE u k 1 DONE", "ONCE.RESOLVE u k 1 RETRY r"}) {
    EXPECT_EQ(Run(line), Error(kSyntaxError)) << line;
  }
  EXPECT_EQ(Run("ONCE.UNKNOWN x"), Error("ERR cursor must be 0 or come from the previous page"));
  EXPECT_EQ(store().stats().requests, 0);
}

TEST_F(RequestCommandsTest, AFullStoreCompletesWithoutTheBody) {
  Start({}, {.max_memory_bytes = 1 << 20});
  Begin("u k f a");
  for (int n = 0; store().keys().Claim(std::to_string(n), kForever).won(); ++n) {
  }
  EXPECT_TRUE(Run("ONCE.BEGIN u new f a").starts_with("-OOM "));
  EXPECT_EQ(Run({"ONCE.COMPLETE", "u", "k", "a", std::string(1000, 'x')}), Integer(1));
  EXPECT_EQ(Run("ONCE.BEGIN u k f b"), Pair("done", kNil));
}

TEST_F(RequestCommandsTest, AStoreFullOfAbandonedRequestsResolvesThemAndHonoursItsTokens) {
  Start({}, {.max_memory_bytes = 1 << 20});
  const std::string token = Bulks(Run("ONCE.ISSUE u 600000")).at(0);
  const int64_t first = Begin("u first f a");
  const int64_t second = Begin("u second f a");
  for (int n = 0; Run("ONCE.BEGIN u " + std::to_string(n) + " f a").starts_with("*");) ++n;
  Advance(minutes(1));
  const std::string response(1000, 'r');
  EXPECT_EQ(Run({"ONCE.RESOLVE", "u", "first", std::to_string(first), "DONE", response}),
            Integer(1));
  EXPECT_EQ(Run("ONCE.BEGIN u first f b"), Pair("done", Bulk(response)));
  EXPECT_EQ(Run({"ONCE.RESOLVE", "u", "second", std::to_string(second), "DONE",
                 std::string(1 << 20, 'r')}),
            Integer(1));
  EXPECT_EQ(Run("ONCE.BEGIN u second f b"), Pair("done", kNil));
  Begin("u " + token + " f a ISSUED");
  EXPECT_TRUE(Run("ONCE.BEGIN u new f a").starts_with("-OOM "));
}

TEST_F(RequestCommandsTest, AReleasePutsTheTokenBackUnlessItIsRolledBack) {
  const std::string token = Bulks(Run("ONCE.ISSUE u 60000")).at(0);
  Begin("u " + token + " f a ISSUED");
  Run("MULTI");
  Run("ONCE.RELEASE u " + token + " a");
  Run({"SET", std::string(65537, 'k'), "v"});
  EXPECT_TRUE(Run("EXEC").starts_with("-"));
  EXPECT_EQ(Run("ONCE.CONSUME " + token + " u"), Integer(0));
  EXPECT_EQ(Run("ONCE.RELEASE u " + token + " a"), Integer(1));
  EXPECT_EQ(Run("ONCE.CONSUME " + token + " u"), Integer(1));
  EXPECT_EQ(Run("ONCE.BEGIN u " + token + " f b ISSUED"), Word("invalid"));
}

TEST_F(RequestCommandsTest, ARenewalLetsNothingElseIntoAFullStore) {
  Start({}, {.max_memory_bytes = 1 << 20});
  Begin("u k f a");
  Run("MULTI");
  Run("ONCE.RENEW u k a 5000");
  Run({"SET", "large", std::string(2 << 20, 'v')});
  EXPECT_TRUE(Run("EXEC").starts_with("-OOM "));
}

TEST_F(RequestCommandsTest, ForgottenRequestsGiveBackTheirMemoryThoughNobodyCountsThem) {
  Start({}, {.max_memory_bytes = 1'000'000, .shards = 4, .unknown_request_lifetime = minutes(1)});
  for (int key = 0; key < 4000; ++key) Begin("u " + std::to_string(key) + " f a");
  Advance(minutes(2));
  EXPECT_EQ(Run({"SET", "large", std::string(950'000, 'v')}), kOk);
}

TEST_F(RequestCommandsTest, ACompletionThatIsRolledBackCanStillBecomeUnknown) {
  Start({}, {.shards = 1});
  Begin("u k f a");
  Advance(milliseconds(1));
  Run("MULTI");
  Run("ONCE.COMPLETE u k a r");
  for (int n = 0; n < 50; ++n) Run("ONCE.BEGIN u " + std::to_string(n) + " f a");
  Run("ONCE.UNKNOWN 0");
  Run("INFO");  // Must not wait for the lock that EXEC holds.
  Run({"SET", std::string(65537, 'k'), "v"});
  EXPECT_TRUE(Run("EXEC").starts_with("-"));
  Advance(minutes(1));
  EXPECT_EQ(store().stats().unknown_requests, 1);
}

}  // namespace
}  // namespace once::resp
