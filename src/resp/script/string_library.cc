// string.find, match, gmatch and gsub, written so that the script's budget can interrupt them.

#include <algorithm>
#include <cstring>
#include <string>

#include "resp/script/budget.h"
#include "resp/script/matcher.h"
#include "resp/script/sandbox.h"

namespace once::resp::script {
namespace {

void PushOffset(lua_State* lua, size_t offset) { lua_pushnumber(lua, static_cast<double>(offset)); }

int ReturnNil(lua_State* lua) {
  lua_pushnil(lua);
  return 1;
}

// The arguments that find and match share.
struct Search {
  explicit Search(lua_State* lua) : subject(CheckView(lua, 1)), pattern(CheckView(lua, 2)) {
    const auto size = static_cast<lua_Integer>(subject.size());
    const lua_Integer init = luaL_optinteger(lua, 3, 1);
    start =
        static_cast<size_t>(std::clamp<lua_Integer>(init < 0 ? size + init : init - 1, 0, size));
    anchored = pattern.starts_with('^');
  }

  Matcher MakeMatcher(lua_State* lua) const {
    return {lua, subject, pattern.substr(anchored ? 1 : 0)};
  }

  // Leaves `start` at the match.
  bool Run(Matcher& matcher) {
    for (; !matcher.MatchAt(start); ++start) {
      if (anchored || start == subject.size()) return false;
    }
    return true;
  }

  std::string_view subject;
  std::string_view pattern;
  size_t start;
  bool anchored;
};

int Find(lua_State* lua) {
  Search search(lua);
  const std::string_view pattern = search.pattern;
  if (lua_toboolean(lua, 4) || pattern.find_first_of("^$*+?.([%-") == std::string_view::npos) {
    const std::string_view rest = search.subject.substr(search.start);
    // Unlike string_view::find, memmem takes linear time.
    const void* found = memmem(rest.data(), rest.size(), pattern.data(), pattern.size());
    Budget::Of(lua).Spend(lua, rest.size() + pattern.size());
    if (found == nullptr) return ReturnNil(lua);
    const auto offset =
        static_cast<size_t>(static_cast<const char*>(found) - search.subject.data());
    PushOffset(lua, offset + 1);
    PushOffset(lua, offset + pattern.size());
    return 2;
  }
  Matcher matcher = search.MakeMatcher(lua);
  if (!search.Run(matcher)) return ReturnNil(lua);
  PushOffset(lua, search.start + 1);
  PushOffset(lua, matcher.end());
  return 2 + (matcher.has_captures() ? matcher.PushCaptures() : 0);
}

int Match(lua_State* lua) {
  Search search(lua);
  Matcher matcher = search.MakeMatcher(lua);
  return search.Run(matcher) ? matcher.PushCaptures() : ReturnNil(lua);
}

// Its upvalues are the subject, the pattern and the offset to go on from.
int NextMatch(lua_State* lua) {
  const std::string_view subject = ToView(lua, lua_upvalueindex(1));
  Matcher matcher(lua, subject, ToView(lua, lua_upvalueindex(2)));
  auto start = static_cast<size_t>(lua_tointeger(lua, lua_upvalueindex(3)));
  for (; start <= subject.size(); ++start) {
    if (!matcher.MatchAt(start)) continue;
    PushOffset(lua, std::max(matcher.end(), start + 1));
    lua_replace(lua, lua_upvalueindex(3));
    return matcher.PushCaptures();
  }
  return 0;
}

int Gmatch(lua_State* lua) {
  CheckView(lua, 1);
  CheckView(lua, 2);
  lua_settop(lua, 2);
  PushOffset(lua, 0);
  lua_pushcclosure(lua, NextMatch, 3);
  return 1;
}

constexpr int kReplacement = 3;  // Among the arguments of gsub.

void Append(luaL_Buffer& buffer, std::string_view text) {
  luaL_addlstring(&buffer, text.data(), text.size());
}

void AppendTemplate(lua_State* lua, const Matcher& matcher, luaL_Buffer& buffer) {
  // Like every Lua string it ends in a zero byte, which is what a last '%' stands for.
  const std::string_view text = ToView(lua, kReplacement);
  Budget& budget = Budget::Of(lua);
  for (const char* c = text.data(); c < text.data() + text.size(); ++c) {
    budget.Spend(lua, 1);
    if (*c != '%' || *++c < '0' || *c > '9') {
      Append(buffer, {c, 1});
    } else if (*c == '0') {
      Append(buffer, matcher.text());
    } else {
      matcher.PushCapture(static_cast<size_t>(*c - '1'));
      luaL_addvalue(&buffer);
    }
  }
}

void AppendReplacement(lua_State* lua, const Matcher& matcher, luaL_Buffer& buffer) {
  if (lua_isstring(lua, kReplacement)) return AppendTemplate(lua, matcher, buffer);
  Budget::Of(lua).Check(lua);
  if (lua_isfunction(lua, kReplacement)) {
    lua_pushvalue(lua, kReplacement);
    lua_call(lua, matcher.PushCaptures(), 1);
  } else {
    matcher.PushCapture(0);
    lua_gettable(lua, kReplacement);
  }
  if (!lua_toboolean(lua, -1)) {
    lua_pop(lua, 1);
    return Append(buffer, matcher.text());
  }
  if (!lua_isstring(lua, -1)) {
    Raise(lua, std::string("invalid replacement value (a ") + luaL_typename(lua, -1) + ")");
  }
  luaL_addvalue(&buffer);
}

int Gsub(lua_State* lua) {
  const std::string_view subject = CheckView(lua, 1);
  const std::string_view pattern = CheckView(lua, 2);
  const lua_Integer most = luaL_optinteger(lua, 4, static_cast<lua_Integer>(subject.size()) + 1);
  luaL_argcheck(lua,
                lua_isstring(lua, kReplacement) || lua_isfunction(lua, kReplacement) ||
                    lua_istable(lua, kReplacement),
                kReplacement, "string/function/table expected");
  const bool anchored = pattern.starts_with('^');
  Matcher matcher(lua, subject, pattern.substr(anchored ? 1 : 0));
  luaL_Buffer buffer;
  luaL_buffinit(lua, &buffer);

  lua_Integer count = 0;
  size_t copied = 0;
  const size_t last_start = anchored ? 0 : subject.size();
  for (size_t start = 0; start <= last_start && count < most; start = std::max(copied, start + 1)) {
    if (!matcher.MatchAt(start)) continue;
    Append(buffer, subject.substr(copied, start - copied));
    AppendReplacement(lua, matcher, buffer);
    copied = matcher.end();
    ++count;
  }
  Append(buffer, subject.substr(copied));
  luaL_pushresult(&buffer);
  lua_pushinteger(lua, count);
  return 2;
}

}  // namespace

void SetPatternFunctions(lua_State* lua) {
  SetFunctions(
      lua,
      {{"find", Find}, {"match", Match}, {"gmatch", Gmatch}, {"gfind", Gmatch}, {"gsub", Gsub}});
}

}  // namespace once::resp::script
