#include "server/resp_settings.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace once::server {

resp::Settings RespSettings(const ServerOptions& options, const Stats& store_stats) {
  const ServerLimits& limits = options.limits;
  resp::Settings settings;
  settings.password = options.password;
  settings.password_digests = options.password_digests;
  settings.renames = options.renamed_commands;
  settings.port = options.port.value_or(options.tls.port.value_or(0));
  settings.shutdown = options.on_shutdown;

  settings.limits.word_bytes = limits.word_bytes;
  settings.limits.command_bytes = limits.input_bytes;
  settings.limits.transaction_bytes = limits.transaction_bytes;
  settings.limits.subscriber_bytes = limits.subscriber_bytes;
  settings.limits.all_subscribers_bytes = limits.all_subscribers_bytes;
  settings.limits.script_time = limits.script_time;

  settings.config = {
      {"appendfsync", store_stats.durable ? "always" : "no"},
      {"appendonly", store_stats.durable ? "yes" : "no"},
      {"bind", absl::StrJoin(options.bind, " ")},
      {"busy-reply-threshold", absl::StrCat(limits.script_time.count())},
      {"client-query-buffer-limit", absl::StrCat(limits.input_bytes)},
      {"cluster-enabled", "no"},
      {"databases", "16"},
      {"io-threads", absl::StrCat(options.io_threads)},
      {"maxclients", absl::StrCat(limits.clients)},
      {"maxmemory", absl::StrCat(store_stats.max_memory_bytes)},
      {"maxmemory-clients", absl::StrCat(limits.all_clients_bytes)},
      {"maxmemory-policy", "noeviction"},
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
  return settings;
}

}  // namespace once::server
