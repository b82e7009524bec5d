// math.random and math.randomseed.

#ifndef ONCE_RESP_SCRIPT_RANDOM_H_
#define ONCE_RESP_SCRIPT_RANDOM_H_

#include <cstdint>
#include <optional>
#include <random>

#include "resp/script/lua.h"

namespace once::resp::script {

// A seed gives the same numbers as in Redis, and lasts only for the script that set it.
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

}  // namespace once::resp::script

#endif  // ONCE_RESP_SCRIPT_RANDOM_H_
