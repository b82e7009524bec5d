// Turns Lua source into bytecode. This is the only bytecode that a sandbox ever loads.

#ifndef ONCE_RESP_SCRIPT_COMPILER_H_
#define ONCE_RESP_SCRIPT_COMPILER_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "resp/script/lua.h"
#include "resp/time_limit.h"

namespace once::resp::script {

// `name` is the chunk's name in Lua's sense. A failure's message is the compiler's.
absl::StatusOr<std::string> Compile(std::string_view source, const char* name,
                                    const TimeLimit& time_limit);

// Pushes the function that Compile made, or raises if memory is refused.
void PushCompiled(lua_State* lua, std::string_view bytecode);

}  // namespace once::resp::script

#endif  // ONCE_RESP_SCRIPT_COMPILER_H_
