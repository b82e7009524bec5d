#include <string>

#include "harness.h"

namespace once::resp {
namespace {

using namespace std::chrono_literals;

using CredentialCommands = RespTest;

std::string WithNumber(std::string_view word, int64_t number) {
  return "*2\r\n" + Bulk(word) + Integer(number);
}

TEST_F(CredentialCommands, TicketsReplyInArrays) {
  const std::string first = Bulks(Run("once.ticket.issue p ann 60000 replace PAYLOAD x")).at(0);
  EXPECT_EQ(Run({"ONCE.TICKET.PEEK", "p", first}), Array({"valid", "ann", "x"}));
  const std::string rotated = Run({"ONCE.TICKET.ROTATE", "p", first, "60000"});
  const std::string second = Bulks(rotated).at(1);
  EXPECT_EQ(rotated, Array({"rotated", second, "ann", "x"}));
  Advance(9s);
  EXPECT_EQ(Run({"ONCE.TICKET.ROTATE", "p", first, "1", "GRACE", "0"}), rotated);
  EXPECT_EQ(Run({"ONCE.TICKET.REDEEM", "p", second}), Array({"won", "ann", "x"}));
  EXPECT_EQ(Run({"ONCE.TICKET.REDEEM", "p", second}), Array({"reused", "ann"}));
  EXPECT_EQ(Run({"ONCE.TICKET.PEEK", "p", second}), Array({"invalid"}));
  EXPECT_EQ(Run({"ONCE.TICKET.REDEEM", "p", ""}), Array({"invalid"}));
  EXPECT_EQ(Run("ONCE.TICKET.REVOKE ann PURPOSE p"), kOk);
  EXPECT_NE(Run("INFO").find("once_tickets_reused:1\r\n"), std::string::npos);
}

TEST_F(CredentialCommands, CodesReplyInArrays) {
  const std::string issued = Run("ONCE.CODE.ISSUE p ann");
  const std::string code = Bulks(issued).at(1);
  EXPECT_EQ(issued, Array({"issued", code}));
  EXPECT_EQ(Run("ONCE.CODE.ISSUE p ann"), WithNumber("wait", 30'000));
  EXPECT_EQ(Run("ONCE.CODE.VERIFY p ann x"), WithNumber("wrong", 4));
  EXPECT_EQ(Run({"ONCE.CODE.VERIFY", "p", "ann", code}), Array({"won"}));
  EXPECT_EQ(Run({"ONCE.CODE.VERIFY", "p", "ann", code}), Array({"invalid"}));
  EXPECT_EQ(
      Bulks(Run("ONCE.CODE.ISSUE p ann ttl 9 digits 8 attempts 1 resend 0 lockout 7")).at(1).size(),
      8);
  EXPECT_EQ(Run("ONCE.CODE.VERIFY p ann x"), WithNumber("wrong", 0));
  EXPECT_EQ(Run("ONCE.CODE.VERIFY p ann x"), WithNumber("locked", 7));
}

TEST_F(CredentialCommands, BadArgumentsGetOneErrorThatQuotesNothing) {
  for (const char* line : {
           "ONCE.TICKET.ISSUE p ann SECRET",
           "ONCE.TICKET.ISSUE p ann 9223372036854775807",
           "ONCE.TICKET.ISSUE p ann 1 PAYLOAD",
           "ONCE.TICKET.ISSUE p \"\" 1",
           "ONCE.TICKET.REDEEM \"\" SECRET",
           "once.ticket.redeam p SECRET",
           "ONCE.TICKET.ROTATE p SECRET 0",
           "ONCE.TICKET.ROTATE p 1000 SECRET",
           "ONCE.TICKET.ROTATE p SECRET 1 GRACE",
           "ONCE.TICKET.ROTATE p SECRET 1 GRACE -1",
           "ONCE.TICKET.REVOKE ann p",
           "ONCE.TICKET.REVOKE ann PURPOSE \"\"",
           "ONCE.CODE.ISSUE p ann DIGITS 4294967302",
           "ONCE.CODE.ISSUE p ann TTL",
           "ONCE.CODE.ISSUE p ann SECRET 1",
           "ONCE.CODE.VERIFY p \"\" SECRET",
       }) {
    const std::string reply = Run(line);
    EXPECT_TRUE(reply.starts_with("-ERR ")) << line;
    EXPECT_EQ(reply.find("\r\n"), reply.size() - 2) << line;
    EXPECT_EQ(reply.find("SECRET"), std::string::npos) << line;
  }
  EXPECT_EQ(store().stats().memory_bytes, 0);
}

TEST_F(CredentialCommands, RunOnceInATransactionThatHoldsOtherKeys) {
  const std::string ticket = Bulks(Run("ONCE.TICKET.ISSUE p ann 60000")).at(0);
  Run("MULTI");
  Run("SET k v");
  Run({"ONCE.TICKET.REDEEM", "p", ticket});
  Run({"ONCE.TICKET.REDEEM", "p", ticket});
  EXPECT_EQ(Run("EXEC"), "*3\r\n" + kOk + Array({"won", "ann", ""}) + Array({"reused", "ann"}));
  EXPECT_EQ(store().stats().tickets_redeemed, 1);
}

// A full store undoes this script after a wrong guess, and not after the right one.
TEST_F(CredentialCommands, NoUnitThatCanBeUndoneLooksAtACode) {
  const std::string code = Bulks(Run("ONCE.CODE.ISSUE p ann")).at(1);
  internal::EngineOf(store()).SetBallast(int64_t{1} << 50);
  const auto guess = [&](std::string_view typed) {
    constexpr std::string_view kScript =
        "local verdict = redis.call('ONCE.CODE.VERIFY', 'p', 'ann', ARGV[1])[1] "
        "if verdict ~= 'won' then redis.call('INCR', KEYS[1]) end return verdict";
    return Run({"EVAL", kScript, "1", "failures", typed});
  };
  for (int i = 0; i < 10; ++i) EXPECT_TRUE(guess("x").starts_with("-"));
  EXPECT_TRUE(guess(code).starts_with("-ERR This Redis command is not allowed from script"));
  Run("MULTI");
  EXPECT_TRUE(Run({"ONCE.CODE.VERIFY", "p", "ann", code}).starts_with("-ERR"));
  EXPECT_TRUE(Run("EXEC").starts_with("-EXECABORT"));
  EXPECT_EQ(Run("ONCE.CODE.VERIFY p ann x"), WithNumber("wrong", 4));
}

TEST_F(CredentialCommands, AScriptRedeemsATicketThatItIssued) {
  EXPECT_EQ(Run({"EVAL",
                 "local ticket = redis.call('ONCE.TICKET.ISSUE', 'p', 'ann', 1000) "
                 "return redis.call('ONCE.TICKET.REDEEM', 'p', ticket)",
                 "0"}),
            Array({"won", "ann", ""}));
}

}  // namespace
}  // namespace once::resp
