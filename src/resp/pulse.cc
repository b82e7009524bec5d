#include "resp/pulse.h"

#include "base/out_of_memory.h"
#include "base/process.h"

namespace once::resp {

void Pulse::KeepBeating() {
  if (!idleness_.NoteUse()) return;
  const bool woken = internal::WithinMemory([this] {
    const internal::MutexLock lock(mutex_);
    if (thread_) return thread_->Wake();
    thread_.emplace(internal::StartThread, "once-pulse", [this] { return Step(); });
  });
  if (!woken) idleness_.StayAsleep();
}

internal::Worker::Rest Pulse::Step() {
  constexpr State kBeatsPerLook = 32;
  Beat();
  if (Read() / 2 % kBeatsPerLook != 0 || !idleness_.Advance()) return kPeriod;
  --state_;
  return internal::Worker::kUntilWoken;
}

}  // namespace once::resp
