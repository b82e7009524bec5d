// The expected replies are those of Redis 8.

#include <atomic>
#include <thread>

#include "resp/script_harness.h"

namespace once::resp {
namespace {

const std::string kNoSuchScript = Error("NOSCRIPT No matching script. Please use EVAL.");
constexpr std::string_view kShaOfReturnOne = "e0e1f9fabfc9d4800c877a703b823ac0578ff8db";

TEST_F(ScriptTest, EvalFillsTheCacheForEveryThreadUntilItIsFlushed) {
  Connection other(*this);
  EXPECT_EQ(Eval("return 1"), Integer(1));
  EXPECT_EQ(other.Run({"EVALSHA", kShaOfReturnOne, "0"}), Integer(1));
  EXPECT_EQ(other.Run("EVALSHA E0E1F9FABFC9D4800C877A703B823AC0578FF8DB 0"), Integer(1));
  EXPECT_EQ(Run({"SCRIPT", "EXISTS", kShaOfReturnOne, "x"}), "*2\r\n:1\r\n:0\r\n");

  EXPECT_EQ(Run("SCRIPT FLUSH async"), kOk);
  EXPECT_EQ(other.Run({"EVALSHA", kShaOfReturnOne, "0"}), kNoSuchScript);
  EXPECT_EQ(Eval("return 1"), Integer(1));
  EXPECT_EQ(other.Run({"EVALSHA", kShaOfReturnOne, "0"}), Integer(1));
}

// A script's first run takes a different path from its second, and that from its later ones.
TEST_F(ScriptTest, RepeatedScriptsAreNotMistakenForNewOnes) {
  const std::string loaded = Load("return 'loaded'");
  for (int round = 0; round < 4; ++round) {
    EXPECT_EQ(Eval("return 'repeated'"), Bulk("repeated"));
    EXPECT_EQ(Eval("return " + std::to_string(round)), Integer(round));
    EXPECT_EQ(Run({"EVALSHA", loaded, "0"}), Bulk("loaded"));
  }
  EXPECT_EQ(Run({"EVALSHA", kShaOfReturnOne, "0"}), Integer(1));
}

TEST_F(ScriptTest, BadArgumentsGetRedisErrors) {
  EXPECT_EQ(Run("EVAL return x"), Error("ERR value is not an integer or out of range"));
  EXPECT_EQ(Run("EVAL return -1"), Error("ERR Number of keys can't be negative"));
  EXPECT_EQ(Run("EVAL return 2 k"),
            Error("ERR Number of keys can't be greater than number of args"));
  EXPECT_EQ(Run("EVALSHA abc x"), kNoSuchScript);
  EXPECT_EQ(Run("SCRIPT FLUSH x"), Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option"));
  EXPECT_EQ(Run({"SCRIPT", "LOAD", "return +"}),
            Error("ERR Error compiling script (new function): user_script:1: unexpected symbol "
                  "near '+'"));
}

TEST_F(ScriptTest, KeysAndArgumentsAreBinaryAndTheScriptMayChangeThem) {
  const std::string_view binary("\0\xff\r\n", 4);
  EXPECT_EQ(Run({"EVAL", "table.remove(ARGV, 1) return {KEYS[1], unpack(ARGV)}", "1", binary, "a",
                 binary}),
            Array({binary, binary}));
}

TEST_F(ScriptTest, LuaValuesBecomeReplies) {
  ExpectReplies({
      {"return", kNil},
      {"return 1, 2", Integer(1)},
      {"return {1.9, -1.9, true, false, 'a', {}, nil, 3}",
       "*6\r\n:1\r\n:-1\r\n:1\r\n$-1\r\n$1\r\na\r\n*0\r\n"},
      {"return 1e300", Integer(INT64_MIN)},
      {"return type", kNil},
      {"return {err = 'MY fault'}", Error("MY fault")},
      {"return redis.error_reply('fault')", Error("ERR fault")},
      {"return redis.error_reply('-MY fault')", Error("MY fault")},
      {"return {double = 1.5}", Bulk("1.5")},
      {"return {map = {a = 'b'}}", Array({"a", "b"})},
      {"return {set = {a = true}}", Array({"a"})},
      {"return setmetatable({}, {__index = function() error('ran') end})", "*0\r\n"},
  });
  Run("HELLO 3");
  ExpectReplies({
      {"return false", "_\r\n"},
      {"redis.setresp(3) return false", "#f\r\n"},
      {"return true", Integer(1)},
      {"return {double = 1.5}", ",1.5\r\n"},
      {"return {big_number = '1\\r\\n2'}", "(1  2\r\n"},
      {"return {verbatim_string = {format = 't', string = 'hi'}}", "=6\r\nt  :hi\r\n"},
      {"return {map = {a = 1}}", "%1\r\n$1\r\na\r\n:1\r\n"},
      {"return {set = {a = true}}", "~1\r\n$1\r\na\r\n"},
  });
}

TEST_F(ScriptTest, RepliesBecomeLuaValues) {
  Run("HSET h f v");
  ExpectReplies({
      {"return redis.call('set', 'k', 'v').ok", Bulk("OK")},
      {"return redis.call('mget', 'none', 'k')", "*2\r\n" + kNil + Bulk("v")},
      {"return redis.call('hgetall', 'h')[2]", Bulk("v")},
      {"redis.setresp(3) return redis.call('hgetall', 'h').map.f", Bulk("v")},
      {"redis.setresp(3) return type(redis.call('get', 'none'))", Bulk("nil")},
      {"redis.setresp(3) return redis.call('info').verbatim_string.format", Bulk("txt")},
      {"return redis.pcall('incr', 'k').err", Bulk("ERR value is not an integer or out of range")},
      {"return select(2, pcall(redis.call, 'nope'))",
       Bulk("ERR Unknown Redis command called from script")},
  });
}

TEST_F(ScriptTest, NumbersBecomeArgumentsWithoutLosingDigits) {
  EXPECT_EQ(Eval(R"(local t = {}
                    for i, n in ipairs{3, 2^53, 2^63, 1e21, 0.1, -12.5, 1e-6, 1.25e-7, 1/3, 1/0} do
                      t[i] = redis.call('echo', n)
                    end
                    return table.concat(t, ' '))"),
            Bulk("3 9007199254740992 9223372036854776000 1e+21 0.1 -12.5 0.000001 1.25e-7 "
                 "0.3333333333333333 inf"));
}

TEST_F(ScriptTest, AnErrorNamesTheScriptAndTheLine) {
  const std::string source = "local a = 1\nredis.call('incrby', 'k', 'x')\nreturn a";
  EXPECT_EQ(Eval(source), Error("ERR value is not an integer or out of range script: " +
                                Load(source) + ", on @user_script:2."));
  ExpectErrors({
      {"return redis.call('get')", "ERR Wrong number of args calling Redis command from script"},
      {"return redis.call('get')", ", on @user_script:1."},
      {"return redis.call()", "ERR Please specify at least one argument for this redis lib call"},
      {"return redis.call('get', {})", "arguments must be strings or integers"},
      {"return redis.call('multi')", "ERR This Redis command is not allowed from script"},
      {"return redis.call('eval', 'return 1', 0)", "not allowed from script"},
      {"error('boo')", "-ERR user_script:1: boo script: "},
      {"error({err = 'MY fault'})", "-MY fault script: "},
      {"error({})", "-ERR unknown error script: "},
      {"error()", "-ERR nil script: "},
  });
}

TEST_F(ScriptTest, TextFromAScriptCannotBreakTheFraming) {
  ExpectErrors({
      {R"(error('a\r\n+OK\r\n'))", "a  +OK"},
      {R"(error({err = 'a\r\n+OK'}))", "a  +OK"},
      {R"(return {err = 'a\r\n+OK'})", "a  +OK"},
      {R"(return redis.error_reply('a b\r\n+OK'))", "a b  +OK"},
      {"return [[\r\n+OK\r\n]] [[\r\n+OK\r\n]]", "Error compiling"},
  });
  EXPECT_EQ(Eval(R"(return {ok = 'a\r\n+OK'})"), "+a  +OK\r\n");
}

TEST_F(ScriptTest, AnOrdinaryErrorKeepsTheEarlierWrites) {
  ExpectErrors({{"redis.call('set', 'k', 'v') error('late')", "late"}});
  EXPECT_EQ(Run("GET k"), Bulk("v"));
}

TEST_F(ScriptTest, ReadOnlyScriptsCannotWriteOrPublish) {
  for (const char* source :
       {"return redis.pcall('set', 'k', 'v')", "return redis.pcall('del', 'k')",
        "return redis.pcall('publish', 'c', 'm')"}) {
    const std::string refusal = Error("ERR Write commands are not allowed from read-only scripts.");
    EXPECT_EQ(Run({"EVAL_RO", source, "0"}), refusal);
    EXPECT_EQ(Run({"EVALSHA_RO", Load(source), "0"}), refusal);
    EXPECT_EQ(Eval(std::string("#!lua flags=no-writes\r\n") + source), refusal);
  }
  EXPECT_EQ(Run({"EVAL_RO", "return redis.call('exists', 'k')", "0"}), Integer(0));
  EXPECT_EQ(Run({"EVAL_RO", "#!lua\nreturn 1", "0"}),
            Error("ERR Can not execute a script with write flag using *_ro command."));
  ExpectErrors({{"#!js\nreturn 1", "ERR Unexpected engine in script shebang: #!js"},
                {"#!lua flags=zz\nreturn 1", "ERR Unexpected flag in script shebang: zz"}});
}

TEST_F(ScriptTest, SelectLastsOnlyForTheScript) {
  Run({"EVAL", "redis.call('select', 1) redis.call('set', KEYS[1], 'v')", "1", "k"});
  EXPECT_EQ(Run("GET k"), kNil);
  Run("SELECT 1");
  EXPECT_EQ(Run("GET k"), Bulk("v"));
}

TEST_F(ScriptTest, AnUndeclaredKeyRepeatsNoWriteOrMessageEvenUnderPcall) {
  Connection subscriber(*this);
  subscriber.Run("SUBSCRIBE c");
  EXPECT_EQ(Run({"EVAL", R"(redis.call('publish', 'c', redis.call('incr', KEYS[1]))
                            local failures = 0
                            for i = 1, 50 do
                              if not pcall(redis.call, 'incr', 'other' .. i) then
                                failures = failures + 1
                              end
                            end
                            return failures)",
                 "1", "k"}),
            Integer(0));
  EXPECT_EQ(Run("MGET k other1 other50"), Array({"1", "1", "1"}));
  EXPECT_EQ(subscriber.Read(), Array({"message", "c", "1"}));
}

TEST_F(ScriptTest, ATransactionThatRunsAgainStillFindsTheScriptThatItFlushes) {
  Load("return 1");
  Run("MULTI");
  Run({"EVALSHA", kShaOfReturnOne, "1", "k"});
  Run("SCRIPT FLUSH");
  Eval("for i = 1, 50 do redis.call('get', i) end");
  EXPECT_EQ(Run("EXEC"), "*3\r\n" + Integer(1) + kOk + kNil);
}

TEST_F(ScriptTest, ATokenHasOneWinnerAmongScriptsAndLinkedInCallers) {
  constexpr int kTokens = 500;
  for (int i = 0; i < kTokens; ++i) Run({"SET", std::to_string(i), "owner"});
  std::atomic<int> wins = 0;
  const auto by_script = [&](const char* source, const char* key_count) {
    Connection connection(*this);
    for (int i = 0; i < kTokens; ++i) {
      wins += connection.Run({"EVAL", source, key_count, std::to_string(i)}) == Integer(1);
    }
  };
  {
    const std::jthread declared(
        by_script, "if redis.call('get', KEYS[1]) then redis.call('del', KEYS[1]) return 1 end",
        "1");
    const std::jthread undeclared(
        by_script, "if redis.call('get', ARGV[1]) then redis.call('del', ARGV[1]) return 1 end",
        "0");
    for (int i = 0; i < kTokens; ++i) wins += store().keys().Erase(std::to_string(i)).won();
  }
  EXPECT_EQ(wins, kTokens);
}

}  // namespace
}  // namespace once::resp
