// Passes a server's options on to the layer that runs commands.

#ifndef ONCE_SERVER_RESP_SETTINGS_H_
#define ONCE_SERVER_RESP_SETTINGS_H_

#include "once/server.h"
#include "once/stats.h"
#include "resp/settings.h"

namespace once::server {

// CONFIG GET will tell what is in force, which need not be what a configuration file asked for.
resp::Settings RespSettings(const ServerOptions& options, const Stats& store_stats);

}  // namespace once::server

#endif  // ONCE_SERVER_RESP_SETTINGS_H_
