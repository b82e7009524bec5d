#include "resp/script/random.h"

#include <cmath>
#include <limits>

namespace once::resp::script {

void Random::SetFunctions(lua_State* lua) {
  SetMethods(lua, this, {{"random", Next}, {"randomseed", SetSeed}});
}

int Random::SetSeed(lua_State* lua) {
  Self<Random>(lua).state_ = static_cast<uint64_t>(luaL_checkinteger(lua, 1)) << 16 | 0x330E;
  return 0;
}

int Random::Next(lua_State* lua) {
  Random& random = Self<Random>(lua);
  // POSIX's lrand48, whose own state all threads would share.
  const uint64_t state = random.state_ ? *random.state_ : random.fresh_seeds_();
  random.state_ = (state * 0x5DEECE66D + 0xB) % (uint64_t{1} << 48);
  constexpr uint64_t kRange = std::numeric_limits<int32_t>::max();
  const double fraction = static_cast<double>((*random.state_ >> 17) % kRange) / kRange;

  const int arguments = lua_gettop(lua);
  if (arguments > 2) Raise(lua, "wrong number of arguments");
  if (arguments == 0) {
    lua_pushnumber(lua, fraction);
    return 1;
  }
  const double low = arguments == 2 ? std::trunc(luaL_checknumber(lua, 1)) : 1;
  const double high = std::trunc(luaL_checknumber(lua, arguments));
  luaL_argcheck(lua, low <= high, arguments, "interval is empty");
  lua_pushnumber(lua, std::floor(fraction * (high - low + 1)) + low);
  return 1;
}

}  // namespace once::resp::script
