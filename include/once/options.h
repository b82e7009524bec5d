// Settings for opening a `Store`. The defaults suit production.

#ifndef ONCE_OPTIONS_H_
#define ONCE_OPTIONS_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

namespace once {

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
};

}  // namespace once

#endif  // ONCE_OPTIONS_H_
