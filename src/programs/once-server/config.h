// What once-server has been asked to do, from its file, its environment and its flags.

#ifndef ONCE_PROGRAMS_SERVER_CONFIG_H_
#define ONCE_PROGRAMS_SERVER_CONFIG_H_

#include <chrono>
#include <cstddef>
#include <set>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "once/server.h"
#include "programs/once-server/directive.h"

namespace once::server {

struct Config {
  enum class Action { kServe, kCheck, kSalvage, kTestConfig, kHelp, kVersion };

  // As in Redis, it takes both `appendonly no` and `save ""` to keep nothing.
  bool durable() const { return appendonly || save; }
  // Overrides the passwords so far. An empty one leaves those of `user default`, as in Redis.
  void SetPassword(std::string password);

  Action action = Action::kServe;
  ServerOptions server;
  std::string password_file;                         // Read by LoadConfig into server.password.
  size_t max_memory_bytes = 0;                       // 0 means the store's default.
  std::chrono::seconds unknown_request_lifetime{0};  // 0 means for ever.

  std::string dir = ".";
  bool must_exist = false;
  std::string store_marker;  // A file that exists once there has been a store.
  bool appendonly = true;
  bool save = true;

  // Where Redis would keep its data in `dir`, and whether to start an empty store beside it.
  std::string redis_snapshot = "dump.rdb";
  std::string redis_log_folder = "appendonlydir";
  std::string redis_log = "appendonly.aof";
  bool ignore_redis_data = false;

  // The names of the directives that only tune Redis.
  std::set<std::string> ignored;
  // For the log, if `requirepass` and `user default` disagree.
  const char* password_note = nullptr;
};

// Applies `directives` in order, so that the last one for a setting wins. As in Redis, `user`
// comes after all the rest. Touches no file.
absl::Status Apply(const Directives& directives, Config& config);

// `arguments` are those after the program's name. `environment_password` may be null; it
// overrides the file and yields to the flags.
absl::StatusOr<Config> LoadConfig(std::span<const std::string> arguments,
                                  const char* environment_password);

// The text of --help.
std::string Usage();

struct Setting {
  const char* name;
  const char* value;  // What it takes, for --help.
  const char* help;   // Null for one that --help leaves out.
  Problem (*apply)(Values values, Config& config);
};

// The one table of settings. The file, the flags and --help all come from it.
std::span<const Setting> Settings();

// Applies a `user` directive, and refuses one that does not let the default user do everything.
Problem SetUser(Values values, Config& config);

}  // namespace once::server

#endif  // ONCE_PROGRAMS_SERVER_CONFIG_H_
