// Faults that users of other stand-ins for Redis have reported.

#include "resp/script_harness.h"

namespace once::resp {
namespace {

using StandInTest = ScriptTest;

TEST_F(StandInTest, AnUnknownShaGetsTheExactErrorThatClientsMatch) {
  EXPECT_EQ(Run({"EVALSHA", std::string(40, '0'), "0"}),
            "-NOSCRIPT No matching script. Please use EVAL.\r\n");
}

TEST_F(StandInTest, HelloAuthenticatesAndNamesInOneStep) {
  Settings settings;
  settings.password = "pw";
  Start(settings);
  const std::string reply = Run("HELLO 3 AUTH default pw SETNAME a");
  EXPECT_TRUE(reply.starts_with("%7\r\n")) << reply;
  EXPECT_NE(reply.find(Bulk("proto") + Integer(3)), std::string::npos);
  EXPECT_EQ(Run("CLIENT GETNAME"), Bulk("a"));
}

TEST_F(StandInTest, AScriptPublishesToAChannelAmongItsKeys) {
  Connection subscriber(*this);
  subscriber.Run("SUBSCRIBE c");
  EXPECT_EQ(Run({"EVAL", "return redis.call('publish', KEYS[1], 0)", "1", "c"}), Integer(1));
  EXPECT_EQ(subscriber.Read(), Array({"message", "c", "0"}));
}

TEST_F(StandInTest, AStatusReplyIsAStatus) {
  EXPECT_EQ(Eval("return redis.status_reply('OK')"), kOk);
}

TEST_F(StandInTest, AMissingKeyIsFalseInAScript) {
  EXPECT_EQ(Run({"EVAL", "return redis.call('get', KEYS[1]) == false", "1", "k"}), Integer(1));
}

TEST_F(StandInTest, AScriptNeedNotDeclareItsKeys) {
  EXPECT_EQ(Eval("return redis.call('ttl', 'literal')"), Integer(-2));
}

TEST_F(StandInTest, AScriptMayTakeItsCommandFromArgv) {
  EXPECT_EQ(Run({"EVAL", "return redis.call(ARGV[1], KEYS[1])", "1", "k", "INCR"}), Integer(1));
}

TEST_F(StandInTest, PingOnASubscribedConnectionIsAnArray) {
  Run("SUBSCRIBE c");
  EXPECT_EQ(Run("PING"), Array({"pong", ""}));
}

TEST_F(StandInTest, EveryFormOfInfoHasTheRedisVersion) {
  for (const char* command : {"INFO", "INFO DEFAULT", "INFO server"}) {
    EXPECT_NE(Run(command).find("\r\nredis_version:7.2.4\r\n"), std::string::npos) << command;
  }
}

}  // namespace
}  // namespace once::resp
