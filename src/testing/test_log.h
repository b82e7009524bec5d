// The log of a `TestStore`. It stands in front of a `DurableLog` that has no threads, does the work
// of those threads in its callers, and fails when it is told to.

#ifndef ONCE_TESTING_TEST_LOG_H_
#define ONCE_TESTING_TEST_LOG_H_

#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "durable/durable_log.h"
#include "engine/engine.h"
#include "engine/log.h"

namespace once::internal {

class TestLog final : public Log {
 public:
  // Puts a new one in front of the log of an engine from `OpenEngine`, which then owns it.
  static TestLog& AttachTo(Engine& engine);

  explicit TestLog(const Engine& engine) : engine_(engine) {}

  // Every commit fails with `cause`, until this is called with OK.
  void set_fault(absl::Status cause);
  // Once this returns, the log confirms nothing more. So the disk already has all that it
  // confirmed.
  void Crash();

  absl::StatusOr<Position> Append(std::string_view effects, bool essential) override;
  absl::StatusOr<Position> RecordTimePast(Millis deadline) override;
  [[nodiscard]] Position pause_until() const override { return 0; }
  [[nodiscard]] absl::Status status() const override;
  [[nodiscard]] Position synced() const override;
  absl::Status Wait(Position position) override;
  void OnSynced(Position position, Callback<absl::Status> done) override { done(Wait(position)); }
  [[nodiscard]] bool congested() const override { return false; }
  void WaitForRoom() override {}
  void Describe(Stats& stats) const override;

 private:
  [[nodiscard]] DurableLog& durable() const { return static_cast<DurableLog&>(*durable_); }
  void KeepUp();

  const Engine& engine_;
  std::unique_ptr<Log> durable_;

  mutable Mutex mutex_;
  absl::Status fault_ ABSL_GUARDED_BY(mutex_);
  bool crashed_ ABSL_GUARDED_BY(mutex_) = false;
  Position synced_at_crash_ ABSL_GUARDED_BY(mutex_) = 0;

  Mutex upkeep_mutex_;
  Position kept_up_to_ ABSL_GUARDED_BY(upkeep_mutex_) = 0;
  Position next_compaction_ ABSL_GUARDED_BY(upkeep_mutex_) = 0;
};

}  // namespace once::internal

#endif  // ONCE_TESTING_TEST_LOG_H_
