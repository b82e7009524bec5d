#include "once/monitoring.h"

#include "api/backend.h"
#include "api/metrics_page.h"

namespace once {
namespace {

using internal::MetricsPage;
using internal::Seconds;

void AddEntries(const Stats& stats, MetricsPage& page) {
  page.Declare("entries", "gauge", "Entries held.");
  page.Sample(R"(entries{kind="token"})", stats.tokens);
  page.Sample(R"(entries{kind="key"})", stats.keys);
  page.Sample(R"(entries{kind="request"})", stats.requests);
  page.Sample(R"(entries{kind="record"})", stats.records);
  page.Sample(R"(entries{kind="lock"})", stats.locks);
  page.Sample(R"(entries{kind="ticket"})", stats.tickets);
  page.Sample(R"(entries{kind="code"})", stats.codes);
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

void AddCredentials(const Stats& stats, MetricsPage& page) {
  page.Add("tickets_issued_total", stats.tickets_issued, "Tickets issued.");
  page.Add("tickets_redeemed_total", stats.tickets_redeemed, "Redemptions that won.");
  page.Add("tickets_rotated_total", stats.tickets_rotated, "Tickets spent for a successor.");
  page.Add("tickets_reused_total", stats.tickets_reused, "Spent tickets presented again.");
  page.Add("codes_issued_total", stats.codes_issued, "Codes issued.");
  page.Add("codes_verified_total", stats.codes_verified, "Codes that won.");
  page.Add("codes_wrong_total", stats.codes_wrong, "Attempts at a code that failed.");
  page.Add("code_lockouts_total", stats.code_lockouts, "Lockouts begun by a last wrong attempt.");
}

void AddHealth(const Stats& stats, MetricsPage& page) {
  page.Add("writable", stats.write_status.ok() ? 1 : 0, "0 while writes are refused.");
  page.Add("memory_bytes", stats.memory_bytes, "Memory that entries take.");
  page.Add("max_memory_bytes", stats.max_memory_bytes, "The limit on that memory.");
  page.Add("refused_for_space_total", stats.refused_for_space, "Writes refused for full memory.");
  page.Add("expiry_lag_seconds", Seconds(stats.expiry_lag), "How late expired entries are freed.");
  page.Add("lock_contentions_total", stats.lock_contentions, "Waits for a shard's lock.");
}

void AddDisk(const Stats& stats, MetricsPage& page) {
  page.Add("durable", stats.durable ? 1 : 0, "0 if the store keeps nothing on disk.");
  page.Add("recovered", stats.recovered ? 1 : 0, "0 if this run began with a new, empty store.");
  page.Add("disk_bytes", stats.disk_bytes, "The size of the data folder.");
  page.Add("compactions_total", stats.compactions, "Compactions of the journal.");
  page.Add("failed_compactions_total", stats.failed_compactions, "Compactions that failed.");
  page.Add("compaction_failing", stats.compaction_status.ok() ? 0 : 1,
           "1 if the latest compaction failed.");
  page.AddHistogram("sync_seconds", Stats::kSyncBounds, stats.syncs_within, stats.syncs,
                    stats.sync_time, "How long syncs of the journal take.");
}

}  // namespace

std::string PrometheusText(const Store& store) {
  const Stats stats = store.stats();
  MetricsPage page;
  AddEntries(stats, page);
  AddCredentials(stats, page);
  AddHealth(stats, page);
  AddDisk(stats, page);
  return page.text();
}

absl::Status Health(const Store& store) {
  absl::Status status = store.stats().write_status;
  if (!status.ok() || store.backend().engine() != nullptr) return status;
  // Only an answer shows that a server is there.
  return store.records().Get("once-health").status();
}

}  // namespace once
