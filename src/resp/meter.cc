#include "resp/meter.h"

#include <utility>
#include <vector>

#include "base/out_of_memory.h"
#include "resp/client.h"

namespace once::resp {

using std::chrono::duration_cast;
using std::chrono::microseconds;

Meter::Meter(Service& service, const Batch& batch)
    : pulse_(service.pulse()),
      counters_(service.NewCounters()),
      slow_log_(service.slow_log()),
      clock_(service.engine().clock()),
      batch_(batch) {}

void Meter::StartInput(const Client& client) {
  client_ = &client;
  commands_before_input_ = client.commands();
  StartStretch();
  input_start_ = stretch_start_;
}

void Meter::EndInput() {
  const Client* const client = std::exchange(client_, nullptr);
  if (client == nullptr) return;
  if (!exact()) {
    const Nanos start = std::exchange(stretch_start_, Nanos(clock_.NowNanos()));
    unassigned_ += stretch_start_ - start;
  }
  const auto commands = static_cast<int64_t>(client->commands() - commands_before_input_);
  counters_.CountLatency(stretch_start_ - input_start_, commands);
  if (commands > 1) NoteLoad(commands - 1);
}

void Meter::StartStretch() {
  // A command shorter than this spans too few beats to be told from its neighbours.
  constexpr microseconds kLeastThreshold = 5 * Pulse::kPeriod;
  const Pulse::State state = pulse_.Read();
  const bool follows_pulse = Pulse::Beating(state) && batch_.items().size() > 1 &&
                             !slow_log_.IsSlow(kLeastThreshold - microseconds(1));
  expected_ = follows_pulse ? state : kTimeEveryCommand;
  stretch_start_ = Nanos(clock_.NowNanos());
}

Meter::Stretch Meter::EndStretch() {
  const bool was_exact = exact();
  const Nanos proven = was_exact ? Nanos(0) : Pulse::LeastTime(expected_, pulse_.Read());
  const Nanos start = stretch_start_;
  StartStretch();
  const Nanos duration = stretch_start_ - start;
  const Stretch stretch = {.duration = duration,
                           .slow = slow_log_.IsSlow(duration_cast<microseconds>(duration)),
                           .explained = was_exact || 2 * proven >= duration};
  if (!was_exact) unassigned_ += duration;
  if (stretch.slow && !stretch.explained) [[unlikely]] {
    Log(duration, [this] {
      std::vector<const Command*> commands;
      for (const Batch::Item& item : batch_.items()) commands.push_back(item.command);
      return DescribeGroup("(pipeline)", commands);
    });
  }
  return stretch;
}

void Meter::Time(const Command& command, const Call& call) {
  const bool was_exact = exact();
  const Stretch stretch = EndStretch();
  const Nanos spent = was_exact ? stretch.duration : std::exchange(unassigned_, {});
  counters_.Of(command).nanos.Add(spent.count());
  if (stretch.slow && stretch.explained) [[unlikely]] {
    Log(stretch.duration, [&] { return DescribeCall(command, call); });
  }
}

void Meter::Log(Nanos duration, absl::FunctionRef<SlowLog::Words()> describe) {
  internal::WithinMemory([&] {
    slow_log_.Add({.unix_seconds = clock_.WallNanos() / 1'000'000'000,
                   .duration = duration_cast<microseconds>(duration),
                   .words = describe(),
                   .client_address = client_->peer().address,
                   .client_name = client_->labels().name});
  });
  StartStretch();  // The next command is not to blame for this work.
}

void Meter::Refused(const Command* command, Reply& reply) {
  if (command != nullptr) counters_.Of(*command).rejected.Add(1);
  if (reply.has_error()) counters_.CountError(reply.TakeError());
  Skip();
}

void Meter::CountFailure(const Command& command, Reply& reply) {
  counters_.Of(command).failed.Add(1);
  counters_.CountError(reply.TakeError());
}

// Below about 100,000 pipelined commands a second, the clock costs less than the pulse's thread.
void Meter::NoteLoad(int64_t commands) {
  constexpr int64_t kCommands = 2000;
  constexpr std::chrono::milliseconds kWithin(20);
  pipelined_ += commands;
  if (pipelined_ < kCommands) return;
  pipelined_ = 0;
  if (stretch_start_ - std::exchange(load_start_, stretch_start_) < kWithin) pulse_.KeepBeating();
}

}  // namespace once::resp
