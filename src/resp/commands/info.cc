// The INFO command.

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "resp/worker.h"

namespace once::resp {
namespace {

// What the sections are written from, and to.
struct Report {
  void Add(const absl::AlphaNum& name, const absl::AlphaNum& value) {
    const size_t start = text.size();
    absl::StrAppend(&text, name, ":", value);
    // Spring reads the text as Java properties, in which a backslash starts an escape.
    std::replace_if(
        text.begin() + static_cast<ptrdiff_t>(start), text.end(),
        [](char c) { return c == '\\' || c == '\r' || c == '\n'; }, ' ');
    text += "\r\n";
  }

  Service& service;
  const Stats stats;
  const Statistics counts;
  std::string text;
};

std::string Human(uint64_t bytes) {
  auto amount = static_cast<double>(bytes);
  const char* unit = "BKMGTPE";
  for (; amount >= 1024; ++unit) amount /= 1024;
  return absl::StrFormat("%.*f%c", *unit == 'B' ? 0 : 2, amount, *unit);
}

uint64_t ResidentBytes() {
  uint64_t size = 0;
  uint64_t resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
}

void Server(Report& report) {
  const int64_t uptime = report.service.uptime().count();
  report.Add("redis_version", std::string(kRedisVersion));
  report.Add("once_version", ONCE_VERSION);
  report.Add("redis_mode", "standalone");
  report.Add("arch_bits", 8 * sizeof(void*));
  report.Add("process_id", getpid());
  report.Add("run_id", report.service.run_id());
  report.Add("tcp_port", report.service.settings().port);
  report.Add("uptime_in_seconds", uptime);
  report.Add("uptime_in_days", uptime / 86400);
}

void Clients(Report& report) {
  report.Add("connected_clients", report.service.clients().connected());
  report.Add("maxclients", report.service.max_clients());
  report.Add("blocked_clients", report.service.waiters().count());
}

void Memory(Report& report) {
  report.Add("used_memory", report.stats.memory_bytes);
  report.Add("used_memory_human", Human(report.stats.memory_bytes));
  report.Add("used_memory_rss", ResidentBytes());
  report.Add("maxmemory", report.stats.max_memory_bytes);
  report.Add("maxmemory_human", Human(report.stats.max_memory_bytes));
  report.Add("maxmemory_policy", "noeviction");
}

void Persistence(Report& report) {
  const absl::Status& status = report.stats.write_status;
  report.Add("loading", 0);
  report.Add("aof_enabled", report.stats.durable ? 1 : 0);
  report.Add("aof_last_write_status",
             status.ok() || status == internal::MemoryFullError() ? "ok" : "err");
  report.Add("aof_last_bgrewrite_status", report.stats.compaction_status.ok() ? "ok" : "err");
  report.Add("aof_current_size", report.stats.disk_bytes);
  report.Add("aof_rewrites", report.stats.compactions);
}

void Totals(Report& report) {
  Service& service = report.service;
  report.Add("total_connections_received", report.counts.connections);
  report.Add("total_commands_processed", report.counts.commands);
  report.Add("rejected_connections", report.counts.rejected_connections);
  // Another client may have reset the statistics since `stats` was read.
  const uint64_t expired = report.stats.expired;
  report.Add("expired_keys", expired - std::min(expired, service.expired_at_reset()));
  report.Add("evicted_keys", 0);
  report.Add("pubsub_channels", service.broker().topics(Topic::kChannel));
  report.Add("pubsub_patterns", service.broker().topics(Topic::kPattern));
  const auto& errors = report.counts.errors;
  report.Add("total_error_replies", std::reduce(errors.begin(), errors.end()));
}

void Replication(Report& report) {
  report.Add("role", "master");
  report.Add("connected_slaves", 0);
}

void Cpu(Report& report) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](timeval t) { return absl::StrFormat("%d.%06d", t.tv_sec, t.tv_usec); };
  report.Add("used_cpu_sys", seconds(usage.ru_stime));
  report.Add("used_cpu_user", seconds(usage.ru_utime));
}

void CommandStats(Report& report) {
  for (const auto& [name, counts] : report.counts.by_command) {
    if (counts.calls == 0 && counts.rejected == 0) continue;
    const double mean = counts.calls == 0
                            ? 0
                            : static_cast<double>(counts.nanos) / static_cast<double>(counts.calls);
    report.Add(Join({"cmdstat_", name}),
               absl::StrFormat(
                   "calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
                   counts.calls, counts.nanos / 1000, mean / 1000, counts.rejected, counts.failed));
  }
}

void ErrorStats(Report& report) {
  for (size_t i = 0; i < std::size(kErrorCodes); ++i) {
    const uint64_t count = report.counts.errors[i];
    if (count > 0) report.Add(Join({"errorstat_", kErrorCodes[i]}), absl::StrCat("count=", count));
  }
}

void Once(Report& report) {
  const Stats& stats = report.stats;
  const auto text = [](const absl::Status& status) {
    return status.ok() ? "ok" : std::string(status.message());
  };
  report.Add("once_write_status", text(stats.write_status));
  report.Add("once_compaction_status", text(stats.compaction_status));
  report.Add("once_failed_compactions", stats.failed_compactions);
  report.Add("once_recovered", stats.recovered ? 1 : 0);
  report.Add("once_tokens", stats.tokens);
  report.Add("once_requests", stats.requests);
  report.Add("once_records", stats.records);
  report.Add("once_locks", stats.locks);
  report.Add("once_tickets", stats.tickets);
  report.Add("once_codes", stats.codes);
  report.Add("once_tickets_issued", stats.tickets_issued);
  report.Add("once_tickets_redeemed", stats.tickets_redeemed);
  report.Add("once_tickets_rotated", stats.tickets_rotated);
  report.Add("once_tickets_reused", stats.tickets_reused);
  report.Add("once_codes_issued", stats.codes_issued);
  report.Add("once_codes_verified", stats.codes_verified);
  report.Add("once_codes_wrong", stats.codes_wrong);
  report.Add("once_code_lockouts", stats.code_lockouts);
  report.Add("once_issued", stats.issued);
  report.Add("once_consumed", stats.consumed);
  report.Add("once_refused", stats.refused);
  report.Add("once_expired", stats.expired);
  report.Add("once_replayed", stats.replayed);
  report.Add("once_mismatched", stats.mismatched);
  report.Add("once_stale_completions", stats.stale_completions);
  report.Add("once_unknown_requests", stats.unknown_requests);
  report.Add("once_oldest_unknown_age_ms", stats.oldest_unknown_age.count());
  report.Add("once_refused_for_space", stats.refused_for_space);
  report.Add("once_table_bytes", stats.table_bytes);
  report.Add("once_expiry_lag_ms", stats.expiry_lag.count());
  report.Add("once_lock_contentions", stats.lock_contentions);
  report.Add("once_syncs", stats.syncs);
  report.Add("once_sync_time_usec", stats.sync_time.count());
}

void Cluster(Report& report) { report.Add("cluster_enabled", 0); }

void Keyspace(Report& report) {
  for (int number = 0; number < internal::kDatabases; ++number) {
    const internal::Census census = report.service.engine().census(internal::Database(number));
    if (census.entries == 0) continue;
    // Exporters need avg_ttl to be there. Redis too says 0 when it has no estimate.
    report.Add(absl::StrCat("db", number),
               absl::StrCat("keys=", census.entries, ",expires=", census.expiring, ",avg_ttl=0"));
  }
}

constexpr struct {
  std::string_view name;
  std::string_view title;
  void (*write)(Report&);
  bool by_default = true;
} kSections[] = {
    {"server", "Server", Server},
    {"clients", "Clients", Clients},
    {"memory", "Memory", Memory},
    {"persistence", "Persistence", Persistence},
    {"stats", "Stats", Totals},
    {"replication", "Replication", Replication},
    {"cpu", "CPU", Cpu},
    {"commandstats", "Commandstats", CommandStats, false},
    {"errorstats", "Errorstats", ErrorStats},
    {"once", "Once", Once},
    {"cluster", "Cluster", Cluster},
    {"keyspace", "Keyspace", Keyspace},
};

}  // namespace

void Info(Call& call) {
  const Args wanted = call.args.subspan(1);
  const auto asks_for = [&](std::string_view name) {
    return std::ranges::any_of(wanted, [&](std::string_view word) { return Is(word, name); });
  };
  const bool usual = wanted.empty() || asks_for("default");
  const bool all = asks_for("all") || asks_for("everything");
  Service& service = call.worker.service();
  Report report{service, service.store().stats(), service.StatisticsSinceReset(), ""};
  for (const auto& section : kSections) {
    if (!all && !(usual && section.by_default) && !asks_for(section.name)) continue;
    report.text += Join({report.text.empty() ? "# " : "\r\n# ", section.title, "\r\n"});
    section.write(report);
  }
  call.reply.Verbatim(report.text);
}

}  // namespace once::resp
