// Counts of commands, of errors and of latencies. Each worker has its own, and a reader adds them.

#ifndef ONCE_RESP_STATISTICS_H_
#define ONCE_RESP_STATISTICS_H_

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <string_view>

#include "base/types.h"
#include "resp/command.h"

namespace once::resp {

// The upper bounds of the latency histogram's buckets. One more bucket has no bound.
inline constexpr auto kLatencyBounds = [] {
  using namespace std::chrono_literals;
  return std::to_array<std::chrono::microseconds>({10us, 25us, 50us, 100us, 250us, 500us, 1ms,
                                                   2500us, 5ms, 10ms, 25ms, 50ms, 100ms, 250ms, 1s,
                                                   5s});
}();

// A script chooses the code of its error, and might choose a secret. So only these are counted by
// name, and the last stands for all the rest.
inline constexpr std::string_view kErrorCodes[] = {
    "ERR", "EXECABORT", "NOAUTH", "NOPROTO", "NOSCRIPT", "OOM", "WRONGPASS", "WRONGTYPE",
    // For once:// clients.
    "DATA_LOSS", "FAILED_PRECONDITION", "INTERNAL", "INVALID_ARGUMENT", "RESOURCE_EXHAUSTED",
    "UNAVAILABLE", "OTHER"};

// The sums over all workers. No name in it comes from a client.
struct Statistics {
  struct OfCommand {
    uint64_t calls = 0;
    uint64_t nanos = 0;
    uint64_t rejected = 0;  // Refused before it ran. These are not among the calls.
    uint64_t failed = 0;    // Ran and answered with an error.
  };

  // Leaves what has happened since `earlier`.
  void Subtract(const Statistics& earlier);

  std::map<std::string_view, OfCommand> by_command;
  std::array<uint64_t, std::size(kErrorCodes)> errors = {};
  std::array<uint64_t, std::size(kLatencyBounds) + 1> latencies = {};
  uint64_t latency_nanos = 0;

  uint64_t connections = 0;
  uint64_t rejected_connections = 0;
  uint64_t commands = 0;
};

// One thread counts, and any thread may call AddTo.
class Counters {
 public:
  struct alignas(64) OfCommand {
    std::atomic<const Command*> command = nullptr;
    internal::Tally<uint64_t> calls;
    internal::Tally<uint64_t> nanos;
    internal::Tally<uint64_t> rejected;
    internal::Tally<uint64_t> failed;
  };

  // There must be fewer commands than this, subcommands included.
  static constexpr size_t kSlots = 512;

  OfCommand& Of(const Command& command) {
    // The rows of the command table lie close together, so their addresses seldom collide.
    const size_t slot = reinterpret_cast<uintptr_t>(&command) / sizeof(OfCommand) % kSlots;
    if (slots_[slot].command.load(std::memory_order_relaxed) == &command) [[likely]] {
      return slots_[slot];
    }
    return Probe(command, slot);
  }

  // `error` starts with its code.
  void CountError(std::string_view error);
  void CountLatency(std::chrono::nanoseconds latency, int64_t commands);

  void AddTo(Statistics& statistics) const;

 private:
  OfCommand& Probe(const Command& command, size_t slot);

  std::array<OfCommand, kSlots> slots_;
  std::array<internal::Tally<uint64_t>, std::size(kErrorCodes)> errors_;
  std::array<internal::Tally<uint64_t>, std::size(kLatencyBounds) + 1> latencies_;
  internal::Tally<uint64_t> latency_nanos_;
};

}  // namespace once::resp

#endif  // ONCE_RESP_STATISTICS_H_
