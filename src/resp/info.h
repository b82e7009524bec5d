// The INFO command.

#ifndef ONCE_RESP_INFO_H_
#define ONCE_RESP_INFO_H_

#include <string_view>

#include "resp/command.h"

namespace once::resp {

// Clients choose their features by this. Valkey reports the same.
inline constexpr std::string_view kRedisVersion = "7.2.4";

void Info(Call& call);

}  // namespace once::resp

#endif  // ONCE_RESP_INFO_H_
