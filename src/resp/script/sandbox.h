// The globals that scripts see: the parts of Lua 5.1's library that reach nothing outside the
// script, keep nothing for the next one, and cannot outlast the budget.

#ifndef ONCE_RESP_SCRIPT_SANDBOX_H_
#define ONCE_RESP_SCRIPT_SANDBOX_H_

#include <cstdint>
#include <optional>
#include <random>

#include "resp/script/lua.h"

namespace once::resp::script {

// math.random and math.randomseed. A seed gives the same numbers as in Redis, and lasts only for
// the script that set it.
class Random {
 public:
  // Adds the two functions to the table on top of the stack.
  void SetFunctions(lua_State* lua);
  void ForgetSeed() { state_.reset(); }

 private:
  static int Next(lua_State* lua);
  static int SetSeed(lua_State* lua);

  std::mt19937_64 fresh_seeds_{std::random_device()()};
  std::optional<uint64_t> state_;
};

// Makes the globals of `lua` a read-only view of a table, and pushes that table, which no script
// can reach. `lua` must have a Budget before it runs anything, and `random` must outlive it.
void OpenSandbox(lua_State* lua, Random& random);

// Pops a library and adds a read-only view of it to the table under it.
void SetLibrary(lua_State* lua, const char* name);

// Adds string.find, match, gmatch and gsub to the table on top of the stack.
void SetPatternFunctions(lua_State* lua);

// Push the tables `cjson` and `struct`.
void PushJsonLibrary(lua_State* lua);
void PushStructLibrary(lua_State* lua);

}  // namespace once::resp::script

#endif  // ONCE_RESP_SCRIPT_SANDBOX_H_
