// Settings for opening a `Store`. The defaults suit production.

#ifndef ONCE_OPTIONS_H_
#define ONCE_OPTIONS_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "once/prerequisites.h"

namespace once {

// Something that the operator of a store should hear of. See `Options::on_event`.
struct StoreEvent {
  enum Kind : std::uint8_t {
    kCreated,            // The folder held no store, so this one starts empty.
    kRecovering,         // The folder is being read. A long recovery says so twice a second.
    kRecovered,          // The folder has been read.
    kWritesRefused,      // Memory or the disk is full, a sync has failed, or the folder has gone.
    kWritesResumed,      // Writes are accepted again.
    kCompactionFailed,   // The log grows until a compaction succeeds.
    kCompactionResumed,  // A compaction has succeeded again.
  };

  Kind kind;
  absl::Status cause;   // OK, except for `kWritesRefused` and `kCompactionFailed`.
  std::string message;  // One line for a log, with the cause in it. It holds no key and no token.
};

// The empty initializers let a caller name only some members without a warning.
struct Options {
  // The most memory that entries may take. Zero means 75% of the least of: the machine's memory,
  // the cgroup's limit, half of `ulimit -d`, and a quarter of `ulimit -v`.
  //
  // A full store never evicts. It refuses whatever would grow it, with `kResourceExhausted`, while
  // reading, consuming, deleting, and completing or resolving a request keep working.
  std::size_t max_memory_bytes = 0;

  // How many locks guard the table, rounded up to a power of two and at most 65,536. One shard is
  // resized at a time, so above 50 million entries, more shards keep that step short.
  std::size_t shards = 1024;

  // How long a request may stay unknown before it is forgotten, and so may run again. By default
  // it stays until someone resolves it.
  std::optional<std::chrono::milliseconds> unknown_request_lifetime{};

  // Called now and then while `Store::Open` reads its folder. If the folder must be read more than
  // once to stay within the memory limit, `bytes_read` starts again from zero.
  std::function<void(std::uint64_t bytes_read, std::uint64_t bytes_total)> on_recovery_progress{};

  // Makes `Store::Open` fail with `kNotFound`, rather than start empty, if the folder holds no
  // store. Set it wherever an empty store would mean that the data has gone missing.
  bool must_exist = false;

  // Called for each event, one call at a time. The events of opening come on the thread that opens
  // the store. The others come within a second, on a thread of their own, so a slow callback
  // delays no operation. A failure that lasts is reported once. The callback must not throw, and
  // what it refers to must outlive the store.
  std::function<void(const StoreEvent& event)> on_event{};
};

}  // namespace once

#endif  // ONCE_OPTIONS_H_
