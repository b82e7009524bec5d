#include "harness.h"

namespace once::resp {
namespace {

using std::string_literals::operator""s;

using Sessions = RespTest;

TEST_F(Sessions, APipelineRunsTheSameAtEverySplitAndBudget) {
  const std::string input = Array({"SET", "k", "1"}) + "\r\nincr 'k'\r\n" + Array({"SELECT", "1"}) +
                            Array({"GET", "k"}) + "MULTI\r\nSELECT 0\r\nGET k\r\nEXEC\r\n";
  const std::string expected =
      kOk + Integer(2) + kOk + kNil + kOk + "+QUEUED\r\n+QUEUED\r\n*2\r\n" + kOk + Bulk("2");
  for (const size_t budget : {1U, 12U, 1000U}) {
    for (size_t split = 0; split <= input.size(); ++split) {
      std::string output = connection().Send(input.substr(0, split), budget);
      output += connection().Send(input.substr(split), budget);
      ASSERT_EQ(output, expected) << "split at " << split << ", budget " << budget;
    }
  }
}

TEST_F(Sessions, NoCommandStartsOnceTheOutputBudgetIsSpent) {
  Session& session = connection().session();
  std::string output;
  session.Feed("INCR n\r\nINCR n\r\nINCR n\r\n", output, 5);
  EXPECT_EQ(output, Integer(1) + Integer(2));
  EXPECT_EQ(Connection(*this).Run("GET n"), Bulk("2"));
  ASSERT_TRUE(session.has_work());
  output.clear();
  session.Feed({}, output, 5);
  EXPECT_EQ(output, Integer(3));
  EXPECT_FALSE(session.has_work());
}

TEST_F(Sessions, ALongPipelineLeavesNoMemoryBehind) {
  std::string input;
  for (int i = 0; i < 10'000; ++i) input += Array({"INCR", "n"});
  EXPECT_TRUE(connection().Send(input, 100).ends_with(Integer(10'000)));
  EXPECT_EQ(connection().session().input_bytes(), 0U);
  EXPECT_LT(sizeof(Session), 1024U);
}

TEST_F(Sessions, AProtocolErrorFollowsTheEarlierRepliesAndEndsOnlyThatConnection) {
  Connection bad(*this);
  EXPECT_EQ(bad.Send("PING\r\n*x\r\nSET k v\r\n"),
            "+PONG\r\n" + Error("ERR Protocol error: invalid multibulk length"));
  EXPECT_TRUE(bad.session().closing());
  EXPECT_EQ(bad.Run("SET k v"), "");
  EXPECT_EQ(Run("GET k"), kNil);
}

TEST_F(Sessions, AnHttpRequestRunsNothing) {
  for (const char* start : {"POST / HTTP/1.1", "GET /k HTTP/1.1", "PUT / HTTP/1.1",
                            "PROPFIND / HTTP/1.1\r\nHost: localhost"}) {
    Connection browser(*this);
    browser.Send(start + "\r\n\r\nSET k v\r\n"s);
    EXPECT_TRUE(browser.session().closing()) << start;
    EXPECT_EQ(Run("GET k"), kNil);
  }
}

TEST_F(Sessions, NothingRunsAfterQuit) {
  EXPECT_EQ(Connection(*this).Run("QUIT\r\nSET k v"), kOk);
  EXPECT_EQ(Run("GET k"), kNil);
}

TEST_F(Sessions, AnUnknownCommandIsQuotedWithoutBreakingTheFraming) {
  EXPECT_EQ(Run({"a\r\n+OK", "b"}),
            Error("ERR unknown command 'a  +OK', with args beginning with: 'b' "));
  EXPECT_EQ(Run("config rewrite"), Error("ERR unknown subcommand 'rewrite'. Try CONFIG HELP."));
  EXPECT_EQ(Run("CONFIG GET"), Error("ERR wrong number of arguments for 'config|get' command"));
  EXPECT_EQ(Run({""}), Error("ERR unknown command ''"));
  EXPECT_FALSE(connection().session().closing());
}

TEST_F(Sessions, AReplyPastTheLimitBecomesAnError) {
  Start({.limits = {.reply_bytes = 1000}});
  Run({"SET", "k", std::string(600, 'v')});
  EXPECT_EQ(Run("MGET k k k"), Error("ERR the reply would be larger than the limit of 1000 bytes"));
  EXPECT_EQ(Run("GET k\r\nGET k"), Bulk(std::string(600, 'v')) + Bulk(std::string(600, 'v')));
}

TEST_F(Sessions, NothingRunsBeforeThePassword) {
  Start({.password = "secret"});
  const std::string refused = Error("NOAUTH Authentication required.");
  EXPECT_EQ(Run("SET k v"), refused);
  EXPECT_EQ(Run("PING"), refused);
  EXPECT_TRUE(Run("HELLO 3").starts_with("-NOAUTH HELLO"));
  for (const char* wrong : {"AUTH secre", "AUTH secrets", "AUTH ''", "AUTH other secret"}) {
    EXPECT_TRUE(Run(wrong).starts_with("-WRONGPASS")) << wrong;
  }
  EXPECT_EQ(Run("AUTH secret\r\nGET k"), kOk + kNil);
  EXPECT_EQ(Run("RESET\r\nGET k"), "+RESET\r\n" + refused);
}

TEST_F(Sessions, TheSmallLimitsEndWithAuthenticationEvenWithinOneRead) {
  Start({.password = "secret"});
  const std::string large = Array({"SET", "k", std::string(20'000, 'v')});
  EXPECT_EQ(Connection(*this).Send(large),
            Error("ERR Protocol error: unauthenticated bulk length"));
  EXPECT_EQ(connection().Send(Array({"AUTH", "secret"}) + large), kOk + kOk);
}

TEST_F(Sessions, HelloAuthenticatesNamesAndSwitchesProtocolAtOnce) {
  Start({.password = "pw"});
  const std::string handshake = Run("HELLO 3 AUTH default pw SETNAME a");
  EXPECT_TRUE(handshake.starts_with("%7\r\n" + Bulk("server") + Bulk("redis") + Bulk("version") +
                                    Bulk("7.2.4") + Bulk("proto") + Integer(3) + Bulk("id") + ":"));
  EXPECT_EQ(Run("CLIENT GETNAME\r\nGET k"), Bulk("a") + "_\r\n");
  EXPECT_EQ(Run("HELLO 4"), Error("NOPROTO unsupported protocol version"));
}

TEST_F(Sessions, ClientListDescribesEachConnection) {
  Connection other(*this);
  other.Run("CLIENT SETNAME worker\r\nCLIENT SETINFO lib-name Lettuce\r\nSELECT 2\r\nSUBSCRIBE c");
  const std::string line = Run("CLIENT LIST TYPE pubsub");
  for (const char* field : {" name=worker ", " db=2 ", " sub=1 ", " lib-name=Lettuce "}) {
    EXPECT_NE(line.find(field), std::string::npos) << line;
  }
  EXPECT_EQ(Run("CLIENT LIST TYPE normal").find("worker"), std::string::npos);
  EXPECT_EQ(Run("CLIENT SETNAME 'a b'"),
            Error("ERR Client names cannot contain spaces, newlines or special characters."));
}

}  // namespace
}  // namespace once::resp
