#include <algorithm>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "harness.h"
#include "resp/script/commands.h"

namespace once::resp {
namespace {

using ServerCommand = RespTest;

bool Has(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

TEST_F(ServerCommand, InfoHasWhatClientsLookFor) {
  for (const char* command :
       {"INFO", "INFO DEFAULT", "INFO server", "INFO ALL", "info cpu Server"}) {
    EXPECT_TRUE(Has(Run(command), "# Server\r\nredis_version:7.2.4\r\nonce_version:")) << command;
  }
  EXPECT_TRUE(Has(Run("INFO"), "\r\nloading:0\r\n"));
  EXPECT_TRUE(Has(Run("INFO"), "\r\nmaxmemory_policy:noeviction\r\n"));
  EXPECT_EQ(Run("INFO REPLICATION"),
            Bulk("# Replication\r\nrole:master\r\nconnected_slaves:0\r\n"));
  EXPECT_EQ(Run("INFO nosuch"), Bulk(""));
}

TEST_F(ServerCommand, InfoCountsKeysTokensAndCommands) {
  Connection(*this).Run("SET a 1\r\nSET b 1 EX 9\r\nSELECT 7\r\nHSET h f v");
  const std::string token = Bulks(Run("ONCE.ISSUE ann 1000")).at(0);
  for (int i = 0; i < 3; ++i) Run({"ONCE.CONSUME", token, "ann"});
  const std::string info = Run("INFO");
  for (const char* line :
       {"db0:keys=2,expires=1,avg_ttl=0", "db7:keys=1,expires=0,avg_ttl=0", "once_issued:1",
        "once_consumed:1", "once_refused:2", "once_write_status:ok", "connected_clients:1",
        "total_connections_received:2", "total_commands_processed:9"}) {
    EXPECT_TRUE(Has(info, Join({"\r\n", line, "\r\n"}))) << line;
  }
}

TEST_F(ServerCommand, ConfigGetMatchesPatternsAndGivesEachSettingOnce) {
  Start({.config = {{"appendonly", "yes"}, {"save", ""}}});
  EXPECT_EQ(Run("CONFIG GET SAVE"), Array({"SAVE", ""}));
  EXPECT_EQ(Run("CONFIG GET app* *only nosuch"), Array({"appendonly", "yes"}));
}

TEST_F(ServerCommand, ShutdownCallsTheHookAndClosesWithoutAReply) {
  EXPECT_TRUE(Run("SHUTDOWN").starts_with("-ERR only the program"));
  static int calls;
  calls = 0;
  Start({.shutdown = [] { ++calls; }});
  EXPECT_EQ(Run("SHUTDOWN SAVE NOSAVE"), Error(kSyntaxError));
  EXPECT_EQ(calls, 0);
  EXPECT_EQ(Run("SHUTDOWN NOSAVE"), "");
  EXPECT_EQ(calls, 1);
  EXPECT_TRUE(connection().session().closing());
}

TEST_F(ServerCommand, CommandDescribesTheTable) {
  EXPECT_EQ(Run("COMMAND COUNT"), Integer(std::ssize(CommandTable(ScriptCommands()).Listed())));
  EXPECT_EQ(Run("COMMAND"), Run("COMMAND INFO"));
  EXPECT_EQ(Run("COMMAND INFO MSET get|x"), "*2\r\n*10\r\n" + Bulk("mset") + Integer(-3) +
                                                "*1\r\n+write\r\n" + Integer(1) + Integer(-1) +
                                                Integer(2) + "*0\r\n*0\r\n*0\r\n*0\r\n" + kNil);
  EXPECT_NE(Run("COMMAND INFO blpop").find("+write\r\n+blocking\r\n"), std::string::npos);
  EXPECT_EQ(Bulks(Run("COMMAND DOCS nosuch client|id")).at(2), "Gives the connection's number.");
}

TEST_F(ServerCommand, TheHelpThatAnErrorSuggestsExists) {
  EXPECT_EQ(Run("config help").find("*3\r\n+CONFIG GET: Gives the settings that match"), 0U);
}

TEST_F(ServerCommand, TimeIsSecondsAndMicroseconds) {
  Advance(std::chrono::milliseconds(1250));
  EXPECT_EQ(Run("TIME"), Array({"1800000001", "250000"}));
}

TEST_F(ServerCommand, ARemovedCommandIsUnknownEverywhere) {
  Start({.renames = {{"FLUSHALL", ""}, {"config", ""}, {"DEBUG", ""}}});
  Run("SET k v");
  EXPECT_EQ(Run("flushall"), Error("ERR unknown command 'flushall'"));
  EXPECT_TRUE(Run("CONFIG GET port").starts_with("-ERR unknown command 'CONFIG'"));
  EXPECT_TRUE(Run("MULTI\r\nFLUSHALL\r\nEXEC").ends_with("because of previous errors.\r\n"));
  EXPECT_TRUE(Run({"EVAL", "redis.call('flushall')", "0"}).starts_with("-ERR Unknown Redis"));
  EXPECT_EQ(Run("COMMAND INFO flushall\r\nGET k"), "*1\r\n" + kNil + Bulk("v"));
}

TEST_F(ServerCommand, ARenamedCommandHasOnlyItsNewNameWhichStaysSecret) {
  Start({.renames = {{"SETEX", "Hush1"}, {"CONFIG", "x"}, {"x", "hush2"}}});
  EXPECT_TRUE(Run("SETEX k 9 v").starts_with("-ERR unknown command"));
  EXPECT_TRUE(Run("x GET port").starts_with("-ERR unknown command"));
  EXPECT_EQ(Run("HUSH1 k 9 v\r\nhush2 GET none"), kOk + Array({}));
  EXPECT_EQ(Run("hush1 k 0 v"), Error("ERR invalid expire time in 'setex' command"));
  EXPECT_TRUE(Run("hush2 HELP").starts_with("*3\r\n+CONFIG GET"));
  EXPECT_EQ(Run({"EVAL", "return redis.call('hush1', 'k', 9, 'w')", "0"}), kOk);
  EXPECT_EQ(Run("COMMAND\r\nCOMMAND DOCS\r\nCLIENT LIST").find("ush1"), std::string::npos);
}

TEST_F(ServerCommand, EachCommandThatAScriptMissesIsNamedOnceAndNoOtherTextIs) {
  const std::string token = Bulks(Run("ONCE.ISSUE ann 60000")).at(0);
  for (const std::string& word : std::vector<std::string>{"xAdd", "XADD", token, "secret", "a\nb",
                                                          "", "json." + token, "config", "get"}) {
    Run({"EVAL", "redis.pcall(ARGV[1], 'k')", "0", word});
  }
  const std::vector<std::string> lines = service().DescribeMissedCommands();
  ASSERT_EQ(lines.size(), 4U);
  EXPECT_EQ(lines[0], "a script called XADD, which this server does not have");
  EXPECT_TRUE(lines[1].ends_with("its name is not shown, since it might be a token"));
  EXPECT_TRUE(lines[2].starts_with("a script called JSON.*, "));
  EXPECT_TRUE(lines[3].starts_with("a script called a subcommand of CONFIG, "));
  Run({"EVAL", "redis.call('xadd')", "0"});
  EXPECT_TRUE(service().DescribeMissedCommands().empty());
}

TEST(CommandTable, EveryCommandIsFoundByItsName) {
  const CommandTable table(ScriptCommands());
  for (const Command* command : table.Listed()) {
    EXPECT_EQ(table.Find({&command->name, 1}), command) << command->name;
  }
}

TEST(CommandTable, TheManualListsExactlyItsCommands) {
  std::set<std::string_view> in_table;
  for (const Command* command : CommandTable(ScriptCommands()).Listed()) {
    if (command->run != nullptr) in_table.insert(command->name);
    for (const Command& subcommand : command->subcommands) in_table.insert(subcommand.name);
  }

  std::ifstream manual(REDIS_MANUAL);
  std::string line;
  while (std::getline(manual, line) && line != "| Group | Commands |") {
  }
  while (std::getline(manual, line) && !line.empty()) {
    for (size_t end = 0, start = 0; (start = line.find('`', end + 1)) != std::string::npos;) {
      end = line.find('`', ++start);
      std::string name = line.substr(start, end - start);
      std::ranges::transform(name, name.begin(),
                             [](char c) { return c == ' ' ? '|' : ToLower(c); });
      EXPECT_EQ(in_table.erase(name), 1U) << name << " is only in the manual";
    }
  }
  for (const std::string_view name : in_table) ADD_FAILURE() << name << " is not in the manual";
}

}  // namespace
}  // namespace once::resp
