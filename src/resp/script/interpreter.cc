#include "resp/script/interpreter.h"

#include <utility>

#include "resp/client.h"
#include "resp/script/compiler.h"
#include "resp/script/conversions.h"
#include "resp/script/limits.h"
#include "resp/script/sandbox.h"
#include "resp/unit.h"
#include "resp/worker.h"

namespace once::resp::script {
namespace {

constexpr size_t kBloatedBytes = 16 * kMiB;

// Every run needs these two functions, so they stay at the bottom of the stack.
constexpr int kMessageHandler = 1;
constexpr int kStarter = 2;

// Pops a value, and returns the reference by which PushKept finds it.
int Keep(lua_State* lua) { return luaL_ref(lua, LUA_REGISTRYINDEX); }
void PushKept(lua_State* lua, int reference) { lua_rawgeti(lua, LUA_REGISTRYINDEX, reference); }

int KeepText(lua_State* lua, std::string_view text) {
  Push(lua, text);
  return Keep(lua);
}

// The tables are new each time, since a script may change them.
void SetGlobalArray(lua_State* lua, int name, Args words) {
  PushKept(lua, name);
  lua_createtable(lua, static_cast<int>(words.size()), 0);
  int index = 0;
  for (const std::string_view word : words) {
    Push(lua, word);
    lua_rawseti(lua, -2, ++index);
  }
  lua_rawset(lua, LUA_GLOBALSINDEX);
}

const Limits& LimitsOf(const Call& call) { return call.worker.service().settings().limits; }

}  // namespace

Interpreter::Interpreter() {
  for (Index* index : {&by_sha_, &by_source_}) index->max_load_factor(kScriptsPerBucket);
  lua_State* const lua = lua_.get();
  const auto push_method = [&](lua_CFunction method) {
    lua_pushlightuserdata(lua, this);
    lua_pushcclosure(lua, method, 1);
  };
  int message_handler = 0;
  int starter = 0;
  Protect(lua, [&] {
    OpenSandbox(lua, random_);
    redis_.PushTable(lua);
    SetLibrary(lua, "server");  // Valkey's name for it.
    lua_getfield(lua, -1, "server");
    redis_table_ = Keep(lua);
    push_method(NoteErrorLine);
    message_handler = Keep(lua);
    // Preparing a run allocates, and so needs a protected call. Sharing the script's is cheaper.
    luaL_loadstring(lua, "local prepare = ... return function() return prepare()() end");
    push_method(Prepare);
    lua_call(lua, 1, 1);
    starter = Keep(lua);
    push_method(WriteResult);
    write_result_ = Keep(lua);
    redis_name_ = KeepText(lua, "redis");
    keys_name_ = KeepText(lua, "KEYS");
    argv_name_ = KeepText(lua, "ARGV");
    newcomer_.reference = KeepText(lua, "");
  });
  PushKept(lua, message_handler);
  PushKept(lua, starter);
}

const Interpreter::Function* Interpreter::Find(const Index& index, std::string_view name) {
  const auto found = index.find(name);
  return found == index.end() || found->second.script->forgotten ? nullptr : &found->second;
}

const Interpreter::Function& Interpreter::Load(std::shared_ptr<const Script> script) {
  if (!script->loaded_before.exchange(true)) {
    Protect(lua_.get(), [&] {
      PushCompiled(lua_.get(), script->bytecode);
      lua_rawseti(lua_.get(), LUA_REGISTRYINDEX, newcomer_.reference);
    });
    newcomer_.script = std::move(script);
    return newcomer_;
  }
  if (const Function* loaded = FindBySha(script->sha)) return *loaded;
  int reference = 0;
  Protect(lua_.get(), [&] {
    PushCompiled(lua_.get(), script->bytecode);
    reference = Keep(lua_.get());
  });
  loaded_bytes_ += script->bytes();
  const Function function{std::move(script), reference};
  // An entry for a forgotten copy has a key that points into that copy.
  by_source_.erase(function.script->source);
  by_sha_.erase(function.script->sha);
  by_source_.emplace(function.script->source, function);
  return by_sha_.emplace(function.script->sha, function).first->second;
}

bool Interpreter::bloated() const { return budget_.memory_bytes() + loaded_bytes_ > kBloatedBytes; }

void Interpreter::Run(const Function& function, Args keys, Args arguments, bool read_only,
                      Call& call) {
  redis_.Begin(call, read_only);
  random_.ForgetSeed();
  error_line_ = 0;
  lua_State* const lua = lua_.get();
  job_ = {&function, keys, arguments, &call};
  const auto database = call.client.database();
  lua_pushvalue(lua, kStarter);
  job_.failed = budget_.Call(kMessageHandler, call.unit.script_time()) != 0;
  call.client.set_database(database);
  if (budget_.stopped()) {
    lua_settop(lua, kStarter);
  } else if (!job_.failed && !lua_istable(lua, -1)) {
    // Writing a plain value allocates nothing in Lua.
    WriteReply(lua, redis_.protocol(), SIZE_MAX, call.reply);
  } else {
    PushKept(lua, write_result_);
    lua_insert(lua, -2);
    if (lua_pcall(lua, 1, 0, 0) != 0) throw std::bad_alloc();
  }
  if (budget_.starved()) throw std::bad_alloc();
  if (budget_.stopped() && !call.unit.interrupted()) {
    call.unit.Abort(budget_.error() + ". script: " + function.script->sha);
  }
  // The writing stops only between values, so the last one may have passed the limit.
  static_cast<void>(call.unit.CheckSize(call.reply));
}

int Interpreter::Prepare(lua_State* lua) {
  Interpreter& self = Self<Interpreter>(lua);
  // These three are in the script's own table of globals, where it finds them fastest. It can
  // assign to them there, so every run sets them afresh.
  PushKept(lua, self.redis_name_);
  PushKept(lua, self.redis_table_);
  lua_rawset(lua, LUA_GLOBALSINDEX);
  SetGlobalArray(lua, self.keys_name_, self.job_.keys);
  SetGlobalArray(lua, self.argv_name_, self.job_.arguments);
  PushKept(lua, self.job_.function->reference);
  return 1;
}

int Interpreter::WriteResult(lua_State* lua) {
  Interpreter& self = Self<Interpreter>(lua);
  const Call& call = *self.job_.call;
  if (self.job_.failed) {
    call.reply.Error(self.DescribeError(*self.job_.function->script));
  } else {
    WriteReply(lua, self.redis_.protocol(), call.reply.size() + LimitsOf(call).reply_bytes,
               call.reply);
  }
  return 0;
}

int Interpreter::NoteErrorLine(lua_State* lua) {
  // Library functions add a few frames. Looking further would take quadratic time.
  constexpr int kFramesToSearch = 16;
  lua_Debug frame;
  for (int level = 1; level <= kFramesToSearch && lua_getstack(lua, level, &frame); ++level) {
    lua_getinfo(lua, "Sl", &frame);
    if (std::string_view(frame.source) == kChunkName) {
      Self<Interpreter>(lua).error_line_ = frame.currentline;
      break;
    }
  }
  return 1;
}

std::string Interpreter::DescribeError(const Script& script) {
  lua_State* const lua = lua_.get();
  // In `return f()`, LuaJIT drops the script's frame before the call, and the line with it.
  const bool lost_frame = error_line_ <= 0;
  const bool one_line = script.source.find('\n') >= script.source.size() - 1;
  const std::string position =
      "user_script:" + (lost_frame ? one_line ? "1" : "?" : std::to_string(error_line_));

  const int error = lua_gettop(lua);
  std::string text = "ERR ";
  if (lua_istable(lua, error)) {
    text = PushRawField(lua, error, "err") == LUA_TSTRING ? lua_tostring(lua, -1)
                                                          : "ERR unknown error";
  } else if (lua_isstring(lua, error)) {
    const std::string_view message = lua_tostring(lua, error);
    if (lost_frame && !message.starts_with("user_script:")) text += position + ": ";
    text += message;
  } else if (lua_isboolean(lua, error)) {
    text += lua_toboolean(lua, error) ? "true" : "false";
  } else {
    text += luaL_typename(lua, error);
  }
  lua_settop(lua, error - 1);
  return text + " script: " + script.sha + ", on @" + position + ".";
}

}  // namespace once::resp::script
