#include "resp/script/sandbox.h"

#include <cmath>
#include <cstdint>
#include <limits>
#include <string>

#include "resp/script/budget.h"
#include "resp/script/compiler.h"

namespace once::resp::script {
namespace {

constexpr std::string_view kReadOnlyError = "Attempt to modify a readonly table";

int RefuseWrite(lua_State* lua) { Raise(lua, kReadOnlyError); }

int RefuseUnknownGlobal(lua_State* lua) {
  Raise(lua, "Script attempted to access nonexistent global variable '" +
                 std::string(ToView(lua, 2)) + "'");
}

// Pops a table, and pushes a metatable that reads from it and that scripts cannot get or replace.
void MakeHiddenMetatable(lua_State* lua) {
  WrapInTable(lua, "__index");
  SetFunctions(lua, {{"__newindex", RefuseWrite}});
  lua_pushboolean(lua, false);
  lua_setfield(lua, -2, "__metatable");
}

// Replaces the table on top of the stack with an empty one that reads from it.
void MakeReadOnly(lua_State* lua) {
  MakeHiddenMetatable(lua);
  lua_newtable(lua);
  lua_insert(lua, -2);
  lua_setmetatable(lua, -2);
}

// For the functions that write to their first argument without asking its metatable.
void CheckWritable(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  if (!luaL_getmetafield(lua, 1, "__newindex")) return;
  if (lua_tocfunction(lua, -1) == RefuseWrite) {
    Push(lua, kReadOnlyError);
    RaiseTop(lua);
  }
  lua_pop(lua, 1);
}

int RawSet(lua_State* lua) {
  CheckWritable(lua);
  luaL_checkany(lua, 3);
  lua_settop(lua, 3);
  lua_rawset(lua, 1);
  return 1;
}

// Calls the value at `function` with all those above it, and leaves a flag and the results there.
bool CallProtected(lua_State* lua, int function) {
  Budget& budget = Budget::Of(lua);
  budget.Check(lua);
  const bool succeeded = lua_pcall(lua, lua_gettop(lua) - function, LUA_MULTRET, 0) == 0;
  budget.Check(lua);
  lua_pushboolean(lua, succeeded);
  lua_insert(lua, function);
  return succeeded;
}

// As in Redis, the error of a redis.call comes out as its text.
int Pcall(lua_State* lua) {
  luaL_checkany(lua, 1);
  if (CallProtected(lua, 1)) return lua_gettop(lua);
  if (lua_istable(lua, 2) && PushRawField(lua, 2, "err") == LUA_TSTRING) lua_replace(lua, 2);
  lua_settop(lua, 2);
  return 2;
}

// The handler runs after the stack has unwound. LuaJIT would run it inside the hook that raised,
// where no hook can stop it.
int Xpcall(lua_State* lua) {
  luaL_checkany(lua, 2);
  lua_settop(lua, 2);
  lua_insert(lua, 1);
  if (CallProtected(lua, 2)) return lua_gettop(lua) - 1;
  lua_pushvalue(lua, 1);
  lua_insert(lua, 3);
  CallProtected(lua, 3);
  lua_settop(lua, 4);
  lua_remove(lua, 3);
  return 2;
}

// LuaJIT's own tostring loops without running an instruction if __tostring is tostring.
int ToString(lua_State* lua) {
  luaL_checkany(lua, 1);
  if (lua_isstring(lua, 1)) {
    Push(lua, ToView(lua, 1));
  } else if (lua_isnil(lua, 1)) {
    Push(lua, "nil");
  } else if (lua_isboolean(lua, 1)) {
    Push(lua, lua_toboolean(lua, 1) ? "true" : "false");
  } else {
    Budget::Of(lua).Check(lua);
    if (luaL_callmeta(lua, 1, "__tostring")) return 1;
    lua_pushfstring(lua, "%s: %p", luaL_typename(lua, 1), lua_topointer(lua, 1));
  }
  return 1;
}

int LoadString(lua_State* lua) {
  const std::string_view source = CheckView(lua, 1);
  Budget& budget = Budget::Of(lua);
  const absl::StatusOr<std::string> bytecode =
      Compile(source, luaL_optstring(lua, 2, source.data()), budget.time_limit());
  budget.Check(lua);
  if (bytecode.ok()) {
    PushCompiled(lua, *bytecode);
    return 1;
  }
  lua_pushnil(lua);
  Push(lua, std::string(bytecode.status().message()));
  return 2;
}

// It lacks the options whose effects would outlast the script.
int CollectGarbage(lua_State* lua) {
  static constexpr const char* kOptions[] = {"count", "collect", "step", nullptr};
  const int option = luaL_checkoption(lua, 1, "collect", kOptions);
  Budget& budget = Budget::Of(lua);
  if (option == 0) {
    lua_pushnumber(lua, static_cast<double>(budget.memory_bytes()) / 1024);
  } else if (option == 1) {
    lua_pushinteger(lua, lua_gc(lua, LUA_GCCOLLECT, 0));
  } else {
    lua_pushboolean(lua, lua_gc(lua, LUA_GCSTEP, 0));
  }
  budget.Check(lua);
  return 1;
}

int TableInsert(lua_State* lua) {
  CheckWritable(lua);
  const int arguments = lua_gettop(lua);
  if (arguments != 2 && arguments != 3) Raise(lua, "wrong number of arguments to 'insert'");
  int free = static_cast<int>(lua_objlen(lua, 1) + 1);
  const int position = arguments == 2 ? free : luaL_checkint(lua, 2);
  for (; free > position; --free) {
    Budget::Of(lua).Spend(lua, 1);
    lua_rawgeti(lua, 1, free - 1);
    lua_rawseti(lua, 1, free);
  }
  lua_rawseti(lua, 1, position);
  return 0;
}

// LuaJIT's own table.concat takes seconds to write millions of numbers.
int TableConcat(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  const std::string_view separator = lua_isnoneornil(lua, 2) ? "" : CheckView(lua, 2);
  const int first = luaL_optint(lua, 3, 1);
  const int last = luaL_optint(lua, 4, static_cast<int>(lua_objlen(lua, 1)));
  Budget& budget = Budget::Of(lua);
  std::string text;
  for (int64_t i = first; i <= last; ++i) {
    lua_rawgeti(lua, 1, static_cast<int>(i));
    if (!lua_isstring(lua, -1)) {
      Raise(lua, std::string("invalid value (") + luaL_typename(lua, -1) + ") at index " +
                     std::to_string(i) + " in table for 'concat'");
    }
    const std::string_view item = ToView(lua, -1);
    const std::string_view after = i < last ? separator : "";
    budget.CheckRoom(lua, text.size() + item.size() + after.size());
    text.append(item).append(after);
    lua_pop(lua, 1);
  }
  Push(lua, text);
  return 1;
}

// For the wrappers below, whose upvalue is the function that they wrap.
int CallWrapped(lua_State* lua) {
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_insert(lua, 1);
  lua_call(lua, lua_gettop(lua) - 1, LUA_MULTRET);
  return lua_gettop(lua);
}

int CompareWithinBudget(lua_State* lua) {
  Budget::Of(lua).Check(lua);
  if (!lua_isnil(lua, lua_upvalueindex(1))) return CallWrapped(lua);
  lua_pushboolean(lua, lua_lessthan(lua, 1, 2));
  return 1;
}

int TableSort(lua_State* lua) {
  CheckWritable(lua);
  lua_settop(lua, 2);
  if (!lua_isnil(lua, 2)) luaL_checktype(lua, 2, LUA_TFUNCTION);
  lua_pushcclosure(lua, CompareWithinBudget, 1);
  return CallWrapped(lua);
}

// As in Lua 5.1, a coroutine must be a Lua function, so the hook fires in every nested coroutine.
int NewCoroutine(lua_State* lua) {
  luaL_argcheck(lua, lua_isfunction(lua, 1) && !lua_iscfunction(lua, 1), 1,
                "Lua function expected");
  return CallWrapped(lua);
}

// Replaces a function in the table on top of the stack.
void Wrap(lua_State* lua, const char* name, lua_CFunction wrapper) {
  lua_getfield(lua, -1, name);
  lua_pushcclosure(lua, wrapper, 1);
  lua_setfield(lua, -2, name);
}

// Counts a string as memory each time that it is passed.
int CheckArguments(lua_State* lua) {
  size_t bytes = 0;
  for (int i = lua_gettop(lua); i > 0; --i) {
    if (lua_type(lua, i) == LUA_TSTRING) bytes += lua_objlen(lua, i);
  }
  Budget& budget = Budget::Of(lua);
  budget.CheckRoom(lua, bytes);
  budget.Spend(lua, bytes);
  return 0;
}

// For the functions, in the table on top of the stack, that read any number of strings as numbers,
// and so could be given one huge string thousands of times. The wrapper is Lua because a tail call
// leaves their errors as they were.
void LimitArguments(lua_State* lua, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    luaL_loadstring(lua, "local check, f = ... return function(...) check(...) return f(...) end");
    lua_pushcfunction(lua, CheckArguments);
    lua_getfield(lua, -3, name);
    lua_call(lua, 2, 1);
    lua_setfield(lua, -2, name);
  }
}

// Pushes a table with only these members of a standard library.
void PushSelection(lua_State* lua, const char* library, std::initializer_list<const char*> names) {
  lua_newtable(lua);
  lua_getglobal(lua, library);
  for (const char* name : names) {
    lua_getfield(lua, -1, name);
    lua_setfield(lua, -3, name);
  }
  lua_pop(lua, 1);
}

void SetStringLibrary(lua_State* lua) {
  PushSelection(lua, "string",
                {"byte", "char", "format", "len", "lower", "rep", "reverse", "sub", "upper"});
  LimitArguments(lua, {"char", "format"});
  SetPatternFunctions(lua);
  // Strings find their methods in it too.
  Push(lua, "");
  lua_pushvalue(lua, -2);
  MakeHiddenMetatable(lua);
  lua_setmetatable(lua, -2);
  lua_pop(lua, 1);
  SetLibrary(lua, "string");
}

}  // namespace

void SetLibrary(lua_State* lua, const char* name) {
  MakeReadOnly(lua);
  lua_setfield(lua, -2, name);
}

void OpenSandbox(lua_State* lua, Random& random) {
  for (const lua_CFunction open :
       {luaopen_base, luaopen_string, luaopen_table, luaopen_math, luaopen_bit}) {
    lua_pushcfunction(lua, open);
    lua_call(lua, 0, 0);
  }
  // Hooks do not fire in compiled code.
  luaJIT_setmode(lua, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_OFF);

  PushSelection(lua, "_G",
                {"_VERSION", "assert", "error", "gcinfo", "getmetatable", "ipairs", "next", "pairs",
                 "rawequal", "rawget", "select", "setmetatable", "tonumber", "type", "unpack"});
  SetFunctions(lua, {{"collectgarbage", CollectGarbage},
                     {"loadstring", LoadString},
                     {"pcall", Pcall},
                     {"rawset", RawSet},
                     {"tostring", ToString},
                     {"xpcall", Xpcall}});
  SetStringLibrary(lua);

  PushSelection(lua, "table", {"foreach", "foreachi", "getn", "maxn", "remove", "sort"});
  SetFunctions(lua, {{"concat", TableConcat}, {"insert", TableInsert}});
  Wrap(lua, "sort", TableSort);
  SetLibrary(lua, "table");

  PushSelection(lua, "coroutine", {"create", "resume", "running", "status", "wrap", "yield"});
  Wrap(lua, "create", NewCoroutine);
  Wrap(lua, "wrap", NewCoroutine);
  SetLibrary(lua, "coroutine");

  PushSelection(lua, "math",
                {"abs",   "acos", "asin",  "atan", "atan2", "ceil", "cos",   "cosh", "deg", "exp",
                 "floor", "fmod", "frexp", "huge", "ldexp", "log",  "log10", "max",  "min", "modf",
                 "pi",    "pow",  "rad",   "sin",  "sinh",  "sqrt", "tan",   "tanh"});
  lua_getfield(lua, -1, "fmod");
  lua_setfield(lua, -2, "mod");
  LimitArguments(lua, {"max", "min"});
  random.SetFunctions(lua);
  SetLibrary(lua, "math");

  PushSelection(lua, "bit",
                {"arshift", "band", "bnot", "bor", "bswap", "bxor", "lshift", "rol", "ror",
                 "rshift", "tobit", "tohex"});
  LimitArguments(lua, {"band", "bor", "bxor"});
  SetLibrary(lua, "bit");

  PushJsonLibrary(lua);
  SetLibrary(lua, "cjson");
  PushStructLibrary(lua);
  SetLibrary(lua, "struct");

  lua_pushcfunction(lua, RefuseUnknownGlobal);
  WrapInTable(lua, "__index");
  lua_setmetatable(lua, -2);

  lua_pushvalue(lua, -1);
  MakeReadOnly(lua);
  lua_pushvalue(lua, -1);
  lua_setfield(lua, -3, "_G");
  lua_replace(lua, LUA_GLOBALSINDEX);
}

void Random::SetFunctions(lua_State* lua) {
  SetMethods(lua, this, {{"random", Next}, {"randomseed", SetSeed}});
}

int Random::SetSeed(lua_State* lua) {
  Self<Random>(lua).state_ = static_cast<uint64_t>(luaL_checkinteger(lua, 1)) << 16 | 0x330E;
  return 0;
}

int Random::Next(lua_State* lua) {
  Random& random = Self<Random>(lua);
  // POSIX's lrand48, whose own state all threads would share.
  const uint64_t state = random.state_ ? *random.state_ : random.fresh_seeds_();
  random.state_ = (state * 0x5DEECE66D + 0xB) % (uint64_t{1} << 48);
  constexpr uint64_t kRange = std::numeric_limits<int32_t>::max();
  const double fraction = static_cast<double>((*random.state_ >> 17) % kRange) / kRange;

  const int arguments = lua_gettop(lua);
  if (arguments > 2) Raise(lua, "wrong number of arguments");
  if (arguments == 0) {
    lua_pushnumber(lua, fraction);
    return 1;
  }
  const double low = arguments == 2 ? std::trunc(luaL_checknumber(lua, 1)) : 1;
  const double high = std::trunc(luaL_checknumber(lua, arguments));
  luaL_argcheck(lua, low <= high, arguments, "interval is empty");
  lua_pushnumber(lua, std::floor(fraction * (high - low + 1)) + low);
  return 1;
}

}  // namespace once::resp::script
