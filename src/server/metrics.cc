#include "server/metrics.h"

#include <algorithm>
#include <chrono>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace once::server {
namespace {

std::string Seconds(std::chrono::duration<double> time) {
  return absl::StrFormat("%.12g", time.count());
}

class Page {
 public:
  // Prometheus's convention: a counter's name ends in _total.
  void Add(const char* name, const absl::AlphaNum& value, const char* help) {
    Declare(name, absl::EndsWith(name, "_total") ? "counter" : "gauge", help);
    Sample(name, value);
  }

  void Declare(const char* name, const char* type, const char* help) {
    absl::StrAppend(&text_, "# HELP once_", name, " ", help, "\n# TYPE once_", name, " ", type,
                    "\n");
  }

  void Sample(const std::string& series, const absl::AlphaNum& value) {
    absl::StrAppend(&text_, "once_", series, " ", value, "\n");
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

void AddEntries(const Stats& stats, Page& page) {
  page.Declare("entries", "gauge", "Entries held.");
  page.Sample(R"(entries{kind="token"})", stats.tokens);
  page.Sample(R"(entries{kind="key"})", stats.keys);
  page.Sample(R"(entries{kind="request"})", stats.requests);
  page.Sample(R"(entries{kind="record"})", stats.records);
  page.Sample(R"(entries{kind="lock"})", stats.locks);
  page.Add("issued_total", stats.issued, "Tokens issued.");
  page.Add("consumed_total", stats.consumed, "Consumes that won.");
  page.Add("refused_total", stats.refused, "Consumes that were refused.");
  page.Add("expired_total", stats.expired, "Entries reclaimed after their deadline.");
  page.Add("replayed_total", stats.replayed, "Duplicate requests given the stored response.");
  page.Add("mismatched_total", stats.mismatched, "Request keys reused with another payload.");
  page.Add("stale_completions_total", stats.stale_completions,
           "Completions from an attempt that is not the holder.");
  page.Add("unknown_requests", stats.unknown_requests, "Requests that may or may not have run.");
  page.Add("oldest_unknown_age_seconds", Seconds(stats.oldest_unknown_age),
           "The age of the oldest unknown request.");
}

void AddHealth(const Stats& stats, Page& page) {
  page.Add("writable", stats.write_status.ok() ? 1 : 0, "0 while writes are refused.");
  page.Add("memory_bytes", stats.memory_bytes, "Memory that entries take.");
  page.Add("max_memory_bytes", stats.max_memory_bytes, "The limit on that memory.");
  page.Add("refused_for_space_total", stats.refused_for_space, "Writes refused for full memory.");
  page.Add("expiry_lag_seconds", Seconds(stats.expiry_lag), "How late expired entries are freed.");
  page.Add("lock_contentions_total", stats.lock_contentions, "Waits for a shard's lock.");
}

void AddDisk(const Stats& stats, Page& page) {
  page.Add("durable", stats.durable ? 1 : 0, "0 if the store keeps nothing on disk.");
  page.Add("recovered", stats.recovered ? 1 : 0, "0 if this run began with a new, empty store.");
  page.Add("disk_bytes", stats.disk_bytes, "The size of the data folder.");
  page.Add("compactions_total", stats.compactions, "Compactions of the journal.");
  page.Add("failed_compactions_total", stats.failed_compactions, "Compactions that failed.");
  page.Add("compaction_failing", stats.compaction_status.ok() ? 0 : 1,
           "1 if the latest compaction failed.");
  page.Declare("sync_seconds", "histogram", "How long syncs of the journal take.");
  // The counts are read one by one, and a histogram must never step down.
  uint64_t count = 0;
  for (size_t i = 0; i < Stats::kSyncBounds.size(); ++i) {
    count = std::max(count, stats.syncs_within[i]);
    const std::string bound = Seconds(Stats::kSyncBounds[i]);
    page.Sample(absl::StrCat(R"(sync_seconds_bucket{le=")", bound, R"("})"), count);
  }
  count = std::max(count, stats.syncs);
  page.Sample(R"(sync_seconds_bucket{le="+Inf"})", count);
  page.Sample("sync_seconds_sum", Seconds(stats.sync_time));
  page.Sample("sync_seconds_count", count);
}

void AddClients(const ClientStats& clients, Page& page) {
  page.Add("clients", clients.connected, "Open connections.");
  page.Add("max_clients", clients.limit, "The limit on open connections.");
  page.Add("accepted_clients_total", clients.accepted, "Connections accepted.");
  page.Add("rejected_clients_total", clients.rejected, "Connections turned away at the limit.");
  page.Add("evicted_clients_total", clients.evicted, "Connections closed for maxmemory-clients.");
  page.Add("client_memory_bytes", clients.memory_bytes, "Input, output and transactions held.");
  page.Add("commands_total", clients.commands, "Commands run.");
}

}  // namespace

std::string FormatMetrics(const Stats& stats, const ClientStats& clients) {
  Page page;
  AddEntries(stats, page);
  AddHealth(stats, page);
  AddDisk(stats, page);
  AddClients(clients, page);
  return page.text();
}

}  // namespace once::server
