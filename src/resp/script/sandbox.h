// The globals that scripts see: the parts of Lua 5.1's library that reach nothing outside the
// script, keep nothing for the next one, and cannot outlast the budget.

#ifndef ONCE_RESP_SCRIPT_SANDBOX_H_
#define ONCE_RESP_SCRIPT_SANDBOX_H_

#include "resp/script/lua.h"
#include "resp/script/random.h"

namespace once::resp::script {

// Makes the globals of `lua` a read-only view of a table, and pushes that table, which no script
// can reach. `lua` must have a Budget before it runs anything, and `random` must outlive it.
void OpenSandbox(lua_State* lua, Random& random);

// Pops a library and adds a read-only view of it to the table under it.
void SetLibrary(lua_State* lua, const char* name);

}  // namespace once::resp::script

#endif  // ONCE_RESP_SCRIPT_SANDBOX_H_
