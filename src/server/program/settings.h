// The one table of once-server's settings. The file, the flags and --help all come from it.

#ifndef ONCE_SERVER_PROGRAM_SETTINGS_H_
#define ONCE_SERVER_PROGRAM_SETTINGS_H_

#include <span>

#include "server/program/config.h"
#include "server/program/values.h"

namespace once::server {

struct Setting {
  const char* name;
  const char* value;  // What it takes, for --help.
  const char* help;   // Null for one that --help leaves out.
  Problem (*apply)(Values values, Config& config);
};

std::span<const Setting> Settings();

}  // namespace once::server

#endif  // ONCE_SERVER_PROGRAM_SETTINGS_H_
