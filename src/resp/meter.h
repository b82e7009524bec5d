// Counts and times the commands of one worker, for INFO, the metrics and the slow log.
//
// Reading the clock costs a fifth of a quick command. The meter still reads it after every command,
// except in the pipelines of a busy server. There it reads the clock at the two ends of an input,
// and after a command only if the `Pulse` has changed:
//
// - A slow command spans several beats, which prove that it took the time and not its neighbours.
// - If the pulse was held up, a glance at the millisecond after each batch still shows the delay.
//   The slow log then names all the commands of the batch, rather than guess.
// - The time of quick commands goes to whichever is running at a beat, as in a sampling profiler.

#ifndef ONCE_RESP_METER_H_
#define ONCE_RESP_METER_H_

#include <chrono>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "base/clock.h"
#include "resp/batch.h"
#include "resp/command.h"
#include "resp/pulse.h"
#include "resp/service.h"
#include "resp/slow_log.h"
#include "resp/statistics.h"

namespace once::resp {

// No method throws.
class Meter {
 public:
  // `batch` is the worker's.
  Meter(Service& service, const Batch& batch);

  // These two surround the running of each batch of a client's input.
  void StartBatch(const Client& client) { client_ == nullptr ? StartInput(client) : Skip(); }
  void EndBatch() {
    if (!exact() && clock_.Now() != stretch_start_ / std::chrono::milliseconds(1)) EndStretch();
  }
  // Follows the input's last batch, if it had any.
  void EndInput();

  // Call one of the next three after each command of the batch.
  void Ran(const Command& command, const Call& call) {
    if (pulse_.Read() != expected_) [[unlikely]] {
      Time(command, call);
    }
    Count(command, call.reply);
  }
  // `command` is null if it is unknown.
  void Refused(const Command* command, Reply& reply);
  // The time since the last command belongs to no command.
  void Skip() {
    if (pulse_.Read() != expected_) [[unlikely]] {
      EndStretch();
    }
  }

  // These two are for a command within a transaction or a script, whose time is the outer one's.
  void Count(const Command& command, Reply& reply) {
    counters_.Of(command).calls.Add(1);
    if (reply.has_error()) [[unlikely]] {
      CountFailure(command, reply);
    }
  }
  // Its error goes to the script, and counts as an error only if the script passes it on.
  void CountInScript(const Command& command, Reply& reply) {
    Counters::OfCommand& counts = counters_.Of(command);
    counts.calls.Add(1);
    if (!reply.TakeError().empty()) counts.failed.Add(1);
  }

 private:
  using Nanos = std::chrono::nanoseconds;

  // No state of the pulse equals it.
  static constexpr Pulse::State kTimeEveryCommand = UINT64_MAX;

  // A stretch is the time between two readings of the clock.
  struct Stretch {
    Nanos duration;
    bool slow;
    // Whether the latest piece of work is known to have taken most of it.
    bool explained;
  };

  bool exact() const { return expected_ == kTimeEveryCommand; }
  void StartInput(const Client& client);
  void StartStretch();
  // Also starts the next one.
  Stretch EndStretch();
  void Time(const Command& command, const Call& call);
  void Log(Nanos duration, absl::FunctionRef<SlowLog::Words()> describe);
  void CountFailure(const Command& command, Reply& reply);
  void NoteLoad(int64_t commands);

  Pulse& pulse_;
  Pulse::State expected_ = kTimeEveryCommand;
  Counters& counters_;
  SlowLog& slow_log_;
  const internal::Clock& clock_;
  const Batch& batch_;

  const Client* client_ = nullptr;  // Null between inputs.
  uint64_t commands_before_input_ = 0;
  Nanos input_start_{0};
  Nanos stretch_start_{0};
  Nanos unassigned_{0};  // Spent since the last beat that fell in a command.

  int64_t pipelined_ = 0;  // Since `load_start_`.
  Nanos load_start_{0};
};

}  // namespace once::resp

#endif  // ONCE_RESP_METER_H_
