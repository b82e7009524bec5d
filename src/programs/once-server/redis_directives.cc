#include "programs/once-server/redis_directives.h"

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace once::server {
namespace {

struct Unsupported {
  const char* name;
  const char* harmless_value;  // The value that switches the feature off, if there is one.
  const char* reason;
};

constexpr const char* kNoReplicas =
    "once-server does not replicate, since a replica that lags would revive spent tokens";
constexpr const char* kNoUsers =
    "once-server has no ACL users, so their restrictions would not hold; use requirepass";

constexpr Unsupported kUnsupported[] = {
    {"replicaof", "no one", kNoReplicas},
    {"slaveof", "no one", kNoReplicas},
    {"min-replicas-to-write", "0", kNoReplicas},
    {"min-slaves-to-write", "0", kNoReplicas},
    {"sentinel", nullptr, kNoReplicas},
    {"cluster-enabled", "no",
     "once-server has no cluster mode, so each node would accept the same claim"},
    {"aclfile", "", kNoUsers},
    {"tls-auth-clients-user", "off", kNoUsers},
    {"maxmemory-policy", "noeviction",
     "once-server never evicts, since a forgotten claim lets its duplicate run; use noeviction"},
    {"notify-keyspace-events", "", "once-server sends no keyspace notifications"},
    {"loadmodule", nullptr, "once-server does not load modules"},
    {"unixsocketgroup", "", "the socket takes the server's group; run the server in that group"},
    {"import-mode", "no", "once-server always expires keys; copy data in with once-import"},
    {"rdma-port", "0", "once-server does not listen on RDMA"},
};

// From Redis 8.8 and Valkey 9.1. A star stands for any ending.
constexpr const char* kTuningNames =
    "acl-pubsub-default acllog-max-len active-defrag-* active-expire-effort activedefrag "
    "activerehashing always-show-logo aof-* aof_rewrite_cpulist appendfsync array-* "
    "auto-aof-rewrite-* availability-zone bgsave-cpulist bgsave_cpulist bind-source-addr "
    "bio-cpulist bio_cpulist cluster-* commandlog-* crash-log-enabled crash-memcheck-enabled "
    "daemonize disable-thp dual-channel-replication-enabled dynamic-hz enable-debug-command "
    "enable-module-command enable-protected-configs extended-redis-compatibility hash-max-* "
    "hash-seed hide-user-data-from-log hll-sparse-max-bytes hz ignore-warnings "
    "io-threads-do-reads jemalloc-bg-thread key-memory-histograms latency-* lazyfree-* lfu-* "
    "list-compress-depth list-max-* locale-collate log-format log-timestamp-format logfile "
    "loglevel lookahead masterauth masteruser max-new-* maxmemory-eviction-tenacity "
    "maxmemory-samples min-replicas-max-lag min-slaves-max-lag mptcp no-appendfsync-on-rewrite "
    "oom-score-adj oom-score-adj-values pidfile prefetch-batch-max-size primaryauth primaryuser "
    "proc-title-template propagation-error-behavior rdb-* rdbchecksum rdbcompression rdma-* repl-* "
    "replica-* sanitize-dump-payload server-cpulist server_cpulist set-max-* set-proc-title "
    "shutdown-on-sigint shutdown-on-sigterm slave-* slot-migration-* slowlog-* socket-mark-id "
    "stop-writes-on-bgsave-error stream-* supervised syslog-* tcp-backlog "
    "tls-auto-reload-interval tls-client-* tls-cluster tls-dh-params-file "
    "tls-prefer-server-ciphers tls-replication tls-session-* tracking-table-max-keys vset-* "
    "zset-max-* ";

bool OnlyTunesRedis(const std::string& name) {
  for (absl::string_view pattern : absl::StrSplit(kTuningNames, ' ', absl::SkipEmpty())) {
    if (absl::ConsumeSuffix(&pattern, "*") ? absl::StartsWith(name, pattern) : name == pattern) {
      // The name goes to the log.
      return name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string::npos;
    }
  }
  return false;
}

}  // namespace

Problem WhyNotToIgnore(const Directive& directive) {
  for (const auto& [name, harmless_value, reason] : kUnsupported) {
    if (directive.name != name) continue;
    const std::string value = absl::StrJoin(directive.values, " ");
    if (harmless_value == nullptr || !absl::EqualsIgnoreCase(value, harmless_value)) return reason;
    return std::nullopt;
  }
  if (OnlyTunesRedis(directive.name)) return std::nullopt;
  if (directive.name == "databases") {
    int count = 0;
    return ReadNumber(directive.values, 1, 16, count);
  }
  if (absl::StrContains(directive.name, '=')) return "write the name, a space and the value";
  return "unknown setting; once-server --help lists them";
}

}  // namespace once::server
