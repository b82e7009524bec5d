// Named locks that are held for a limited time.
//
//   once::OutcomeOf<once::Lease> lock = store.locks().Acquire("report", 30s, /*wait=*/5s);
//   if (lock.won()) WriteReport(lock.value().fence());
//
// A holder can stall and lose its lease without knowing. Pass the fencing number to the resource,
// and have it refuse a number lower than one that it has seen.

#ifndef ONCE_LOCKS_H_
#define ONCE_LOCKS_H_

#include <chrono>
#include <cstdint>
#include <string_view>
#include <utility>

#include "once/holding.h"
#include "once/outcome.h"
#include "once/part.h"

namespace once {

// The hold on a lock, and the only way to renew or release it. You may move it between threads, but
// only one thread may use it at a time. Destroying it releases the lock, and never waits for the
// disk or the network.
//
// A `Lease` does not keep its store open. Once the store begins to close, each call is an error,
// and the lock stays held until the lease ends.
class Lease {
 public:
  explicit Lease(internal::Holding holding) : holding_(std::move(holding)) {}

  // The fencing number. It is higher than that of every earlier holder of this lock, across expiry
  // and restarts.
  [[nodiscard]] std::uint64_t fence() const { return holding_.fence(); }

  // Makes the lease end `lease` from now. A refusal means that the lock is lost.
  Outcome Renew(std::chrono::milliseconds lease);

  // Frees the lock. A refusal means that the lock was already lost. A new holder keeps it.
  Outcome Release();

  // The same operations for event loops; see `Callback`. The lease need not outlive them.
  void Renew(std::chrono::milliseconds lease, Callback<Outcome> done);
  void Release(Callback<Outcome> done);

 private:
  internal::Holding holding_;
};

// A part of a `Store`. A copy of it keeps the store open. Safe from any thread.
class Locks : internal::Part {
 public:
  // Takes the lock for `lease`, and is refused if it is still held after `wait`. Locks are not
  // reentrant, and waiters are served in no particular order. An empty name, one over 64 KiB, a
  // lease of zero or less, or a wait below zero or over a day is `kInvalidArgument`.
  OutcomeOf<Lease> Acquire(std::string_view name, std::chrono::milliseconds lease,
                           std::chrono::milliseconds wait = {}) const;

  // The same for event loops; see `Callback`. The wait blocks no thread.
  void Acquire(std::string_view name, std::chrono::milliseconds lease,
               std::chrono::milliseconds wait, Callback<OutcomeOf<Lease>> done) const;

 private:
  friend class Store;
  explicit Locks(const Part& part) : Part(part) {}
};

}  // namespace once

#endif  // ONCE_LOCKS_H_
