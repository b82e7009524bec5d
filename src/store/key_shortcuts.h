// Claiming a key and deleting it again, in a store with no journal, where there is nothing to stage
// or undo. A shortcut handles the plain case or does nothing, and the caller then follows the rules
// in backend.cc. The arguments have passed their checks.

#ifndef ONCE_STORE_KEY_SHORTCUTS_H_
#define ONCE_STORE_KEY_SHORTCUTS_H_

#include <string_view>

#include "store/engine.h"

namespace once::internal {

Verdict TryClaim(Engine& engine, std::string_view text, std::string_view value, Millis ttl);
Verdict TryEraseIfEqual(Engine& engine, Space space, std::string_view text,
                        std::string_view expected);

}  // namespace once::internal

#endif  // ONCE_STORE_KEY_SHORTCUTS_H_
