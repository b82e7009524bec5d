// What the owner of a RESP service chooses.

#ifndef ONCE_RESP_SETTINGS_H_
#define ONCE_RESP_SETTINGS_H_

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "once/server_limits.h"
#include "resp/command.h"

namespace once::resp {

namespace script {
class Cache;
}  // namespace script

struct Limits {
  // These are a server's to choose; see ServerLimits.
  size_t word_bytes = ServerLimits().word_bytes;
  size_t command_bytes = ServerLimits().input_bytes;
  size_t transaction_bytes = ServerLimits().transaction_bytes;
  size_t subscriber_bytes = ServerLimits().subscriber_bytes;
  size_t all_subscribers_bytes = SIZE_MAX;
  std::chrono::milliseconds script_time = ServerLimits().script_time;
  std::chrono::microseconds slow_command_time = ServerLimits().slow_command_time;
  size_t slow_commands = ServerLimits().slow_commands;

  // A command of more words gets a protocol error, and its connection is closed.
  size_t command_words = size_t{1} << 20;
  // The reply to one command. Past it, the command is undone and gets an error.
  size_t reply_bytes = size_t{256} << 20;
  // The channels and patterns that one connection subscribes to. Past it, SUBSCRIBE is refused.
  size_t subscription_bytes = size_t{16} << 20;
};

using Sha256Digest = std::array<unsigned char, 32>;
// Pairs of a command's name and its new one. See CommandTable::Rename.
using Renames = std::vector<std::pair<std::string, std::string>>;

struct Settings {
  bool needs_password() const { return !password.empty() || !password_digests.empty(); }

  // A client may give this one, unless it is empty, or any that has one of the digests.
  std::string password = {};
  std::vector<Sha256Digest> password_digests = {};
  Renames renames = {};
  Limits limits = {};
  // Whether CONFIG SET may change the limit on clients and the store's limit on memory.
  bool adjustable_limits = false;
  // The most that CONFIG SET may make the limit on clients.
  std::function<size_t()> clients_that_fit = [] { return SIZE_MAX; };
  // What CONFIG GET answers for the settings that cannot change, by Redis's lower-case names. Put
  // no secret here.
  std::map<std::string, std::string> config = {};
  // For INFO.
  int port = 0;
  // Called by SHUTDOWN on a worker's thread, so it must not wait for the workers to stop.
  // Without it, SHUTDOWN is refused.
  std::function<void()> shutdown = {};
  // `WithScripts`, in resp/script/commands.h, sets these two.
  std::span<const Command> more_commands = {};
  std::shared_ptr<script::Cache> scripts = {};
};

}  // namespace once::resp

#endif  // ONCE_RESP_SETTINGS_H_
