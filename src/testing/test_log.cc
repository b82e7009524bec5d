#include "testing/test_log.h"

#include <utility>

#include "base/out_of_memory.h"

namespace once::internal {

TestLog& TestLog::AttachTo(Engine& engine) {
  auto owned = std::make_unique<TestLog>(engine);
  TestLog& log = *owned;
  log.durable_ = engine.AttachLog(std::move(owned));
  return log;
}

void TestLog::set_fault(absl::Status cause) {
  const MutexLock lock(mutex_);
  if (!crashed_) fault_ = std::move(cause);
}

void TestLog::Crash() {
  const MutexLock lock(mutex_);
  if (crashed_) return;
  fault_ = absl::UnavailableError("this store has crashed; after Reopen, call store() again");
  crashed_ = true;
  synced_at_crash_ = durable().synced();
}

absl::StatusOr<Position> TestLog::Append(std::string_view effects, bool essential) {
  if (absl::Status fault = status(); !fault.ok()) return fault;
  return durable().Append(effects, essential);
}

absl::StatusOr<Position> TestLog::RecordTimePast(Millis deadline) {
  if (absl::Status fault = status(); !fault.ok()) return fault;
  return durable().RecordTimePast(deadline);
}

absl::Status TestLog::status() const {
  const MutexLock lock(mutex_);
  return fault_.ok() ? durable().status() : fault_;
}

Position TestLog::synced() const {
  const MutexLock lock(mutex_);
  return crashed_ ? synced_at_crash_ : durable().synced();
}

absl::Status TestLog::Wait(Position position) {
  absl::Status waited = durable().Wait(position);
  WithinMemory([this] { KeepUp(); });
  // A call that a fault overtakes has made its change, so only a crash fails it here.
  const MutexLock lock(mutex_);
  return crashed_ ? fault_ : waited;
}

void TestLog::Describe(Stats& stats) const {
  durable().Describe(stats);
  if (absl::Status fault = status(); !fault.ok()) stats.write_status = std::move(fault);
}

// Without compactions, a long test would keep a block of memory for every write.
void TestLog::KeepUp() {
  constexpr Position kSyncsBetweenRounds = 16;
  const MutexLock lock(upkeep_mutex_);
  if (durable().synced() < kept_up_to_ + kSyncsBetweenRounds) return;
  kept_up_to_ = durable().synced();
  durable().journal().Prepare();

  // Each write here takes a whole block, so the compactor's own schedule would copy hundreds of
  // entries for every write to a large store.
  constexpr Position kEntriesCopiedForASync = 16;
  if (kept_up_to_ < next_compaction_) return;
  const Stats stats = engine_.stats();
  const Position entries = stats.tokens + stats.keys + stats.requests + stats.records +
                           stats.locks + stats.tickets + stats.codes;
  next_compaction_ = kept_up_to_ + entries / kEntriesCopiedForASync;
  while (durable().compactor().Step().value_or(Compactor::kWhileIdle) < Compactor::kWhileIdle) {
  }
}

}  // namespace once::internal
