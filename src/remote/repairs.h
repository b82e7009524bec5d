// Cleans up in the background after a failed call, for example by releasing a request whose work
// never started.

#ifndef ONCE_REMOTE_REPAIRS_H_
#define ONCE_REMOTE_REPAIRS_H_

#include <condition_variable>
#include <cstddef>
#include <list>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "base/mutex.h"
#include "rules/requests.h"
#include "rules/rule.h"

namespace once::remote {

// Takes back a begin or an acquisition that may have happened, for a caller who got an error and so
// will neither do the work nor release the entry.
class Undo {
 public:
  // Returns nothing unless `change`, applied to `before`, begins a request or acquires a lock.
  static std::optional<Undo> Of(internal::Space space, const internal::Current& before,
                                const internal::Change& change);

  // Whether the begin did happen, and its lease has already ended.
  [[nodiscard]] bool Lapsed(const internal::Current& current) const;

  // The rule that takes the write back. The result views this object or `rules`.
  internal::Change Apply(const internal::Current& current, internal::RequestRules& rules) const;

 private:
  Undo() = default;

  [[nodiscard]] bool Happened(const internal::Current& current) const;

  bool request_ = false;
  std::string secret_;  // The request's attempt, or the lock's value.
  std::string before_;  // Empty if there was no entry.
  internal::Millis deadline_before_ = 0;
};

// Safe from any thread. Its own thread starts with the first repair, and runs no caller's code.
class Repairs {
 public:
  using Repair = absl::AnyInvocable<absl::Status()>;

  Repairs() = default;
  Repairs(const Repairs&) = delete;
  Repairs& operator=(const Repairs&) = delete;
  ~Repairs() { Finish(); }

  // Runs the repairs that are left, until one of them fails, and drops the rest.
  void Finish();

  // Runs `repair` until it gives anything but `kUnavailable`. A repair is dropped if very many are
  // waiting or memory has run out, which leaves its entry as the crash of this process would.
  void Add(Repair repair);

 private:
  static constexpr std::size_t kMaxWaiting = 100'000;

  void Serve(const std::stop_token& stop);
  // Runs the first repair, and moves it to the back if it fails. Returns whether it is done.
  // The mutex is released while the repair runs.
  bool RunFirst() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  internal::Mutex mutex_;
  std::condition_variable_any added_;
  std::list<Repair> waiting_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;  // `Add` starts it under the mutex, and `Finish` joins it without.
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_REPAIRS_H_
