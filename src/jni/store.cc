// Opening, watching and checking a store, and the store for tests.

#include "once/store.h"

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "jni/inbox.h"
#include "jni/operation.h"
#include "jni/wire.h"
#include "once/monitoring.h"
#include "once/recovery.h"
#include "once/remote.h"
#include "once/share.h"
#include "once/testing.h"

namespace once::jni {

using std::string_view;
using std::chrono::milliseconds;
using std::filesystem::path;
using testing::TestStore;

static void Read(Arguments& in, path& value) { value = in.Next<string_view>(); }

static void Write(Reply& out, const StoreEvent& event) {
  out(event.kind, Cause{event.cause}, event.message);
}

static void Read(Arguments& in, Options& options) {
  in.Override(options.max_memory_bytes, options.shards);
  in(options.unknown_request_lifetime, options.must_exist);
  in.Override(options.on_recovery_progress, options.on_event);
}

static void Read(Arguments& in, RemoteOptions& options) {
  in.Override(options.key_prefix, options.timeout, options.max_connections);
  in(options.unknown_request_lifetime);
  in.Override(options.tls_ca_file, options.tls_cert_file, options.tls_key_file,
              options.spin_for_replies);
}

static void Write(Reply& out, const Store& store) { out(Hold<Store>(store)); }

static void Write(Reply& out, const Stats& stats) {
  out(stats.tokens, stats.keys, stats.requests, stats.records, stats.locks, stats.tickets,
      stats.codes);
  out(stats.issued, stats.consumed, stats.refused, stats.expired);
  out(stats.replayed, stats.mismatched, stats.stale_completions, stats.unknown_requests,
      stats.oldest_unknown_age);
  out(stats.tickets_issued, stats.tickets_redeemed, stats.tickets_rotated, stats.tickets_reused);
  out(stats.codes_issued, stats.codes_verified, stats.codes_wrong, stats.code_lockouts);
  out(stats.memory_bytes, stats.max_memory_bytes, stats.table_bytes, stats.refused_for_space);
  out(stats.expiry_lag, stats.lock_contentions);
  out(stats.durable, stats.recovered, stats.disk_bytes, stats.compactions, stats.failed_compactions,
      Cause{stats.compaction_status});
  out(stats.syncs, stats.sync_time, Stats::kSyncBounds.size());
  for (std::size_t i = 0; i < Stats::kSyncBounds.size(); ++i) {
    out(Stats::kSyncBounds[i], stats.syncs_within[i]);
  }
  out(Cause{stats.write_status});
}

static void Write(Reply& out, const CheckReport& report) {
  out(report.files, report.bytes, report.torn_bytes);
}

static void Write(Reply& out, const SalvageReport& report) {
  out(report.damage, report.warnings, report.entries_kept, report.entries_dropped,
      report.evidence.native());
}

namespace {

const Operation kOperations[] = {
    Direct("store.open", [](path dir, Options options) { return Store::Open(dir, options); }),
    Direct("store.share", [](path dir, Options options) { return Share(dir, options); }),
    Direct("store.inMemory", [](Options options) { return Store::InMemory(options); }),
    Direct("store.connect",
           [](string_view url, RemoteOptions options) { return Connect(url, options); }),
    Direct("store.stats", [](Store& store) { return store.stats(); }),
    Direct("store.health", [](Store& store) { return Health(store); }),
    Direct("store.prometheusText", [](Store& store) { return PrometheusText(store); }),

    Direct("recovery.check", [](path dir) { return CheckStore(dir); }),
    Direct("recovery.salvage", [](path dir) { return SalvageStore(dir); }),

    Direct("test.create", [](Options options) { return Hold<TestStore>(options); }),
    Direct("test.store", [](TestStore& test) { return test.store(); }),
    Direct("test.now",
           [](TestStore& test) {
             return std::chrono::floor<milliseconds>(test.now().time_since_epoch());
           }),
    Direct("test.advance", [](TestStore& test, milliseconds span) { test.Advance(span); }),
    Direct("test.fail", [](TestStore& test, absl::StatusCode code,
                           std::string message) { test.Fail(absl::Status(code, message)); }),
    Direct("test.fill", [](TestStore& test) { test.Fill(); }),
    Direct("test.heal", [](TestStore& test) { test.Heal(); }),
    Direct("test.crash", [](TestStore& test) { test.Crash(); }),
    Direct("test.reopen", [](TestStore& test) { test.Reopen(); }),

    // Its message arrives after all that were sent before it.
    Direct("inbox.mark", [](std::int64_t recipient) { Envelope(recipient).Send(true); }),
};

}  // namespace
}  // namespace once::jni
