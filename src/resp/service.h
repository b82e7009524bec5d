// What all the connections of one server share.

#ifndef ONCE_RESP_SERVICE_H_
#define ONCE_RESP_SERVICE_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/mutex.h"
#include "engine/engine.h"
#include "once/store.h"
#include "resp/broker.h"
#include "resp/command_table.h"
#include "resp/pulse.h"
#include "resp/settings.h"
#include "resp/slow_log.h"
#include "resp/statistics.h"
#include "resp/waiters.h"

namespace once::resp {

class Client;

// The connections of one server. Thread-safe. Each client counts its own commands, so that no
// counter is shared by all threads.
class ClientList {
 public:
  uint64_t NextId() { return ++accepted_; }
  void Add(Client& client);
  void Remove(const Client& client);

  // In the order of their ids. No client comes or goes meanwhile.
  void ForEach(absl::FunctionRef<void(const Client&)> visit) const;

  // Has the connection closed without its replies, if it is still there.
  void Kill(uint64_t id);

  size_t connected() const;
  // Since the start.
  uint64_t accepted() const { return accepted_; }
  uint64_t commands() const;

 private:
  std::atomic<uint64_t> accepted_ = 0;
  mutable internal::Mutex mutex_;
  std::map<uint64_t, Client*> clients_ ABSL_GUARDED_BY(mutex_);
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
  Waiters& waiters() { return waiters_; }
  // Also has the counts of connections and commands.
  ClientList& clients() { return clients_; }
  std::chrono::seconds uptime() const;
  // It is random, so that a client can tell that the server has restarted.
  const std::string& run_id() const { return run_id_; }
  SlowLog& slow_log() { return slow_log_; }
  Pulse& pulse() { return pulse_; }

  // The server turns away new connections while it has this many.
  size_t max_clients() const { return max_clients_; }
  void set_max_clients(size_t count) { max_clients_ = count; }
  // CONFIG SET holds this lock, so that two of them cannot leave a mix of their values.
  std::unique_lock<std::mutex> TakeTurnToConfigure() { return std::unique_lock(configuring_); }

  // Counters for one worker. They last as long as the service.
  Counters& NewCounters();
  Statistics StatisticsSinceStart();
  Statistics StatisticsSinceReset();
  void ResetStatistics();
  // What `Stats::expired` was at the last reset.
  uint64_t expired_at_reset() const { return expired_at_reset_; }

  // The server calls this for each connection that it turns away, so that INFO can tell.
  void CountRejectedConnection() { ++rejected_connections_; }

  // Notes that a script called a command, or a subcommand, that the table lacks. The application
  // may well swallow the error, so the log has to tell.
  void NoteMissedCommand(std::string_view word);
  // A log line for each command that has been noted for the first time since the last call.
  std::vector<std::string> DescribeMissedCommands();

 private:
  Statistics Sum() ABSL_EXCLUSIVE_LOCKS_REQUIRED(statistics_mutex_);

  Pulse pulse_;
  Store& store_;
  internal::Engine& engine_;
  const Settings settings_;
  const CommandTable commands_{settings_.more_commands, settings_.renames};
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  const std::string run_id_;
  Broker broker_;
  Waiters waiters_;
  ClientList clients_;
  std::atomic<uint64_t> rejected_connections_ = 0;
  std::atomic<size_t> max_clients_ = ServerLimits().clients;
  std::mutex configuring_;
  SlowLog slow_log_{settings_.limits.slow_command_time, settings_.limits.slow_commands};

  internal::Mutex statistics_mutex_;
  std::list<Counters> counters_ ABSL_GUARDED_BY(statistics_mutex_);
  Statistics at_reset_ ABSL_GUARDED_BY(statistics_mutex_);
  std::atomic<uint64_t> expired_at_reset_ = 0;

  internal::Mutex missed_mutex_;
  // Results of KnownCommandName, each at most once.
  std::vector<std::string_view> missed_ ABSL_GUARDED_BY(missed_mutex_);
  size_t missed_described_ ABSL_GUARDED_BY(missed_mutex_) = 0;
};

}  // namespace once::resp

#endif  // ONCE_RESP_SERVICE_H_
