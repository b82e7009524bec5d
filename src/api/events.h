// Makes the events of `Options::on_event`. They come from comparing a store's `Stats` now and then,
// so no operation pays for them, and no callback runs under a lock.

#ifndef ONCE_API_EVENTS_H_
#define ONCE_API_EVENTS_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/worker.h"
#include "once/options.h"
#include "once/stats.h"

namespace once::internal {

class Engine;

// The same options, except that the progress of a recovery also goes to `on_event`.
Options ReportingRecovery(const Options& options);

// `kCreated` or `kRecovered`, for a durable store that has just been opened in `folder`.
StoreEvent Opened(const Stats& stats, const std::string& folder);

// Finds the events between one `Stats` of a store and the next.
class Changes {
 public:
  using Sink = absl::FunctionRef<void(const StoreEvent&)>;

  // If this throws `std::bad_alloc`, the next call reports what this one did not.
  void Report(const Stats& stats, Sink sink);
  // Whether a failure has been reported, and its end has not.
  [[nodiscard]] bool failing() const { return !writes_.ok() || !compaction_.ok(); }

 private:
  absl::Status writes_;  // As last reported.
  absl::Status compaction_;
  std::uint64_t refused_for_space_ = 0;
  std::uint64_t failed_compactions_ = 0;
};

// A thread that gives the changes of an engine to the `on_event` of its options. The destructor
// reports the last of them. The callback may destroy this object.
class Reporter {
 public:
  // `engine` outlives this object.
  explicit Reporter(Engine& engine);
  ~Reporter();
  Reporter(const Reporter&) = delete;
  Reporter& operator=(const Reporter&) = delete;

 private:
  struct State;

  std::shared_ptr<State> state_;  // Shared with the thread.
  Worker worker_;
};

}  // namespace once::internal

#endif  // ONCE_API_EVENTS_H_
