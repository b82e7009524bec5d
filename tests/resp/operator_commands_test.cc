// SLOWLOG, the statistics in INFO, CONFIG SET, CLIENT KILL and MEMORY USAGE.

#include <algorithm>
#include <string>
#include <vector>

#include "harness.h"
#include "resp/script/commands.h"

namespace once::resp {
namespace {

using Words = SlowLog::Words;

class OperatorCommand : public RespTest {
 protected:
  bool Says(std::string_view line, std::string_view part) {
    return Run(line).find(part) != std::string::npos;
  }
  // What the slow log has for the last of these commands.
  Words Logged(std::string_view lines) {
    service().slow_log().set_threshold({});
    Run(lines);
    return service().slow_log().Latest(1).at(0).words;
  }
};

TEST_F(OperatorCommand, TheSlowLogHasRedissShapeAndKeepsTheNewest) {
  Run("CLIENT SETNAME shop\r\nCONFIG SET slowlog-log-slower-than 0 slowlog-max-len 2");
  Run("PING\r\nGET key");
  EXPECT_EQ(Run("SLOWLOG GET 1"), "*1\r\n*6\r\n" + Integer(2) + Integer(1'800'000'000) +
                                      Integer(0) + Array({"GET", "(3 bytes)"}) +
                                      Bulk("127.0.0.1:1") + Bulk("shop"));
  EXPECT_TRUE(Run("SLOWLOG GET -1").starts_with("*2\r\n*6\r\n:3\r\n"));
  EXPECT_EQ(Run("CONFIG SET slowlog-log-slower-than -1 slowlog-max-len 1\r\nSLOWLOG LEN"),
            kOk + Integer(1));
  EXPECT_EQ(Run("SLOWLOG RESET\r\nSLOWLOG GET"), kOk + "*0\r\n");
}

TEST_F(OperatorCommand, NoArgumentOfAnyCommandReachesTheSlowLogOrInfo) {
  Start({.renames = {{"ECHO", "hush"}}});
  Run("CONFIG SET slowlog-log-slower-than 0 slowlog-max-len 100000");
  const std::string secret = "hush" + std::string(36, 'a');  // As long as a SHA-1.
  const auto try_out = [&](std::string line) {
    if (line == "client|setname") return;  // A client names itself in order to be seen.
    std::ranges::replace(line, '|', ' ');
    Connection client(*this);
    for (int i = 0; i < 5; ++i) client.Run(line += " " + secret);
  };
  for (const Command* command : service().commands().Listed()) {
    try_out(std::string(command->name));
    for (const Command& subcommand : command->subcommands) try_out(std::string(subcommand.name));
  }
  try_out("hush");
  try_out(secret);
  try_out("EVALSHA " + secret + " 0");
  Run({"EVAL", "return redis.error_reply(ARGV[1] .. ' failed')", "0", secret});
  EXPECT_GT(service().slow_log().size(), 200U);
  EXPECT_FALSE(Says("SLOWLOG GET -1\r\nINFO everything", "hush"));
  EXPECT_FALSE(Says("SLOWLOG GET -1\r\nINFO everything", "HUSH"));
  EXPECT_TRUE(Says("INFO", "errorstat_OTHER:count=1\r\n"));
}

TEST_F(OperatorCommand, TheSlowLogTellsScriptsAndTransactionsApart) {
  const std::string sha = Bulks(Run({"SCRIPT", "LOAD", "error('x')"})).at(0);
  EXPECT_EQ(Logged("evalsha " + sha + " 1 key"), (Words{"EVALSHA", sha, "1", "(3 bytes)"}));
  EXPECT_EQ(Logged("MULTI\r\nINCR a\r\nCLIENT ID\r\nINCR b\r\nEXEC"),
            (Words{"EXEC", "INCR (2 times)", "CLIENT ID"}));
  EXPECT_EQ(Logged("AUTH password"), (Words{"AUTH", "(redacted)"}));
  EXPECT_EQ(Logged("config set requirepass x"),
            (Words{"CONFIG", "SET", "(redacted)", "(redacted)"}));
  std::string many = "DEL";
  for (int i = 0; i < 100; ++i) many += " k";
  const Words words = Logged(many);
  EXPECT_EQ(words.size(), 32U);
  EXPECT_EQ(words.back(), "... (70 more arguments)");
}

TEST_F(OperatorCommand, InfoCountsCallsRefusalsAndFailuresOfEveryWorker) {
  Connection(*this).Run("SET k v\r\nINCR k\r\nINCR\r\nnosuch");
  Run("MULTI\r\nINCR n\r\nHGET k f\r\nEXEC");
  Run({"EVAL", "return redis.call('incr', KEYS[1])", "1", "n"});
  const std::string timing = ",usec=0,usec_per_call=0.00,";
  for (const std::string& line :
       {"cmdstat_incr:calls=3" + timing + "rejected_calls=1,failed_calls=1",
        "cmdstat_hget:calls=1" + timing + "rejected_calls=0,failed_calls=1",
        "cmdstat_exec:calls=1" + timing + "rejected_calls=0,failed_calls=0"}) {
    EXPECT_TRUE(Says("INFO commandstats", "\r\n" + line + "\r\n")) << line;
  }
  EXPECT_EQ(Run("INFO errorstats"),
            Bulk("# Errorstats\r\nerrorstat_ERR:count=3\r\nerrorstat_WRONGTYPE:count=1\r\n"));
  EXPECT_TRUE(Says("INFO", "total_error_replies:4\r\n"));
  EXPECT_FALSE(Says("INFO", "cmdstat_"));
}

TEST_F(OperatorCommand, AnErrorInAScriptCountsOnlyWhenItReachesTheClient) {
  Run("SET k v");
  Run({"EVAL", "return redis.call('incr', KEYS[1])", "1", "k"});
  Run({"EVAL", "redis.pcall('incr', KEYS[1])", "1", "k"});
  EXPECT_TRUE(Says("INFO", "errorstat_ERR:count=1\r\n"));
  EXPECT_EQ(service().StatisticsSinceStart().by_command["incr"].failed, 2U);
}

TEST(Reply, ForgetsAnErrorThatIsTakenBack) {
  std::string output;
  Reply reply(output, Protocol::kResp2);
  reply.Error("ERR first");
  reply.Truncate(reply.size());
  EXPECT_EQ(reply.error(), "ERR first");
  reply.Truncate(0);
  EXPECT_FALSE(reply.has_error());
}

TEST_F(OperatorCommand, ResetStatZeroesInfoAndNotTheMetrics) {
  Run("SET k v PX 1\r\nnosuch");
  Advance(std::chrono::seconds(2));
  ASSERT_TRUE(Says("INFO", "\nexpired_keys:1\r\n"));
  EXPECT_EQ(Run("CONFIG RESETSTAT"), kOk);
  EXPECT_TRUE(Says("INFO", "total_connections_received:0\r\ntotal_commands_processed:1\r\n"));
  EXPECT_TRUE(Says("INFO", "\nexpired_keys:0\r\n"));
  EXPECT_FALSE(Says("INFO all", "cmdstat_set"));
  EXPECT_FALSE(Says("INFO all", "errorstat_"));
  EXPECT_EQ(service().StatisticsSinceStart().by_command["set"].calls, 1U);
}

TEST(Counters, HaveRoomForEveryCommand) {
  size_t count = 1;  // HELP
  for (const Command* command : CommandTable(ScriptCommands()).Listed()) {
    count += 1 + command->subcommands.size();
  }
  EXPECT_LT(count, Counters::kSlots);
}

TEST_F(OperatorCommand, MaxMemoryGoesDownAndUpAndLosesNothing) {
  Start({.adjustable_limits = true}, {.max_memory_bytes = 64 << 20});
  const std::string value(2 << 20, 'v');
  EXPECT_EQ(Run({"SET", "old", value}), kOk);
  EXPECT_EQ(Run("CONFIG SET MAXMEMORY 1Mb"), kOk);
  EXPECT_EQ(Run("CONFIG GET maxmemory"), Array({"maxmemory", "1048576"}));
  EXPECT_TRUE(Says("INFO", "\nmaxmemory:1048576\r\n"));
  EXPECT_EQ(Run("SET new v"), Error("OOM command not allowed when used memory > 'maxmemory'."));
  EXPECT_EQ(store().stats().write_status.message(),
            "OOM the store has reached its limit on memory");
  EXPECT_EQ(Run("STRLEN old"), Integer(2 << 20));
  EXPECT_EQ(Run("CONFIG SET maxmemory 5m"), kOk);
  EXPECT_EQ(Run({"SET", "new", value}), kOk);
  EXPECT_TRUE(Run({"SET", "third", value}).starts_with("-OOM"));
  EXPECT_EQ(Run("CONFIG SET maxmemory 0"), kOk);
  EXPECT_EQ(store().stats().max_memory_bytes, Store::InMemory().stats().max_memory_bytes);
}

TEST_F(OperatorCommand, ConfigSetChangesAllOrNothing) {
  Start({.adjustable_limits = true, .clients_that_fit = [] { return 50; }});
  const std::string before = Run("CONFIG GET *");
  for (const std::string bad :
       {"maxmemory 1.5gb", "maxmemory -1", "maxmemory 99999999999gb", "maxclients 0",
        "maxclients 51", "slowlog-log-slower-than -2", "SLOWLOG-MAX-LEN 1", "appendonly no",
        "requirepass hush", "notify-keyspace-events Egx", "maxmemory-policy allkeys-lru",
        "maxmemory"}) {
    const std::string reply = Run("CONFIG SET slowlog-max-len 7 " + bad);
    EXPECT_TRUE(reply.starts_with("-ERR") && reply.find("hush") == reply.npos) << bad << reply;
  }
  EXPECT_TRUE(Says("MULTI\r\nCONFIG SET maxclients 5\r\nEXEC", "EXECABORT"));
  EXPECT_EQ(Run("CONFIG GET *"), before);
  EXPECT_EQ(Run("CONFIG SET slowlog-max-len 7 maxclients 50"), kOk);
  EXPECT_EQ(Run("CONFIG GET maxc* *len"), Array({"maxclients", "50", "slowlog-max-len", "7"}));
  EXPECT_TRUE(Says("INFO", "\nmaxclients:50\r\n"));
}

TEST_F(OperatorCommand, AHostsLimitsAreNotItsClientsToChange) {
  EXPECT_TRUE(Says("CONFIG SET maxmemory 1gb", "the program that holds the store sets"));
  EXPECT_TRUE(Says("CONFIG SET maxclients 5", "the program that holds the store sets"));
}

TEST_F(OperatorCommand, ClientKillClosesOnlyThoseThatMeetEveryFilter) {
  Connection listener(*this);
  Connection other(*this);
  listener.Run("SUBSCRIBE c");
  EXPECT_EQ(Run("CLIENT KILL ID 3 TYPE pubsub\r\nCLIENT KILL ID 1\r\nCLIENT KILL MAXAGE 900"),
            Integer(0) + Integer(0) + Integer(0));
  EXPECT_EQ(Run("CLIENT KILL LADDR 127.0.0.1:1"), Integer(0));
  EXPECT_EQ(Run("CLIENT KILL USER default TYPE"), Error(kSyntaxError));
  EXPECT_EQ(Run("CLIENT KILL TYPE pubsub"), Integer(1));
  EXPECT_TRUE(listener.session().closing());
  EXPECT_EQ(listener.wakes(), 1);
  EXPECT_FALSE(Says("CLIENT LIST", "id=2 "));

  EXPECT_EQ(Run("CLIENT KILL ADDR 127.0.0.1:1"), Integer(1));
  EXPECT_EQ(other.Run("SET k v"), "");
  EXPECT_EQ(Run("CLIENT KILL 127.0.0.1:2"), Error("ERR No such client"));
  EXPECT_EQ(Run("CLIENT KILL SKIPME no\r\nPING"), Integer(1));
  EXPECT_TRUE(connection().session().closing());
}

TEST_F(OperatorCommand, MemoryUsageIsWhatAKeyAddsToUsedMemory) {
  const uint64_t before = store().stats().memory_bytes;
  for (int i = 0; i < 500; ++i) Run({"HSET", "h", std::to_string(i), std::string(100, 'v')});
  const auto added = static_cast<int64_t>(store().stats().memory_bytes - before);
  EXPECT_GT(added, 50'000);
  EXPECT_EQ(Run("MEMORY USAGE h SAMPLES 0"), Integer(added));
  EXPECT_EQ(Run({"EVAL", "return redis.call('memory', 'usage', 'h')", "0"}), Integer(added));
  EXPECT_EQ(Run("MEMORY USAGE none"), kNil);
}

TEST_F(OperatorCommand, PubSubCountsChannelsAndPatternsApart) {
  Connection first(*this);
  Connection second(*this);
  first.Run("SUBSCRIBE a b\r\nPSUBSCRIBE *");
  second.Run("SUBSCRIBE a\r\nPSUBSCRIBE *");
  EXPECT_EQ(Run("PUBSUB NUMSUB a c"), "*4\r\n" + Bulk("a") + Integer(2) + Bulk("c") + Integer(0));
  EXPECT_EQ(Run("PUBSUB NUMPAT\r\nPUBSUB CHANNELS [b-z]"), Integer(1) + Array({"b"}));
  first.Run("RESET");
  EXPECT_EQ(Run("PUBSUB CHANNELS"), Array({"a"}));
}

}  // namespace
}  // namespace once::resp
