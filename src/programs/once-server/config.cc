#include "programs/once-server/config.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace once::server {

namespace {

// A directive of Redis or Valkey that has no counterpart here.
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

// A directive that only tunes Redis is no problem. Any other is unknown, or asks for something that
// an application may rely on and would not get.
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

using enum Config::Action;

struct ActionFlag {
  const char* flag;
  const char* short_flag;
  Config::Action action;
  const char* help;
};

constexpr ActionFlag kActionFlags[] = {
    {"--check", nullptr, kCheck, "Verify the data of a stopped server. Changes nothing."},
    {"--salvage", nullptr, kSalvage,
     "Make damaged data usable, dropping what may have been spent."},
    {"--test-config", nullptr, kTestConfig, "Check the configuration and exit."},
    {"--version", "-v", kVersion, "Print the version."},
    {"--help", "-h", kHelp, "Print this."},
};

const ActionFlag* FindActionFlag(const std::string& argument) {
  for (const ActionFlag& flag : kActionFlags) {
    if (argument == flag.flag || (flag.short_flag && argument == flag.short_flag)) return &flag;
  }
  return nullptr;
}

// Returns the other arguments. A short flag counts only in first place, as it may be a value.
absl::StatusOr<std::vector<std::string>> TakeAction(std::span<const std::string> arguments,
                                                    Config& config) {
  std::vector<std::string> others;
  for (const std::string& argument : arguments) {
    const ActionFlag* flag = FindActionFlag(argument);
    if (flag == nullptr || !(others.empty() || argument.starts_with("--"))) {
      others.push_back(argument);
    } else if (config.action == kServe) {
      config.action = flag->action;
    } else {
      return absl::InvalidArgumentError(absl::StrCat(argument, ": give one action at a time"));
    }
  }
  return others;
}

Problem ApplyOne(const Directive& directive, Config& config) {
  const std::span<const Setting> settings = Settings();
  const auto setting = std::ranges::find_if(
      settings, [&](const Setting& candidate) { return directive.name == candidate.name; });
  Problem problem;
  if (setting != settings.end()) {
    problem = setting->apply(directive.values, config);
  } else if (problem = WhyNotToIgnore(directive); !problem) {
    config.ignored.insert(directive.name);
  }
  // After `user`, a password's digest starts with the same sign.
  const auto is_comment = [&](const std::string& value) {
    return directive.name == "user" ? value == "#" : value.starts_with('#');
  };
  if (problem && std::ranges::any_of(directive.values, is_comment)) {
    *problem += " (a comment needs a line of its own)";
  }
  return problem;
}

absl::Status ApplyIfRead(const absl::StatusOr<Directives>& directives, Config& config) {
  return directives.ok() ? Apply(*directives, config) : directives.status();
}

// An empty secret is a mistake in a deployment, not a wish to have no password.
absl::Status UseSecret(std::string secret, const std::string& source, Config& config) {
  while (secret.ends_with('\n') || secret.ends_with('\r')) secret.pop_back();
  if (secret.empty() || secret.find_first_of(std::string_view("\n\0", 2)) != std::string::npos) {
    return absl::InvalidArgumentError(absl::StrCat(source, " must hold one line: the password"));
  }
  config.SetPassword(std::move(secret));
  return absl::OkStatus();
}

absl::Status ReadPasswordFile(Config& config) {
  if (config.password_file.empty()) return absl::OkStatus();
  absl::StatusOr<std::string> text = ReadSmallFile(config.password_file);
  if (!text.ok()) return text.status();
  return UseSecret(*std::move(text), config.password_file, config);
}

std::string HelpLine(const std::string& left, const char* help) {
  constexpr size_t kWidth = 33;
  const std::string gap = left.size() < kWidth ? "" : "\n" + std::string(kWidth + 2, ' ');
  return absl::StrFormat("  %-*s%s%s\n", kWidth, left, gap, help);
}

}  // namespace

void Config::SetPassword(std::string password) {
  if (!password.empty()) server.password_digests.clear();
  server.password = std::move(password);
  password_file.clear();
  password_note = nullptr;
}

absl::Status Apply(const Directives& directives, Config& config) {
  for (const bool users : {false, true}) {
    for (const Directive& directive : directives) {
      if ((directive.name == "user") != users) continue;
      if (Problem problem = ApplyOne(directive, config)) return directive.Error(*problem);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Config> LoadConfig(std::span<const std::string> arguments,
                                  const char* environment_password) {
  Config config;
  const absl::StatusOr<std::vector<std::string>> others = TakeAction(arguments, config);
  if (!others.ok()) return others.status();
  if (config.action == kHelp || config.action == kVersion) return config;

  std::span<const std::string> flags = *others;
  absl::Status status;
  if (!flags.empty() && !flags.front().starts_with('-')) {
    status = ApplyIfRead(ReadDirectives(flags.front()), config);
    flags = flags.subspan(1);
  }
  if (status.ok() && environment_password != nullptr) {
    status = UseSecret(environment_password, "ONCE_REQUIREPASS", config);
  }
  if (status.ok()) status = ApplyIfRead(ParseFlags(flags), config);
  if (status.ok()) status = ReadPasswordFile(config);
  if (!status.ok()) return status;
  return config;
}

std::string Usage() {
  std::string text =
      "once-server: one-time tokens and idempotency keys for Redis clients.\n\n"
      "usage: once-server [FILE] [--SETTING VALUE]...\n\n"
      "  once-server                              durable, in ./once-data, on 127.0.0.1:6379\n"
      "  once-server --appendonly no --save \"\"    in memory only\n"
      "  once-server redis.conf --port 6380       a Redis file, with one setting overridden\n\n"
      "Settings. In FILE, write one a line without the dashes. A SIZE is like 256mb.\n";
  for (const Setting& setting : Settings()) {
    if (setting.help == nullptr) continue;
    text += HelpLine(absl::StrCat("--", setting.name, " ", setting.value), setting.help);
  }
  text += "\nInstead of serving:\n";
  for (const ActionFlag& flag : kActionFlags) text += HelpLine(flag.flag, flag.help);
  return text;
}

}  // namespace once::server
