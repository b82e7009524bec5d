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

// Pops a value, and returns the reference by which PushKept finds it.
int Keep(lua_State* lua) { return luaL_ref(lua, LUA_REGISTRYINDEX); }
void PushKept(lua_State* lua, int reference) { lua_rawgeti(lua, LUA_REGISTRYINDEX, reference); }

int KeepText(lua_State* lua, std::string_view text) {
  Push(lua, text);
  return Keep(lua);
}

}  // namespace

Interpreter::Interpreter() {
  lua_State* const lua = lua_.get();
  Protect(lua, [&] {
    OpenSandbox(lua, random_);
    redis_.PushTable(lua);
    SetLibrary(lua, "server");  // Valkey's name for it.
    lua_getfield(lua, -1, "server");
    redis_table_ = Keep(lua);
    lua_pushlightuserdata(lua, this);
    lua_pushcclosure(lua, NoteErrorLine, 1);
    message_handler_ = Keep(lua);
    redis_name_ = KeepText(lua, "redis");
    keys_name_ = KeepText(lua, "KEYS");
    argv_name_ = KeepText(lua, "ARGV");
  });
}

const Interpreter::Function* Interpreter::Find(const Index& index, std::string_view name) {
  const auto found = index.find(name);
  return found == index.end() || found->second.script->forgotten ? nullptr : &found->second;
}

const Interpreter::Function& Interpreter::Load(std::shared_ptr<const Script> script) {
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
  Protect(lua_.get(), [&] { RunProtected(function, keys, arguments, call); });
  if (budget_.starved()) throw std::bad_alloc();
  if (budget_.stopped() && !call.unit.interrupted()) {
    call.unit.Abort(budget_.error() + ". script: " + function.script->sha);
  }
}

void Interpreter::RunProtected(const Function& function, Args keys, Args arguments, Call& call) {
  lua_State* const lua = lua_.get();
  const Limits& limits = call.worker.service().settings().limits;
  // These three are in the script's own table of globals, where it finds them fastest. It can
  // assign to them there, so every run sets them afresh.
  PushKept(lua, redis_name_);
  PushKept(lua, redis_table_);
  lua_rawset(lua, LUA_GLOBALSINDEX);
  SetGlobalArray(keys_name_, keys);
  SetGlobalArray(argv_name_, arguments);

  const auto database = call.client.database();
  PushKept(lua, message_handler_);
  PushKept(lua, function.reference);
  const bool failed = budget_.Call(-2, limits.script_time) != 0;
  call.client.set_database(database);

  if (budget_.stopped()) return;
  if (failed) return call.reply.Error(DescribeError(*function.script));
  WriteReply(lua, redis_.protocol(), call.reply.size() + limits.reply_bytes, call.reply);
}

// The tables are new each time, since a script may change them.
void Interpreter::SetGlobalArray(int name, Args words) {
  lua_State* const lua = lua_.get();
  PushKept(lua, name);
  lua_createtable(lua, static_cast<int>(words.size()), 0);
  int index = 0;
  for (const std::string_view word : words) {
    Push(lua, word);
    lua_rawseti(lua, -2, ++index);
  }
  lua_rawset(lua, LUA_GLOBALSINDEX);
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
