// What all the connections of one server share.

#ifndef ONCE_RESP_SERVICE_H_
#define ONCE_RESP_SERVICE_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/mutex.h"
#include "engine/engine.h"
#include "once/store.h"
#include "resp/broker.h"
#include "resp/command_table.h"
#include "resp/settings.h"

namespace once::resp {

class Client;

// The connections of one server. Thread-safe. Each client counts its own commands, so that no
// counter is shared by all threads.
class ClientList {
 public:
  uint64_t NextId() { return ++accepted_; }
  void Add(const Client& client);
  void Remove(const Client& client);

  // In the order of their ids. No client comes or goes meanwhile.
  void ForEach(absl::FunctionRef<void(const Client&)> visit) const;

  size_t connected() const;
  // Since the start.
  uint64_t accepted() const { return accepted_; }
  uint64_t commands() const;

 private:
  std::atomic<uint64_t> accepted_ = 0;
  mutable internal::Mutex mutex_;
  std::map<uint64_t, const Client*> clients_ ABSL_GUARDED_BY(mutex_);
  uint64_t commands_of_the_departed_ ABSL_GUARDED_BY(mutex_) = 0;
};

// Thread-safe. It must outlive its workers, and the store, a local one, must outlive it.
class Service {
 public:
  Service(Store& store, Settings settings);

  Store& store() const { return store_; }
  internal::Engine& engine() const { return engine_; }
  const Settings& settings() const { return settings_; }
  const CommandTable& commands() const { return commands_; }
  Broker& broker() { return broker_; }
  // Also has the counts of connections and commands.
  ClientList& clients() { return clients_; }
  std::chrono::seconds uptime() const;

  // The server calls this for each connection that it turns away, so that INFO can tell.
  void CountRejectedConnection() { ++rejected_connections_; }
  uint64_t rejected_connections() const { return rejected_connections_; }

  // Notes that a script called a command, or a subcommand, that the table lacks. The application
  // may well swallow the error, so the log has to tell.
  void NoteMissedCommand(std::string_view word);
  // A log line for each command that has been noted for the first time since the last call.
  std::vector<std::string> DescribeMissedCommands();

 private:
  Store& store_;
  internal::Engine& engine_;
  const Settings settings_;
  const CommandTable commands_{settings_.more_commands, settings_.renames};
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  Broker broker_;
  ClientList clients_;
  std::atomic<uint64_t> rejected_connections_ = 0;

  internal::Mutex missed_mutex_;
  // Results of KnownCommandName, each at most once.
  std::vector<std::string_view> missed_ ABSL_GUARDED_BY(missed_mutex_);
  size_t missed_described_ ABSL_GUARDED_BY(missed_mutex_) = 0;
};

}  // namespace once::resp

#endif  // ONCE_RESP_SERVICE_H_
