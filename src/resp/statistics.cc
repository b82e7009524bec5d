#include "resp/statistics.h"

#include <algorithm>

namespace once::resp {

void Statistics::Subtract(const Statistics& earlier) {
  for (const auto& [name, before] : earlier.by_command) {
    OfCommand& now = by_command[name];
    now.calls -= before.calls;
    now.nanos -= before.nanos;
    now.rejected -= before.rejected;
    now.failed -= before.failed;
  }
  for (size_t i = 0; i < errors.size(); ++i) errors[i] -= earlier.errors[i];
  for (size_t i = 0; i < latencies.size(); ++i) latencies[i] -= earlier.latencies[i];
  latency_nanos -= earlier.latency_nanos;
  connections -= earlier.connections;
  rejected_connections -= earlier.rejected_connections;
  commands -= earlier.commands;
}

Counters::OfCommand& Counters::Probe(const Command& command, size_t slot) {
  for (;; slot = (slot + 1) % kSlots) {
    if (slots_[slot].command == nullptr) slots_[slot].command = &command;
    if (slots_[slot].command == &command) return slots_[slot];
  }
}

void Counters::CountError(std::string_view error) {
  const std::string_view code = error.substr(0, error.find_first_of(" \r"));
  const auto* const found = std::find(kErrorCodes, std::end(kErrorCodes) - 1, code);
  errors_[static_cast<size_t>(found - kErrorCodes)].Add(1);
}

void Counters::CountLatency(std::chrono::nanoseconds latency, int64_t commands) {
  size_t bucket = 0;
  while (bucket < kLatencyBounds.size() && latency > kLatencyBounds[bucket]) ++bucket;
  latencies_[bucket].Add(commands);
  latency_nanos_.Add(latency.count() * commands);
}

void Counters::AddTo(Statistics& statistics) const {
  for (const OfCommand& slot : slots_) {
    const Command* const command = slot.command;
    if (command == nullptr) continue;
    Statistics::OfCommand& sum = statistics.by_command[command->name];
    sum.calls += slot.calls.get();
    sum.nanos += slot.nanos.get();
    sum.rejected += slot.rejected.get();
    sum.failed += slot.failed.get();
  }
  for (size_t i = 0; i < errors_.size(); ++i) statistics.errors[i] += errors_[i].get();
  for (size_t i = 0; i < latencies_.size(); ++i) statistics.latencies[i] += latencies_[i].get();
  statistics.latency_nanos += latency_nanos_.get();
}

}  // namespace once::resp
