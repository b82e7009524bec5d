#include "once/server.h"

#include <sys/resource.h>

#include <algorithm>
#include <new>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "api/backend.h"
#include "api/events.h"
#include "base/out_of_memory.h"
#include "once/monitoring.h"
#include "resp/script/commands.h"
#include "resp/service.h"
#include "server/addresses.h"
#include "server/listeners.h"
#include "server/loops.h"
#include "server/metrics.h"
#include "server/stream.h"

namespace once {
namespace {

// Clients must not use up the descriptors that the journal needs for its next file.
size_t ReservedFiles(unsigned io_threads) { return 64 + size_t{2} * io_threads; }

size_t ClientsThatFit(unsigned io_threads) {
  rlimit files = {};
  getrlimit(RLIMIT_NOFILE, &files);
  return files.rlim_cur - std::min<size_t>(files.rlim_cur, ReservedFiles(io_threads));
}

absl::Status FitClientsToOpenFiles(ServerOptions& options) {
  const size_t reserved = ReservedFiles(options.io_threads);
  const size_t fit = ClientsThatFit(options.io_threads);
  if (fit == 0) {
    return absl::FailedPreconditionError(
        absl::StrCat("the limit on open files (ulimit -n) must be above ", reserved));
  }
  if (fit < options.limits.clients) {
    options.limits.clients = fit;
    options.log(absl::StrCat("maxclients is lowered to ", fit,
                             ", since the limit on open files (ulimit -n) is ", fit + reserved));
  }
  return absl::OkStatus();
}

absl::Status CheckRenames(const ServerOptions& options) {
  resp::CommandTable table(resp::ScriptCommands());
  for (const auto& [from, to] : options.renamed_commands) {
    if (const absl::Status status = table.Rename(from, to); !status.ok()) {
      return absl::InvalidArgumentError(absl::StrCat("rename-command: ", status.message()));
    }
  }
  return absl::OkStatus();
}

// CONFIG GET tells what is in force, which need not be what a configuration file asked for.
resp::Settings RespSettings(const ServerOptions& options, const Stats& store_stats) {
  const ServerLimits& limits = options.limits;
  resp::Settings settings;
  settings.password = options.password;
  settings.password_digests = options.password_digests;
  settings.renames = options.renamed_commands;
  settings.port = options.port.value_or(options.tls.port.value_or(0));
  settings.shutdown = options.on_shutdown;
  settings.adjustable_limits = options.adjustable_limits;
  settings.clients_that_fit = [threads = options.io_threads] { return ClientsThatFit(threads); };

  settings.limits.word_bytes = limits.word_bytes;
  settings.limits.command_bytes = limits.input_bytes;
  settings.limits.transaction_bytes = limits.transaction_bytes;
  settings.limits.subscriber_bytes = limits.subscriber_bytes;
  settings.limits.all_subscribers_bytes = limits.all_subscribers_bytes;
  settings.limits.script_time = limits.script_time;
  settings.limits.slow_command_time = limits.slow_command_time;
  settings.limits.slow_commands = limits.slow_commands;

  settings.config = {
      {"appendfsync", store_stats.durable ? "always" : "no"},
      {"appendonly", store_stats.durable ? "yes" : "no"},
      {"bind", absl::StrJoin(options.bind, " ")},
      {"busy-reply-threshold", absl::StrCat(limits.script_time.count())},
      {"client-query-buffer-limit", absl::StrCat(limits.input_bytes)},
      {"cluster-enabled", "no"},
      {"databases", "16"},
      {"io-threads", absl::StrCat(options.io_threads)},
      {"maxmemory-clients", absl::StrCat(limits.all_clients_bytes)},
      {"maxmemory-policy", "noeviction"},
      {"maxmemory-subscribers", absl::StrCat(limits.all_subscribers_bytes)},
      {"notify-keyspace-events", ""},
      {"port", absl::StrCat(options.port.value_or(0))},
      {"protected-mode", options.protected_mode ? "yes" : "no"},
      {"proto-max-bulk-len", absl::StrCat(limits.word_bytes)},
      {"save", ""},
      {"tcp-keepalive", absl::StrCat(options.tcp_keepalive.count())},
      {"timeout", absl::StrCat(limits.idle_timeout.count())},
      {"tls-port", absl::StrCat(options.tls.port.value_or(0))},
      {"unixsocket", options.unix_socket},
  };
  settings.config.insert(options.reported_config.begin(), options.reported_config.end());
  return resp::WithScripts(std::move(settings));
}

}  // namespace

class Server::Impl {
 public:
  Impl(const Store& store, ServerOptions options) : store_(store), options_(std::move(options)) {
    if (!options_.log) options_.log = [](std::string_view) {};
    server::FitToMachine(options_);
  }

  ~Impl() {
    {
      const internal::MutexLock lock(listeners_mutex_);
      listeners_.reset();
    }
    if (!loops_) return;
    loops_->Stop();
    internal::WithinMemory([this] { LogNews(); });
  }

  absl::Status Start() {
    if (store_.backend().engine() == nullptr) {
      return absl::InvalidArgumentError("a server needs a local store");
    }
    const auto addresses = server::ChooseAddresses(options_);
    if (!addresses.ok()) return addresses.status();
    absl::StatusOr<server::TlsContext> tls = server::MakeTlsContext(options_.tls);
    if (!tls.ok()) return tls.status();
    tls_ = *std::move(tls);

    listeners_.emplace(options_, server::HttpPages{{"/metrics", [this] { return Metrics(); }},
                                                   {"/health", [this] { return Health(); }}});
    absl::Status status = CheckRenames(options_);
    if (status.ok()) status = FitClientsToOpenFiles(options_);
    if (status.ok()) status = listeners_->Open(*addresses);
    if (status.ok()) status = StartLoops();
    if (!status.ok()) return status;
    listeners_->Start([this](server::Arrival arrival) { loops_->Admit(std::move(arrival)); },
                      [this] { return Tick(); });
    return absl::OkStatus();
  }

  const server::Listeners& listeners() const { return *listeners_; }

 private:
  absl::Status StartLoops() {
    if (options_.port) options_.port = listeners_->port();
    if (options_.tls.port) options_.tls.port = listeners_->tls_port();
    loops_.emplace(store_, options_, RespSettings(options_, store_.stats()), tls_.get());
    return loops_->Start([this] {
      const internal::MutexLock lock(listeners_mutex_);
      if (listeners_) listeners_->ResumeTicks();
    });
  }

  // Returns whether another tick is needed. The end of a trouble is logged even with no clients.
  bool Tick() {
    const bool needed = loops_->Tick();
    LogNews();
    if (options_.on_tick) options_.on_tick();
    return needed || store_changes_.failing();
  }

  void LogNews() {
    for (const std::string& line : loops_->service().DescribeMissedCommands()) options_.log(line);
    const uint64_t evicted = loops_->shared().evicted_clients;
    if (const uint64_t lately = evicted - std::exchange(evictions_logged_, evicted)) {
      options_.log(absl::StrCat("closed ", lately, " client(s) to stay within maxmemory-clients"));
    }
    // A store with a callback of its own reports its events itself.
    const internal::Engine& engine = loops_->service().engine();
    if (engine.options().on_event) return;
    store_changes_.Report(engine.stats(),
                          [this](const StoreEvent& event) { options_.log(event.message); });
  }

  server::HttpPage Health() const {
    const absl::Status status = once::Health(store_);
    if (status.ok()) return {"ok\n"};
    return {absl::StrCat(status.message(), "\n"), "503 Service Unavailable"};
  }

  server::HttpPage Metrics() {
    return {PrometheusText(store_) + server::PrometheusText(loops_->shared())};
  }

  // Each member uses those above it, so they are destroyed from the bottom up.
  Store store_;
  ServerOptions options_;
  server::TlsContext tls_;
  internal::Mutex listeners_mutex_;  // Keeps the loops from `listeners_` while it is destroyed.
  std::optional<server::Loops> loops_;
  std::optional<server::Listeners> listeners_;

  // Used on the listeners' thread, until that has ended.
  uint64_t evictions_logged_ = 0;
  internal::Changes store_changes_;
};

absl::StatusOr<Server> Server::Start(const Store& store, ServerOptions options) {
  try {
    auto impl = std::make_unique<Impl>(store, std::move(options));
    if (absl::Status status = impl->Start(); !status.ok()) return status;
    return Server(std::move(impl));
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError(
        "cannot start the server: out of memory or threads; lower io-threads, or raise the limits");
  } catch (const std::system_error& error) {  // Asio's, for want of a descriptor.
    return absl::ResourceExhaustedError(absl::StrCat("cannot start the server: ", error.what()));
  }
}

absl::Status Server::Validate(const ServerOptions& options) {
  absl::Status status = server::ChooseAddresses(options).status();
  status.Update(server::MakeTlsContext(options.tls).status());
  status.Update(CheckRenames(options));
  return status;
}

Server::Server(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Server::Server(Server&&) noexcept = default;
Server& Server::operator=(Server&&) noexcept = default;
Server::~Server() = default;

uint16_t Server::port() const { return impl_->listeners().port(); }
uint16_t Server::tls_port() const { return impl_->listeners().tls_port(); }
uint16_t Server::metrics_port() const { return impl_->listeners().metrics_port(); }

std::string Server::Describe() const { return absl::StrJoin(impl_->listeners().places(), ", "); }

}  // namespace once
