#include "api/events.h"

#include <chrono>
#include <functional>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/out_of_memory.h"
#include "base/process.h"
#include "engine/engine.h"

namespace once::internal {
namespace {

struct Wording {
  StoreEvent::Kind failed;
  const char* before_cause;
  StoreEvent::Kind resumed;
  const char* resumed_message;
};

constexpr Wording kWrites = {StoreEvent::kWritesRefused,
                             "refusing writes: ", StoreEvent::kWritesResumed,
                             "accepting writes again"};
constexpr Wording kCompaction = {
    StoreEvent::kCompactionFailed,
    "cannot compact, so the log grows: ", StoreEvent::kCompactionResumed, "compacting works again"};

// Whether two statuses are one trouble. Full memory and a full disk have the same code.
bool Alike(const absl::Status& one, const absl::Status& other) {
  return one.code() == other.code() && (one == MemoryFullError()) == (other == MemoryFullError());
}

void ReportChange(const absl::Status& status, absl::Status& reported, const Wording& wording,
                  Changes::Sink sink) {
  if (Alike(status, reported)) return;
  if (status.ok()) {
    sink({wording.resumed, status, wording.resumed_message});
  } else {
    sink({wording.failed, status, absl::StrCat(wording.before_cause, status.message())});
  }
  reported = status;
}

}  // namespace

Options ReportingRecovery(const Options& options) {
  if (!options.on_event) return options;
  Options reporting = options;
  reporting.on_recovery_progress = [options](std::uint64_t read, std::uint64_t total) {
    if (options.on_recovery_progress) options.on_recovery_progress(read, total);
    options.on_event({StoreEvent::kRecovering, absl::OkStatus(),
                      absl::StrCat("recovering: ", read >> 20, " of ", total >> 20, " MiB")});
  };
  return reporting;
}

StoreEvent Opened(const Stats& stats, const std::string& folder) {
  if (!stats.recovered) {
    return {StoreEvent::kCreated, absl::OkStatus(),
            absl::StrCat("made a new, empty store in ", folder)};
  }
  return {StoreEvent::kRecovered, absl::OkStatus(),
          absl::StrCat("recovered the store in ", folder)};
}

void Changes::Report(const Stats& stats, Sink sink) {
  // A store at its limit refuses some writes and has room again a moment later.
  const bool was_full = stats.write_status.ok() && stats.refused_for_space > refused_for_space_;
  ReportChange(was_full ? MemoryFullError() : stats.write_status, writes_, kWrites, sink);
  refused_for_space_ = stats.refused_for_space;

  // The next compaction may succeed before this looks, and the cause is then forgotten.
  if (stats.failed_compactions > failed_compactions_ && stats.compaction_status.ok() &&
      compaction_.ok()) {
    ReportChange(absl::UnknownError("a failure that has since passed"), compaction_, kCompaction,
                 sink);
  }
  failed_compactions_ = stats.failed_compactions;
  ReportChange(stats.compaction_status, compaction_, kCompaction, sink);
}

struct Reporter::State {
  void Report() {
    if (reporting) return;  // The callback is closing the store.
    reporting = true;
    const absl::Cleanup done = [this] { reporting = false; };
    changes.Report(engine->stats(), on_event);
  }

  Engine* engine;
  std::function<void(const StoreEvent&)> on_event;
  Changes changes{};
  bool reporting = false;
  Idleness idleness{};
};

Reporter::Reporter(Engine& engine)
    : state_(new State{&engine, engine.options().on_event}),
      worker_(StartThread, "once-events", [state = state_]() -> Worker::Rest {
        state->Report();
        const bool idle = !state->changes.failing() && state->idleness.Advance();
        return idle ? Worker::kUntilWoken : std::chrono::milliseconds(500);
      }) {
  engine.SetTickHook([this] {
    if (state_->idleness.NoteUse()) worker_.Wake();
  });
}

Reporter::~Reporter() {
  state_->engine->SetTickHook(nullptr);
  worker_.Stop();
  WithinMemory([this] { state_->Report(); });
}

}  // namespace once::internal
