// What a once-server and a store that is connected to it by once:// must agree on, besides the
// commands.

#ifndef ONCE_API_PROTOCOL_H_
#define ONCE_API_PROTOCOL_H_

#include <array>
#include <cstdint>
#include <string_view>

#include "once/stats.h"

namespace once::internal {

// The argument of ONCE.HELLO. It rises when a command that such a store sends changes its meaning.
inline constexpr std::int64_t kProtocolVersion = 1;

// The code of the error that a stopping server sends last, to a client that has sent ONCE.HELLO. No
// command that is unanswered by then has run.
inline constexpr std::string_view kClosingCode = "CLOSING";

// The word for each `RequestInfo::State`.
inline constexpr std::array<std::string_view, 3> kRequestStates = {"running", "done", "unknown"};

// Calls `visit(name, member)` for each field of ONCE.STATS. `stats` is a `Stats`, const or not.
void ForEachStat(auto& stats, auto visit) {
  visit("tokens", stats.tokens);
  visit("keys", stats.keys);
  visit("requests", stats.requests);
  visit("records", stats.records);
  visit("locks", stats.locks);
  visit("tickets", stats.tickets);
  visit("codes", stats.codes);
  visit("tickets_issued", stats.tickets_issued);
  visit("tickets_redeemed", stats.tickets_redeemed);
  visit("tickets_rotated", stats.tickets_rotated);
  visit("tickets_reused", stats.tickets_reused);
  visit("codes_issued", stats.codes_issued);
  visit("codes_verified", stats.codes_verified);
  visit("codes_wrong", stats.codes_wrong);
  visit("code_lockouts", stats.code_lockouts);
  visit("issued", stats.issued);
  visit("consumed", stats.consumed);
  visit("refused", stats.refused);
  visit("expired", stats.expired);
  visit("replayed", stats.replayed);
  visit("mismatched", stats.mismatched);
  visit("stale_completions", stats.stale_completions);
  visit("unknown_requests", stats.unknown_requests);
  visit("oldest_unknown_age_ms", stats.oldest_unknown_age);
  visit("memory_bytes", stats.memory_bytes);
  visit("max_memory_bytes", stats.max_memory_bytes);
  visit("table_bytes", stats.table_bytes);
  visit("refused_for_space", stats.refused_for_space);
  visit("expiry_lag_ms", stats.expiry_lag);
  visit("lock_contentions", stats.lock_contentions);
  visit("durable", stats.durable);
  visit("recovered", stats.recovered);
  visit("disk_bytes", stats.disk_bytes);
  visit("compactions", stats.compactions);
  visit("failed_compactions", stats.failed_compactions);
  visit("compaction_status", stats.compaction_status);
  visit("syncs", stats.syncs);
  visit("sync_time_usec", stats.sync_time);
  visit("syncs_within", stats.syncs_within);
  visit("write_status", stats.write_status);
}

}  // namespace once::internal

#endif  // ONCE_API_PROTOCOL_H_
