// cjson.encode, cjson.decode and cjson.null, with the defaults and the error texts of Lua CJSON.
// The library itself would allocate and loop outside the script's budget.

#ifndef ONCE_RESP_SCRIPT_JSON_H_
#define ONCE_RESP_SCRIPT_JSON_H_

#include "resp/script/lua.h"

namespace once::resp::script {

inline constexpr int kMaxJsonDepth = 1000;

int EncodeJson(lua_State* lua);
int DecodeJson(lua_State* lua);

inline void PushJsonNull(lua_State* lua) { lua_pushlightuserdata(lua, nullptr); }

inline void PushJsonLibrary(lua_State* lua) {
  PushJsonNull(lua);
  WrapInTable(lua, "null");
  SetFunctions(lua, {{"encode", EncodeJson}, {"decode", DecodeJson}});
}

}  // namespace once::resp::script

#endif  // ONCE_RESP_SCRIPT_JSON_H_
