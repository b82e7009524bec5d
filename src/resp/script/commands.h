// The only way in to this folder, so that a program which serves no scripts links no Lua.

#ifndef ONCE_RESP_SCRIPT_COMMANDS_H_
#define ONCE_RESP_SCRIPT_COMMANDS_H_

#include <span>

#include "resp/command.h"
#include "resp/settings.h"

namespace once::resp {

std::span<const Command> ScriptCommands();

// Returns `settings` with those commands and an empty cache of scripts, for one service.
Settings WithScripts(Settings settings);

}  // namespace once::resp

#endif  // ONCE_RESP_SCRIPT_COMMANDS_H_
