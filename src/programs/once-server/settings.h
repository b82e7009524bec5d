// The one table of once-server's settings. The file, the flags and --help all come from it.

#ifndef ONCE_PROGRAMS_SERVER_SETTINGS_H_
#define ONCE_PROGRAMS_SERVER_SETTINGS_H_

#include <span>

#include "programs/once-server/config.h"
#include "programs/once-server/values.h"

namespace once::server {

struct Setting {
  const char* name;
  const char* value;  // What it takes, for --help.
  const char* help;   // Null for one that --help leaves out.
  Problem (*apply)(Values values, Config& config);
};

std::span<const Setting> Settings();

}  // namespace once::server

#endif  // ONCE_PROGRAMS_SERVER_SETTINGS_H_
