#include <chrono>
#include <string>

#include "resp/script/limits.h"
#include "resp/script_harness.h"

namespace once::resp {
namespace {

using namespace std::chrono_literals;

class SandboxTest : public ScriptTest {
 protected:
  void StartWithTimeLimit(std::chrono::milliseconds time, size_t reply_bytes = 1 << 30) {
    Settings settings;
    settings.limits.script_time = time;
    settings.limits.reply_bytes = reply_bytes;
    Start(settings);
  }

  // Each script is stopped for that reason, leaves no trace, and does not harm the next.
  void ExpectStopped(const std::string& reason, std::initializer_list<std::string> sources) {
    Connection subscriber(*this);
    subscriber.Run("SUBSCRIBE c");
    for (const std::string& source : sources) {
      ExpectErrors({{"redis.call('set', 'k', 'v') redis.call('publish', 'c', 'm'); " + source,
                     "ERR Script stopped and its writes undone: it " + reason}});
      EXPECT_EQ(Run("DBSIZE"), Integer(0)) << source;
      EXPECT_EQ(subscriber.Read(), "") << source;
    }
  }
};

TEST_F(SandboxTest, NothingReachesOutside) {
  for (const std::string name : {"io", "os", "require", "package", "module", "debug", "ffi", "jit",
                                 "dofile", "loadfile", "print", "getfenv", "setfenv", "newproxy"}) {
    ExpectErrors({{"return " + name, "attempted to access nonexistent global variable '" + name}});
  }
  ExpectReplies(
      {{"return type(string.dump)", Bulk("nil")}, {"return type(('').dump)", Bulk("nil")}});
  ExpectErrors({
      {"return 1LL", "malformed number"},
      {"return assert(loadstring('return 1i'))()", "malformed number"},
      {"\x1bLJ\x02", "wrong mode"},
      {"return assert(loadstring('\\27LJ\\2'))()", "wrong mode"},
      {"return loadstring('return io')()", "nonexistent global"},
  });
}

TEST_F(SandboxTest, TheLastValueOfAReplyCountsTowardsItsLimit) {
  StartWithTimeLimit(1h, /*reply_bytes=*/100);
  for (const char* result : {"('x'):rep(200)", "{1, ('x'):rep(200)}"}) {
    EXPECT_EQ(Run({"EVAL", std::string("redis.call('set', 'k', 'v') return ") + result, "0"}),
              Error("ERR the reply would be larger than the limit of 100 bytes"));
    EXPECT_EQ(Run("DBSIZE"), Integer(0));
  }
}

TEST_F(SandboxTest, ARefusedScriptDoesNotAffectTheNextToBeCompiled) {
  for (int round = 0; round < 3; ++round) {
    ExpectErrors({{"return 1LL", "malformed number"}, {"return 1LL +", "Error compiling"}});
    for (int n = 3000 * round; n < 3000 * (round + 1); ++n) {
      ASSERT_EQ(Eval("return " + std::to_string(n)), Integer(n));
    }
  }
}

TEST_F(SandboxTest, TheScriptsOfOneTransactionShareOneTimeLimit) {
  StartWithTimeLimit(100ms);
  // Each takes about a thousandth of the limit, so the first cannot be the one that is stopped.
  const std::string sha = Load("redis.call('incr', KEYS[1]) for i = 1, 30000 do end");
  std::string commands = "MULTI\r\n";
  for (int i = 0; i < 50'000; ++i) commands += "EVALSHA " + sha + " 1 k\r\n";
  connection().Send(commands);
  EXPECT_EQ(Run("EXEC"), Error("ERR Script stopped and its writes undone: it ran past its time "
                               "limit of 100 ms. script: " +
                               sha));
  EXPECT_EQ(Run("EVALSHA " + sha + " 1 k\r\nGET k"), kNil + Bulk("1"));
}

TEST_F(SandboxTest, OneScriptCannotChangeWhatTheNextSees) {
  const std::string read_only = "Attempt to modify a readonly table";
  ExpectErrors({
      {"leak = 1", read_only},
      {"pairs = nil", read_only},
      {"_G.leak = 1", read_only},
      {"redis.call = nil", read_only},
      {"string.leak = 1", read_only},
      {"cjson.null = 1", read_only},
      {"rawset(_G, 'leak', 1)", read_only},
      {"rawset(math, 'pi', 3)", read_only},
      {"table.insert(redis, 1)", read_only},
      {"loadstring('leak = 1')()", read_only},
      {"coroutine.wrap(function() leak = 1 end)()", read_only},
      {"setmetatable(_G, nil)", "protected metatable"},
      {"getmetatable(_G).__index.leak = 1", "attempt to index"},
      {"getmetatable('').__index.leak = 1", "attempt to index"},
      {"collectgarbage('stop')", "invalid option"},
  });
  Eval("KEYS.leak = 1 ARGV[1] = 1 setmetatable(KEYS, {}) redis.setresp(3) redis = nil");
  EXPECT_EQ(Eval("return KEYS.leak or ARGV[1] or getmetatable(KEYS) or 'clean'"), Bulk("clean"));
  EXPECT_EQ(Eval("return redis.call('get', 'k') == false"), Integer(1));

  const auto after_a_seed = [&] {
    Eval("math.randomseed(7)");
    return Eval("return {math.random(1e9), math.random(1e9)}");
  };
  EXPECT_NE(after_a_seed(), after_a_seed());
}

TEST_F(SandboxTest, TheTimeLimitCannotBeCaught) {
  StartWithTimeLimit(20ms);
  const std::string spin = "local function spin() while true do end end ";
  ExpectStopped("ran past its time limit of 20 ms",
                {
                    spin + "spin()",
                    spin + "while true do pcall(spin) end",
                    spin + "return pcall(spin)",
                    spin + "xpcall(spin, spin)",
                    spin + "xpcall(error, spin)",
                    spin + "while true do coroutine.resume(coroutine.create(spin)) end",
                    spin + "return coroutine.resume(coroutine.create(spin))",
                    spin + "table.sort({1, 2}, spin)",
                    spin + "string.gsub('a', 'a', spin)",
                    "local function f() return f() end f()",
                    "::again:: goto again",
                    "while true do redis.pcall('get', 'k') end",
                });
}

TEST_F(SandboxTest, TheTimeLimitHoldsInsideLibraryFunctions) {
  StartWithTimeLimit(20ms);
  const std::string slow = "local s, p = ('a'):rep(100), ('a*'):rep(30) .. 'b' ";
  const std::string zeros = "local s, t = ('0'):rep(4e6), {} for i = 1, 5000 do t[i] = s end ";
  ExpectStopped("ran past its time limit",
                {
                    slow + "s:find(p)",
                    slow + "s:match(p)",
                    slow + "s:gmatch(p)()",
                    slow + "s:gsub(p, '')",
                    slow + "pcall(string.find, s, p)",
                    "('('):rep(1e6):find('%b()')",
                    "('a'):rep(1e6):gsub('(b?)', ('%1'):rep(1e5))",
                    "local f = (' '):rep(3e7) struct.size(f) struct.pack(f) struct.unpack(f, '')",
                    zeros + "struct.pack(('b'):rep(5000), unpack(t))",
                    "table.insert({}, -2^31, 1)",
                    "local s, t = ('a'):rep(1e6), {} for i = 1, 1e5 do t[i] = s end table.sort(t)",
                    "local s = ('a'):rep(4e6) while true do s:upper() end",
                    "loadstring(('x = a' .. (' or a'):rep(1e4) .. ' '):rep(20))",
                    "local t = {} for i = 1, 99 do t = {t, t} end cjson.encode(t)",
                    "local t = {} for i = 1, 99 do t = {t, t} end return t",
                });
}

TEST_F(SandboxTest, JoiningATableCanBeInterrupted) {
  StartWithTimeLimit(120s);
  ExpectReplies({{"return table.concat({1, 'a', 2.5}, ', ')", Bulk("1, a, 2.5")},
                 {"return table.concat({1, 2, 3, 4}, 0, 2, 3)", Bulk("203")},
                 {"return table.concat({[2^31 - 1] = 'a'}, nil, 2^31 - 1, 2^31 - 1)", Bulk("a")},
                 {"return table.concat({}, 'x')", Bulk("")}});
  ExpectErrors({{"table.concat({1, {}})", "invalid value (table) at index 2 in table for"}});
  // Run to its end, it would fail on the last item instead.
  ExpectStopped("needed more than 128 MiB of memory",
                {"local s = ('a'):rep(1e3):rep(5e3) local t = {} for i = 1, 26 do t[i] = s end "
                 "t[27] = s t[28] = {} table.concat(t)"});
}

TEST_F(SandboxTest, OneCallCannotReadAHugeStringThousandsOfTimes) {
  StartWithTimeLimit(120s);
  for (const std::string function : {"math.max", "math.min", "bit.band", "bit.bor", "bit.bxor",
                                     "string.char", "string.format"}) {
    ExpectStopped("needed more than 128 MiB of memory",
                  {"local s, t = ('0'):rep(1e5), {} for i = 1, 2000 do t[i] = s end " + function +
                   "(unpack(t))"});
  }
  ExpectErrors({{"string.format('%d', {})", "user_script:1: bad argument #2 to 'format'"}});
}

TEST_F(SandboxTest, StructStaysWithinMemoryAndItsData) {
  StartWithTimeLimit(120s);
  ExpectStopped("needed more than 128 MiB of memory",
                {"local s, t = ('a'):rep(4e6), {} for i = 1, 5000 do t[i] = s end "
                 "struct.pack(('s'):rep(5000), unpack(t))"});
  ExpectErrors({
      {"struct.unpack(('b'):rep(1e6), ('a'):rep(1e6))", "too many results"},
      {"struct.unpack('c2147483647', 'a')", "data string too short"},
      {"struct.unpack('b', 'a', -1)", "data string too short"},
      {"struct.unpack('dc0', struct.pack('d', 1e300))", "data string too short"},
      {"struct.unpack('dc0', struct.pack('d', 0/0))", "data string too short"},
  });
  // These bits are how LuaJIT itself writes a value that is no number.
  ExpectReplies({{R"(return type((struct.unpack('d', ('\255'):rep(8)))))", Bulk("number")},
                 {R"(return type((struct.unpack('f', ('\255'):rep(4)))))", Bulk("number")}});
}

TEST_F(SandboxTest, APlainSearchTakesLinearTime) {
  StartWithTimeLimit(60s);
  EXPECT_EQ(Eval("return ('a'):rep(8e6):find(('a'):rep(4e6) .. 'b', 1, true)"), kNil);
}

TEST_F(SandboxTest, LargeStringsStayWholeWhileTheirMemoryIsReused) {
  std::string previous;
  ASSERT_EQ(Run({"SET", "k", previous}), "+OK\r\n");
  // Sizes on both sides of those that are kept, each a little above or below the last.
  for (int i = 0; i < 60; ++i) {
    const std::string next(100'000 + i * 37'000 + i % 3 * 50'000, static_cast<char>('a' + i % 26));
    const std::string reply =
        Run({"EVAL", "collectgarbage() return redis.call('SET', KEYS[1], ARGV[1], 'GET')", "1", "k",
             next});
    ASSERT_TRUE(reply == Bulk(previous)) << i;
    previous = next;
  }
}

TEST_F(SandboxTest, MemoryIsLimitedAndGarbageDoesNotCount) {
  StartWithTimeLimit(120s);
  const std::string hoard = "local s, t = ('a'):rep(4e6), {} for i = 1, 1e9 do t[i] = s .. i end";
  ExpectStopped("needed more than 128 MiB of memory", {hoard, "pcall(function() " + hoard + " end)",
                                                       "return pcall(string.rep, 'a', 1e9)"});
  EXPECT_EQ(Eval("local s = ('a'):rep(4e6) for i = 1, 80 do local t = s .. i end return 1"),
            Integer(1));
  EXPECT_EQ(Eval("return collectgarbage('count') < 20000"), Integer(1));
}

TEST_F(SandboxTest, WritesAreLimited) {
  StartWithTimeLimit(120s);
  ExpectStopped("passed more than 256 MiB to commands",
                {"local s = ('a'):rep(4e6) while true do redis.pcall('set', 'k', s, 'nx') end"});
}

TEST_F(SandboxTest, NestingIsLimited) {
  StartWithTimeLimit(120s, 1 << 20);
  ExpectStopped("nested its calls too deeply",
                {
                    "local function f() string.gsub('a', 'a', f) end f()",
                    "local function f() coroutine.wrap(f)() end f()",
                    "tostring(setmetatable({}, {__tostring = tostring}))",
                    "setmetatable({}, {__call = pcall})()",
                    "('a'):rep(1e6):find(('a?'):rep(1e6))",
                });
  ExpectStopped("returned tables nested more than 1000 deep", {"local t = {} t[1] = t return t"});
  ExpectStopped("returned more than a reply may hold",
                {"local t = ('a'):rep(1e4) for i = 1, 99 do t = {t, t} end return t"});
  ExpectErrors({
      {"local function f() return 1 + f() end f()", "stack overflow"},
      {"return " + std::string(1000, '(') + "1" + std::string(1000, ')'), "too many syntax levels"},
      {"return unpack({}, -2^31, 2^31 - 1)", "too many results"},
  });
}

TEST_F(SandboxTest, ALimitUndoesTheWholeTransaction) {
  StartWithTimeLimit(20ms);
  Run("MULTI");
  Run("SET k v");
  Eval("while true do end");
  EXPECT_TRUE(Run("EXEC").starts_with("-ERR Script stopped"));
  EXPECT_EQ(Run("GET k"), kNil);
}

std::string Padded(int number, size_t size) {
  std::string source = "return " + std::to_string(number) + " --";
  source.resize(size, '.');
  return source;
}

TEST_F(SandboxTest, TextIsLimited) {
  EXPECT_EQ(Eval(Padded(1, script::kMaxTextBytes)), Integer(1));
  ExpectErrors({{Padded(1, script::kMaxTextBytes + 1), "the script is longer than 1 MiB"}});
}

TEST_F(SandboxTest, TheCacheForgetsOldEvalsButNeverALoadedScript) {
  const std::string source = "return 'evaluated'";
  const std::string evaluated = Load(source);
  Run("SCRIPT FLUSH");
  Eval(source);
  Eval("return 'loaded'");
  const std::string loaded = Load("return 'loaded'");

  constexpr int kEnough = script::kMaxCacheBytes / script::kMaxTextBytes + 1;
  std::string last_load;
  for (int i = 0; i < kEnough; ++i) {
    EXPECT_EQ(Eval(Padded(i, script::kMaxTextBytes)), Integer(i));
    last_load = Run({"SCRIPT", "LOAD", Padded(-i - 1, script::kMaxTextBytes)});
  }
  EXPECT_TRUE(last_load.starts_with("-ERR The script cache is full")) << last_load;
  EXPECT_TRUE(Run({"EVALSHA", evaluated, "0"}).starts_with("-NOSCRIPT"));
  EXPECT_EQ(Run({"EVALSHA", loaded, "0"}), Bulk("loaded"));
}

}  // namespace
}  // namespace once::resp
