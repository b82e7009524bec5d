#include "resp/script/compiler.h"

#include <utility>

#include "absl/status/status.h"
#include "resp/script/limits.h"

namespace once::resp::script {
namespace {

// The parser is quadratic in places, so it gets the text in pieces, and none after the deadline.
struct Source {
  std::string_view unread;
  const TimeLimit& time_limit;
};

const char* ReadPiece(lua_State*, void* state, size_t* size) {
  Source& source = *static_cast<Source*>(state);
  if (source.time_limit.passed()) return nullptr;
  const std::string_view piece = source.unread.substr(0, 1024);
  source.unread.remove_prefix(piece.size());
  *size = piece.size();
  return piece.data();
}

int AppendPiece(lua_State*, const void* piece, size_t size, void* bytecode) {
  std::string& text = *static_cast<std::string*>(bytecode);
  return internal::WithinMemory([&] { text.append(static_cast<const char*>(piece), size); }) ? 0
                                                                                             : 1;
}

absl::StatusOr<std::string> CompileIn(lua_State* lua, Source source, const char* name) {
  luaL_findtable(lua, LUA_REGISTRYINDEX, "_LOADED", 1);
  const int modules = lua_gettop(lua);
  const int status = lua_loadx(lua, ReadPiece, &source, name, "t");
  if (status == LUA_ERRMEM) throw std::bad_alloc();
  if (source.time_limit.passed()) {
    return absl::InvalidArgumentError("compiling ran past the time limit");
  }
  if (status != 0) return absl::InvalidArgumentError(std::string(ToView(lua, -1)));
  std::string bytecode;
  if (lua_dump(lua, AppendPiece, &bytecode) != 0) throw std::bad_alloc();
  if (PushRawField(lua, modules, "ffi") != LUA_TNIL) {
    return absl::InvalidArgumentError("malformed number: Lua 5.1 has no suffix LL, ULL or i");
  }
  return bytecode;
}

}  // namespace

absl::StatusOr<std::string> Compile(std::string_view source, const char* name,
                                    const TimeLimit& time_limit) {
  if (source.size() > kMaxTextBytes) {
    return absl::InvalidArgumentError("the script is longer than " +
                                      std::to_string(kMaxTextBytes / kMiB) + " MiB");
  }
  // A literal such as 1LL makes LuaJIT's parser load the FFI. In a state of its own that is
  // harmless, and it shows in the table of loaded modules. Making a state costs far more than
  // compiling a usual script, so the thread keeps one for as long as it stays clean and small.
  constexpr int kKeptKiB = 512;
  thread_local LuaPtr kept;
  LuaPtr lua = kept != nullptr ? std::move(kept) : NewLua();
  absl::StatusOr<std::string> bytecode;
  Protect(lua.get(), [&] { bytecode = CompileIn(lua.get(), {source, time_limit}, name); });
  if (bytecode.ok() && lua_gc(lua.get(), LUA_GCCOUNT, 0) <= kKeptKiB) kept = std::move(lua);
  return bytecode;
}

void PushCompiled(lua_State* lua, std::string_view bytecode) {
  if (luaL_loadbufferx(lua, bytecode.data(), bytecode.size(), "", "b") != 0) RaiseTop(lua);
}

}  // namespace once::resp::script
