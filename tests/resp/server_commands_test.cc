#include <algorithm>
#include <fstream>
#include <set>

#include "harness.h"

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
  EXPECT_EQ(Run("COMMAND COUNT"), Integer(std::ssize(AllCommands())));
  EXPECT_EQ(Run("COMMAND"), Run("COMMAND INFO"));
  EXPECT_EQ(Run("COMMAND INFO MSET get|x"), "*2\r\n*10\r\n" + Bulk("mset") + Integer(-3) +
                                                "*1\r\n+write\r\n" + Integer(1) + Integer(-1) +
                                                Integer(2) + "*0\r\n*0\r\n*0\r\n*0\r\n" + kNil);
  EXPECT_EQ(Bulks(Run("COMMAND DOCS nosuch client|id")).at(2), "Gives the connection's number.");
}

TEST_F(ServerCommand, TheHelpThatAnErrorSuggestsExists) {
  EXPECT_EQ(Run("config help"), "*1\r\n+CONFIG GET: Gives the settings that match patterns.\r\n");
}

TEST_F(ServerCommand, TimeIsSecondsAndMicroseconds) {
  Advance(std::chrono::milliseconds(1250));
  EXPECT_EQ(Run("TIME"), Array({"1800000001", "250000"}));
}

TEST(CommandTable, EveryCommandIsFoundByItsName) {
  for (const Command* command : AllCommands()) {
    EXPECT_EQ(FindCommand({&command->name, 1}), command) << command->name;
  }
}

TEST(CommandTable, TheManualListsExactlyItsCommands) {
  std::set<std::string_view> in_table;
  for (const Command* command : AllCommands()) {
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
