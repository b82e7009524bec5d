// Lua's C API, with string views.
//
// LuaJIT raises errors by unwinding the C++ stack, so destructors run, and no function between a
// raise and its lua_pcall may be noexcept.
//
// Nearly any call may allocate, and LuaJIT exits the process if that fails with no lua_pcall around
// it. So every call that may allocate goes inside Protect or a lua_pcall.

#ifndef ONCE_RESP_SCRIPT_LUA_H_
#define ONCE_RESP_SCRIPT_LUA_H_

#include <cstddef>
#include <cstdlib>
#include <initializer_list>
#include <lua.hpp>
#include <memory>
#include <new>
#include <string_view>

#include "base/out_of_memory.h"

namespace once::resp::script {

struct LuaCloser {
  void operator()(lua_State* lua) const { lua_close(lua); }
};
using LuaPtr = std::unique_ptr<lua_State, LuaCloser>;

// A state with no libraries, and so with no JIT compiler.
inline LuaPtr NewLua() {
  LuaPtr lua(luaL_newstate());
  if (lua == nullptr) throw std::bad_alloc();
  return lua;
}

// Calls `work` on a stack that holds one value. It throws std::bad_alloc if `work` throws that or
// raises any error, and the state is then good only for closing.
template <typename Work>
void Protect(lua_State* lua, Work work) {
  const lua_CFunction run = [](lua_State* inner) {
    return internal::WithinMemory(*static_cast<Work*>(lua_touserdata(inner, 1))) ? 0
                                                                                 : lua_error(inner);
  };
  if (lua_cpcall(lua, run, &work) != 0) throw std::bad_alloc();
}

inline void Push(lua_State* lua, std::string_view text) {
  lua_pushlstring(lua, text.data(), text.size());
}

// Empty unless the value is a string or a number. Valid while the value stays on the stack.
inline std::string_view ToView(lua_State* lua, int index) {
  size_t size = 0;
  const char* data = lua_tolstring(lua, index, &size);
  return {data == nullptr ? "" : data, size};
}

// Likewise, but raises for an argument of any other type.
inline std::string_view CheckView(lua_State* lua, int argument) {
  size_t size = 0;
  const char* data = luaL_checklstring(lua, argument, &size);
  return {data, size};
}

// Pushes a field of the table at the positive `index`, running no metamethod. Returns its type.
inline int PushRawField(lua_State* lua, int index, std::string_view name) {
  Push(lua, name);
  lua_rawget(lua, index);
  return lua_type(lua, -1);
}

// Replaces the value on top of the stack with the table {name = value}.
inline void WrapInTable(lua_State* lua, const char* name) {
  lua_createtable(lua, 0, 1);
  lua_insert(lua, -2);
  lua_setfield(lua, -2, name);
}

// Adds to the table on top of the stack.
inline void SetFunctions(lua_State* lua, std::initializer_list<luaL_Reg> functions) {
  for (const auto& [name, function] : functions) {
    lua_pushcfunction(lua, function);
    lua_setfield(lua, -2, name);
  }
}

// Likewise for functions that reach `self` through Self.
inline void SetMethods(lua_State* lua, void* self, std::initializer_list<luaL_Reg> functions) {
  for (const auto& [name, function] : functions) {
    lua_pushlightuserdata(lua, self);
    lua_pushcclosure(lua, function, 1);
    lua_setfield(lua, -2, name);
  }
}

template <typename T>
T& Self(lua_State* lua) {
  return *static_cast<T*>(lua_touserdata(lua, lua_upvalueindex(1)));
}

// Raises the value on top of the stack.
[[noreturn]] inline void RaiseTop(lua_State* lua) {
  lua_error(lua);
  std::abort();
}

// Raises `message`, after the position in the script.
[[noreturn]] inline void Raise(lua_State* lua, std::string_view message) {
  luaL_where(lua, 1);
  Push(lua, message);
  lua_concat(lua, 2);
  RaiseTop(lua);
}

}  // namespace once::resp::script

#endif  // ONCE_RESP_SCRIPT_LUA_H_
