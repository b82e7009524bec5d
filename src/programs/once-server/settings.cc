// The table of settings, and how each one changes a Config.

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "programs/once-server/config.h"
#include "resp/command_table.h"
#include "resp/script/commands.h"

namespace once::server {
namespace {

constexpr uint64_t kYearSeconds = 365 * 24 * 3600;
constexpr uint64_t kMaxKeepaliveSeconds = 32767;  // Linux's limit.

// Redis reads 0 as "no limit". Everything is bounded here, so it stands for the default.
template <size_t ServerLimits::* kLimit>
Problem SetLimit(Values values, Config& config) {
  constexpr size_t kMinBytes = 64 << 10;
  size_t bytes = 0;
  if (Problem problem = ReadSize(values, bytes)) return problem;
  if (bytes != 0 && bytes < kMinBytes) return "takes at least 64kb, or 0 for the default";
  config.server.limits.*kLimit = bytes != 0 ? bytes : Config().server.limits.*kLimit;
  return std::nullopt;
}

template <std::chrono::seconds ServerLimits::* kTimeout>
Problem SetTimeout(Values values, Config& config) {
  return ReadNumber(values, 0, kYearSeconds, config.server.limits.*kTimeout);
}

template <std::string Config::* kText>
Problem SetText(Values values, Config& config) {
  return ReadText(values, config.*kText);
}

template <std::string TlsOptions::* kText>
Problem SetTlsText(Values values, Config& config) {
  return ReadText(values, config.server.tls.*kText);
}

Problem SetBind(Values values, Config& config) {
  config.server.bind = Words(values);
  const auto is_comment = [](const std::string& word) { return word.starts_with('#'); };
  if (config.server.bind.empty() || std::ranges::any_of(config.server.bind, is_comment)) {
    return "takes addresses";
  }
  return std::nullopt;
}

Problem SetSave(Values values, Config& config) {
  const std::vector<std::string> words = Words(values);
  const auto is_number = [](const std::string& word) {
    return std::ranges::all_of(word, absl::ascii_isdigit);
  };
  if (words.size() % 2 != 0 || !std::ranges::all_of(words, is_number)) {
    return "takes \"\", or pairs of seconds and changes";
  }
  config.save = !words.empty();
  return std::nullopt;
}

Problem SetPassword(Values values, Config& config) {
  std::string password;
  if (Problem problem = ReadText(values, password)) return problem;
  config.SetPassword(std::move(password));
  return std::nullopt;
}

Problem SetRename(Values values, Config& config) {
  if (values.size() != 2) return "takes a command, and its new name or \"\"";
  resp::Renames& renames = config.server.renamed_commands;
  const absl::Status status =
      resp::CommandTable(resp::ScriptCommands(), renames).Rename(values[0], values[1]);
  if (!status.ok()) return std::string(status.message());
  renames.emplace_back(values[0], values[1]);
  return std::nullopt;
}

Problem SetMustExist(Values values, Config& config) {
  if (!values.empty()) return ReadYesNo(values, config.must_exist);
  config.must_exist = true;
  return std::nullopt;
}

Problem SetPasswordFile(Values values, Config& config) {
  if (values.size() == 1 && values[0].empty()) return "takes a path";
  return ReadText(values, config.password_file);
}

Problem SetClientCertificate(Values values, Config& config) {
  using enum TlsOptions::ClientCertificate;
  bool required = false;
  if (values.size() == 1 && absl::EqualsIgnoreCase(values[0], "optional")) {
    config.server.tls.client_certificate = kOptional;
  } else if (ReadYesNo(values, required)) {
    return "takes yes, no or optional";
  } else {
    config.server.tls.client_certificate = required ? kRequired : kIgnored;
  }
  return std::nullopt;
}

Problem SetTlsProtocols(Values values, Config& config) {
  const std::vector<std::string> words = Words(values);
  TlsOptions& tls = config.server.tls;
  tls.allow_tls12 = tls.allow_tls13 = words.empty();
  for (const std::string& word : words) {
    if (absl::EqualsIgnoreCase(word, "TLSv1.2")) {
      tls.allow_tls12 = true;
    } else if (absl::EqualsIgnoreCase(word, "TLSv1.3")) {
      tls.allow_tls13 = true;
    } else {
      return "takes TLSv1.2, TLSv1.3 or both";
    }
  }
  return std::nullopt;
}

// Groups of a class, a hard limit, a soft limit and its seconds. Only the hard limit applies.
Problem SetOutputLimits(Values values, Config& config) {
  constexpr const char* kForm = "takes normal, pubsub or replica, two sizes, and seconds";
  const std::vector<std::string> words = Words(values);
  if (words.empty() || words.size() % 4 != 0) return kForm;
  for (Values rest = words; !rest.empty(); rest = rest.subspan(4)) {
    size_t unused = 0;
    if (ReadSize(rest.subspan(2, 1), unused) || ReadSize(rest.subspan(3, 1), unused)) return kForm;
    const std::string kind = absl::AsciiStrToLower(rest[0]);
    if (kind == "replica" || kind == "slave") continue;
    if (kind != "normal" && kind != "pubsub") return kForm;
    const auto set = kind == "normal" ? SetLimit<&ServerLimits::output_bytes>
                                      : SetLimit<&ServerLimits::subscriber_bytes>;
    if (Problem problem = set(rest.subspan(1, 1), config)) return problem;
  }
  return std::nullopt;
}

Problem SetScriptTime(Values values, Config& config) {
  return ReadNumber(values, 1, 3'600'000, config.server.limits.script_time);
}

Problem SetSlowCommandTime(Values values, Config& config) {
  const int64_t time = values.size() == 1 ? resp::ParseInteger(values[0]).value_or(-2) : -2;
  if (time < -1) return "takes a whole number of microseconds, or -1 for no slow log";
  config.server.limits.slow_command_time = std::chrono::microseconds(time);
  return std::nullopt;
}

constexpr Setting kSettings[] = {
    // Listening.
    {"bind", "ADDRESS...", "Where to listen. Default: 127.0.0.1.", SetBind},
    {"port", "PORT", "For plain text; 0 for none. Default: 6379.",
     [](Values v, Config& c) { return ReadPort(v, c.server.port); }},
    {"unixsocket", "PATH", "Also listen on a Unix socket.",
     [](Values v, Config& c) { return ReadText(v, c.server.unix_socket); }},
    {"unixsocketperm", "MODE", "Its permissions. Default: 600.",
     [](Values v, Config& c) { return ReadNumber(v, 1, 0777, c.server.unix_socket_mode, 8); }},
    {"metrics-port", "PORT", "Serve /metrics and /health over HTTP.",
     [](Values v, Config& c) { return ReadPort(v, c.server.metrics_port); }},
    {"io-threads", "COUNT", "Default: one for each CPU, up to 16.",
     [](Values v, Config& c) { return ReadNumber(v, 1, 256, c.server.io_threads); }},

    // Data.
    {"dir", "FOLDER", "Data goes in once-data under it. Default: the current one.",
     SetText<&Config::dir>},
    {"must-exist", "[yes|no]", "Refuse to start with a new, empty store. Default: no.",
     SetMustExist},
    {"store-marker", "FILE", "Made with the store. While it exists, no other is made.",
     SetText<&Config::store_marker>},
    {"appendonly", "yes|no", "With no, and --save \"\" too, nothing is kept on disk.",
     [](Values v, Config& c) { return ReadYesNo(v, c.appendonly); }},
    {"save", "\"\"", "See --appendonly.", SetSave},
    {"maxmemory", "SIZE", "Refuse new entries past it. Default: 75% of memory.",
     [](Values v, Config& c) { return ReadSize(v, c.max_memory_bytes); }},
    {"unknown-request-lifetime", "SECONDS",
     "Forget an unknown request after this. Default: 0, never.",
     [](Values v, Config& c) {
       return ReadNumber(v, 0, 100 * kYearSeconds, c.unknown_request_lifetime);
     }},
    {"ignore-redis-data", "yes|no", "Start an empty store beside Redis's files. Default: no.",
     [](Values v, Config& c) { return ReadYesNo(v, c.ignore_redis_data); }},
    {"dbfilename", "NAME", nullptr, SetText<&Config::redis_snapshot>},
    {"appenddirname", "NAME", nullptr, SetText<&Config::redis_log_folder>},
    {"appendfilename", "NAME", nullptr, SetText<&Config::redis_log>},

    // Access.
    {"requirepass", "PASSWORD", "Or set ONCE_REQUIREPASS, which ps does not show.", SetPassword},
    {"requirepass-file", "PATH", "Read the password from a file.", SetPasswordFile},
    {"user", "default RULE...", nullptr, SetUser},
    {"rename-command", "COMMAND NAME", "Give a command another name, or none with \"\".",
     SetRename},
    {"protected-mode", "yes|no", "Need a password to listen beyond loopback. Default: yes.",
     [](Values v, Config& c) { return ReadYesNo(v, c.server.protected_mode); }},
    {"tls-port", "PORT", "For TLS.",
     [](Values v, Config& c) { return ReadPort(v, c.server.tls.port); }},
    {"tls-cert-file", "PATH", "The server's certificate chain, as PEM.",
     SetTlsText<&TlsOptions::cert_file>},
    {"tls-key-file", "PATH", "Its private key.", SetTlsText<&TlsOptions::key_file>},
    {"tls-key-file-pass", "PASSWORD", "The pass phrase of that key.",
     SetTlsText<&TlsOptions::key_password>},
    {"tls-auth-clients", "yes|no|optional", "Need a certificate from clients. Default: yes.",
     SetClientCertificate},
    {"tls-ca-cert-file", "PATH", "The authorities that sign clients' certificates.",
     SetTlsText<&TlsOptions::ca_cert_file>},
    {"tls-ca-cert-dir", "FOLDER", "The same, as a hashed folder.",
     SetTlsText<&TlsOptions::ca_cert_dir>},
    {"tls-protocols", "VERSION...", "Default: TLSv1.2 TLSv1.3.", SetTlsProtocols},
    {"tls-ciphers", "LIST", "OpenSSL's cipher list for TLS 1.2.", SetTlsText<&TlsOptions::ciphers>},
    {"tls-ciphersuites", "LIST", "And for TLS 1.3.", SetTlsText<&TlsOptions::ciphersuites>},

    // Limits.
    {"maxclients", "COUNT", "Default: 10000.",
     [](Values v, Config& c) { return ReadNumber(v, 1, 10'000'000, c.server.limits.clients); }},
    {"proto-max-bulk-len", "SIZE", "One word of a command. Default: 64mb.",
     SetLimit<&ServerLimits::word_bytes>},
    {"client-query-buffer-limit", "SIZE",
     "One command, or all behind a blocking pop. Default: 128mb.",
     SetLimit<&ServerLimits::input_bytes>},
    {"client-transaction-limit", "SIZE", "What MULTI and WATCH hold. Default: 64mb.",
     SetLimit<&ServerLimits::transaction_bytes>},
    {"client-output-buffer-limit", "normal|pubsub SIZE 0 0",
     "Replies or messages not yet taken. Default: 64mb, 32mb.", SetOutputLimits},
    {"maxmemory-clients", "SIZE", "Buffers of all clients. Default: 1/8 of memory, 129mb to 1gb.",
     SetLimit<&ServerLimits::all_clients_bytes>},
    {"maxmemory-subscribers", "SIZE",
     "All waiting messages. Default: 1/32 of memory, 32mb to 256mb.",
     SetLimit<&ServerLimits::all_subscribers_bytes>},
    {"busy-reply-threshold", "MS", "Stop and undo a script after this. Default: 5000.",
     SetScriptTime},
    {"lua-time-limit", "MS", nullptr, SetScriptTime},
    {"login-timeout", "SECONDS", "For the TLS handshake and the password. Default: 30.",
     SetTimeout<&ServerLimits::login_timeout>},
    {"stall-timeout", "SECONDS", "Close a client that takes no replies. Default: 60.",
     SetTimeout<&ServerLimits::stall_timeout>},
    {"timeout", "SECONDS", "Close an idle client. Default: 0, never.",
     SetTimeout<&ServerLimits::idle_timeout>},
    {"tcp-keepalive", "SECONDS", "Probe a silent peer after this. Default: 300.",
     [](Values v, Config& c) {
       return ReadNumber(v, 0, kMaxKeepaliveSeconds, c.server.tcp_keepalive);
     }},
    {"shutdown-timeout", "SECONDS", "For clients to take their last replies. Default: 10.",
     SetTimeout<&ServerLimits::shutdown_timeout>},

    // The slow log.
    {"slowlog-log-slower-than", "MICROSECONDS", "For SLOWLOG; -1 for none. Default: 10000.",
     SetSlowCommandTime},
    {"slowlog-max-len", "COUNT", "The slow commands that are kept. Default: 128.",
     [](Values v, Config& c) {
       return ReadNumber(v, 0, INT64_MAX, c.server.limits.slow_commands);
     }},
};

}  // namespace

std::span<const Setting> Settings() { return kSettings; }

}  // namespace once::server
