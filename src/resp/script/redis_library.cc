#include "resp/script/redis_library.h"

#include <algorithm>
#include <utility>

#include "resp/command.h"
#include "resp/digest.h"
#include "resp/script/budget.h"
#include "resp/script/conversions.h"
#include "resp/script/limits.h"
#include "resp/unit.h"
#include "resp/worker.h"

namespace once::resp::script {
namespace {

// Roughly what holding a write costs beyond its bytes.
constexpr size_t kOverheadPerWord = 32;

int ReturnError(lua_State* lua, std::string_view error) {
  Push(lua, error);
  WrapInTable(lua, "err");
  return 1;
}

[[noreturn]] void RaiseError(lua_State* lua, std::string_view error) {
  ReturnError(lua, error);
  RaiseTop(lua);
}

constexpr std::string_view kNeedsOneString = "ERR wrong number or type of arguments";

bool HasOneString(lua_State* lua) {
  return lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING;
}

int StatusReply(lua_State* lua) {
  if (!HasOneString(lua)) return ReturnError(lua, kNeedsOneString);
  WrapInTable(lua, "ok");
  return 1;
}

// The first word is the code. A lone word gets the code ERR.
int ErrorReply(lua_State* lua) {
  if (!HasOneString(lua)) return ReturnError(lua, kNeedsOneString);
  std::string_view text = lua_tostring(lua, 1);
  if (text.starts_with('-')) text.remove_prefix(1);
  std::string error = text.find(' ') == std::string_view::npos ? "ERR " : "";
  error += text.substr(0, text.find_last_not_of("\r\n") + 1);
  return ReturnError(lua, error);
}

int Sha1(lua_State* lua) {
  if (lua_gettop(lua) != 1) RaiseError(lua, "ERR wrong number of arguments");
  Push(lua, Sha1Hex(ToView(lua, 1)));
  Budget::Of(lua).Check(lua);
  return 1;
}

// Drops the message: scripts handle tokens, and those never reach the log.
int Log(lua_State* lua) {
  if (lua_gettop(lua) < 2) RaiseError(lua, "ERR redis.log() requires two arguments or more.");
  if (!lua_isnumber(lua, 1)) RaiseError(lua, "ERR First argument must be a number (log level).");
  const lua_Integer level = lua_tointeger(lua, 1);
  if (level < 0 || level > 3) RaiseError(lua, "ERR Invalid log level.");
  return 0;
}

// Every write is journalled, whatever the script asks.
int SetReplication(lua_State* lua) {
  if (lua_gettop(lua) != 1) RaiseError(lua, "ERR redis.set_repl() requires one argument.");
  if ((lua_tointeger(lua, 1) & ~3) != 0) {
    RaiseError(lua,
               "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.");
  }
  return 0;
}

template <bool kAnswer>
int Answer(lua_State* lua) {
  lua_pushboolean(lua, kAnswer);
  return 1;
}

}  // namespace

void RedisLibrary::PushTable(lua_State* lua) {
  Push(lua, kRedisVersion);
  WrapInTable(lua, "REDIS_VERSION");
  static constexpr std::pair<const char*, int> kConstants[] = {{"REDIS_VERSION_NUM", 0x070204},
                                                               {"LOG_DEBUG", 0},
                                                               {"LOG_VERBOSE", 1},
                                                               {"LOG_NOTICE", 2},
                                                               {"LOG_WARNING", 3},
                                                               {"REPL_NONE", 0},
                                                               {"REPL_AOF", 1},
                                                               {"REPL_REPLICA", 2},
                                                               {"REPL_SLAVE", 2},
                                                               {"REPL_ALL", 3}};
  for (const auto& [name, value] : kConstants) {
    lua_pushinteger(lua, value);
    lua_setfield(lua, -2, name);
  }
  SetMethods(lua, this,
             {{"call", CallOrRaise},
              {"pcall", CallOrReturnError},
              {"acl_check_cmd", CheckCommand},
              {"setresp", SetProtocol}});
  SetFunctions(lua, {{"status_reply", StatusReply},
                     {"error_reply", ErrorReply},
                     {"sha1hex", Sha1},
                     {"log", Log},
                     {"set_repl", SetReplication},
                     {"replicate_commands", Answer<true>},
                     {"breakpoint", Answer<false>},
                     {"debug", [](lua_State*) { return 0; }}});
}

int RedisLibrary::CallOrRaise(lua_State* lua) {
  if (!Self<RedisLibrary>(lua).RunCommand(lua)) RaiseTop(lua);
  return 1;
}

int RedisLibrary::CallOrReturnError(lua_State* lua) {
  Self<RedisLibrary>(lua).RunCommand(lua);
  return 1;
}

// There is one user, who may run everything.
int RedisLibrary::CheckCommand(lua_State* lua) {
  RedisLibrary& self = Self<RedisLibrary>(lua);
  if (const std::string_view error = self.ReadArguments(lua); !error.empty()) {
    RaiseError(lua, error);
  }
  const Command* const command = self.call_->worker.service().commands().Find(self.args_);
  if (command == nullptr) RaiseError(lua, "ERR Invalid command passed to redis.acl_check_cmd()");
  if (!command->Accepts(self.args_.size())) {
    RaiseError(lua, "ERR Wrong number of args for redis.acl_check_cmd()");
  }
  return Answer<true>(lua);
}

int RedisLibrary::SetProtocol(lua_State* lua) {
  if (lua_gettop(lua) != 1) RaiseError(lua, "ERR redis.setresp() requires one argument.");
  const lua_Integer version = lua_tointeger(lua, 1);
  if (version != 2 && version != 3) RaiseError(lua, "ERR RESP version must be 2 or 3.");
  Self<RedisLibrary>(lua).protocol_ = static_cast<Protocol>(version);
  return 0;
}

std::string_view RedisLibrary::ReadArguments(lua_State* lua) {
  const int count = lua_gettop(lua);
  if (count == 0) return "ERR Please specify at least one argument for this redis lib call";
  args_.clear();
  for (int i = 1; i <= count; ++i) {
    if (const int type = lua_type(lua, i); type == LUA_TNUMBER) {
      Push(lua, FormatNumber(lua_tonumber(lua, i)));
      lua_replace(lua, i);
    } else if (type != LUA_TSTRING) {
      return "ERR Lua redis lib command arguments must be strings or integers";
    }
    args_.push_back(ToView(lua, i));
  }
  return {};
}

std::string_view RedisLibrary::Objection(const Command* command) const {
  if (command == nullptr) return "ERR Unknown Redis command called from script";
  if (!command->Accepts(args_.size())) {
    return "ERR Wrong number of args calling Redis command from script";
  }
  if (command->Has(kNoScript)) return "ERR This Redis command is not allowed from script";
  if (read_only_ && command->Has(kWrite | kPublishes)) {
    return "ERR Write commands are not allowed from read-only scripts.";
  }
  return {};
}

bool RedisLibrary::RunCommand(lua_State* lua) {
  std::string_view error = ReadArguments(lua);
  Service& service = call_->worker.service();
  const Command* const command = error.empty() ? service.commands().Find(args_) : nullptr;
  if (error.empty() && command == nullptr) service.NoteMissedCommand(args_[0]);
  if (error.empty()) error = Objection(command);
  if (!error.empty()) {
    ReturnError(lua, error);
    return false;
  }

  Budget& budget = Budget::Of(lua);
  size_t bytes = 0;
  for (const std::string_view word : args_) bytes += word.size() + kOverheadPerWord;
  if (command->Has(kWrite | kPublishes)) written_bytes_ += bytes;
  if (std::max(bytes, written_bytes_) > kMaxWrittenBytes) {
    budget.Stop("passed more than " + std::to_string(kMaxWrittenBytes / kMiB) + " MiB to commands");
  }
  // A command without keys, such as KEYS, can take long whatever its size.
  command->keys.first == 0 ? budget.Check(lua) : budget.Spend(lua, bytes);

  output_.clear();
  Reply reply(output_, protocol_);
  if (!call_->unit.RunNested(*command, args_, reply, *call_)) {
    budget.Stop("was interrupted");  // The unit knows why, and has the last word.
    budget.Check(lua);
  }
  PushReply(lua, output_);
  const bool succeeded = output_[0] != '-';
  budget.Spend(lua, output_.size());
  if (output_.capacity() > kMiB) std::string().swap(output_);
  return succeeded;
}

}  // namespace once::resp::script
