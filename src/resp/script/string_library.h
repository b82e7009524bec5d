// string.find, match, gmatch and gsub, which the script's budget can interrupt.

#ifndef ONCE_RESP_SCRIPT_STRING_LIBRARY_H_
#define ONCE_RESP_SCRIPT_STRING_LIBRARY_H_

#include "resp/script/lua.h"

namespace once::resp::script {

// Adds them to the table on top of the stack.
void SetPatternFunctions(lua_State* lua);

}  // namespace once::resp::script

#endif  // ONCE_RESP_SCRIPT_STRING_LIBRARY_H_
