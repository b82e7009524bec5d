// The library functions that are our own. The expected replies are those of Redis 8.

#include "resp/script_harness.h"

namespace once::resp {
namespace {

using ScriptLibraryTest = ScriptTest;

TEST_F(ScriptLibraryTest, PatternsMatchAsInLua) {
  ExpectReplies({
      {"return {('a.b'):find('.', 1, true)}", "*2\r\n:2\r\n:2\r\n"},
      {"return {('abcabc'):find('(b)c', -3)}", "*3\r\n:5\r\n:6\r\n" + Bulk("b")},
      {"return {('key = value'):match('^(%w+)%s*=%s*(.-)$')}", Array({"key", "value"})},
      {"return ('f(a(b))c'):match('%b()')", Bulk("(a(b))")},
      {"return ('x]-y'):match('[]-]+')", Bulk("]-")},
      {"return ('abab'):match('(a.)%1()')", Bulk("ab")},
      {"return ('ba'):match('^a')", kNil},
      {"local t = {} for w in ('a,,b'):gmatch('[^,]*') do t[#t + 1] = w end return t",
       Array({"a", "", "", "b", ""})},
      {"return ('THE (quick) fox'):gsub('%f[%a]%l+', '<%0>')", Bulk("THE (<quick>) <fox>")},
      {"return ('abc'):gsub('', '-')", Bulk("-a-b-c-")},
      {"return ('a b c'):gsub('%a', {a = 1, b = false}, 2)", Bulk("1 b c")},
      {"return ('a b'):gsub('%a', string.upper)", Bulk("A B")},
  });
  ExpectErrors({
      {"string.find('a', '[a')", "malformed pattern (missing ']')"},
      {"string.find('a', 'a%')", "malformed pattern (ends with '%')"},
      {"string.find('a', '(a')", "unfinished capture"},
      {"string.find('a', '%1')", "invalid capture index"},
      {"string.find('a', ('()'):rep(33))", "too many captures"},
      {"string.gsub('a', 'a', {a = {}})", "invalid replacement value (a table)"},
  });
}

TEST_F(ScriptLibraryTest, TheRestOfLuaWorks) {
  ExpectReplies({
      {"local t = {'b'} table.insert(t, 'c') table.insert(t, 1, 'a') return t",
       Array({"a", "b", "c"})},
      {"local t = {'b', 'c', 'a'} table.sort(t) return t", Array({"a", "b", "c"})},
      {"local t = {'b', 'c', 'a'} table.sort(t, function(x, y) return x > y end) return t",
       Array({"c", "b", "a"})},
      {"return {tostring(1.5), tostring(nil), tostring(true)}", Array({"1.5", "nil", "true"})},
      {"return select(2, xpcall(function() error({}) end, type))", Bulk("table")},
      {"return select(3, xpcall(function() return 1, 2 end, error))", Integer(2)},
      {"return coroutine.wrap(function() coroutine.yield(redis.call('ping')) end)()", "+PONG\r\n"},
      {"return loadstring('return #KEYS + 1')()", Integer(1)},
      {"return bit.tohex(bit.bxor(255, 1))", Bulk("000000fe")},
      {"math.randomseed(7) return {math.random(1000), math.random(5, 1000)}",
       "*2\r\n:267\r\n:684\r\n"},
      {"return redis.sha1hex('')", Bulk("da39a3ee5e6b4b0d3255bfef95601890afd80709")},
      {"redis.log(redis.LOG_NOTICE, 'x') return redis.replicate_commands()", Integer(1)},
  });
}

TEST_F(ScriptLibraryTest, JsonIsEncodedAsByCjson) {
  ExpectReplies({
      {R"(return cjson.encode({1.5, {a = 'x/\n"\1'}, {}, cjson.null, true, 1e15, [8] = 1}))",
       Bulk(R"([1.5,{"a":"x\/\n\"\u0001"},{},null,true,1e+15,null,1])")},
      {"return cjson.encode({[1.5] = 1})", Bulk(R"({"1.5":1})")},
  });
  ExpectErrors({
      {"cjson.encode({[1000] = 1})", "Cannot serialise table: excessively sparse array"},
      {"cjson.encode({[true] = 1})", "boolean: table key must be a number or string"},
      {"cjson.encode(0/0)", "Cannot serialise number: must not be NaN or Inf"},
      {"local t = {} t[1] = t cjson.encode(t)", "Cannot serialise, excessive nesting (1001)"},
  });
}

TEST_F(ScriptLibraryTest, JsonIsDecodedAsByCjson) {
  ExpectReplies({
      {R"(return cjson.decode(' {"a": [-1e2, true, {}]} ').a)", "*3\r\n:-100\r\n:1\r\n*0\r\n"},
      {R"(return cjson.decode([["\u00e9\u20ac\ud83d\ude00\t"]]))", Bulk("é€😀\t")},
      {"return cjson.decode('[null]')[1] == cjson.null", Integer(1)},
  });
  ExpectErrors({
      {"cjson.decode('')", "Expected value but found T_END at character 1"},
      {"cjson.decode('{a')", "Expected object key string but found invalid token at character 2"},
      {"cjson.decode('[1,]')", "Expected value but found T_ARR_END at character 4"},
      {"cjson.decode('1 {')", "Expected the end but found T_OBJ_BEGIN at character 3"},
      {R"(cjson.decode('"ab'))", "unexpected end of string at character 4"},
      {R"(cjson.decode([["a\ud800"]]))", "invalid unicode escape code at character 3"},
      {"cjson.decode(('['):rep(1001))", "too many nested data structures (1001) at character 1001"},
  });
}

}  // namespace
}  // namespace once::resp
