// Redis's conversions between RESP and Lua values.

#ifndef ONCE_RESP_SCRIPT_CONVERSIONS_H_
#define ONCE_RESP_SCRIPT_CONVERSIONS_H_

#include <string>
#include <string_view>

#include "resp/reply.h"
#include "resp/script/lua.h"

namespace once::resp::script {

// How Redis writes a Lua number that is a command's argument.
std::string FormatNumber(double number);

// Pushes the reply at the start of `encoded`, which a Reply wrote, and returns what follows it.
std::string_view PushReply(lua_State* lua, std::string_view encoded);

// Writes the value on top of the stack, and pops it. `script_protocol` is what redis.setresp chose.
// Never raises. Stops the budget, and leaves the reply unfinished, if the value is nested too
// deeply or `reply` grows past `max_size`.
void WriteReply(lua_State* lua, Protocol script_protocol, size_t max_size, Reply& reply);

}  // namespace once::resp::script

#endif  // ONCE_RESP_SCRIPT_CONVERSIONS_H_
