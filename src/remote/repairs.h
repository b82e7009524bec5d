// Calls that a failure left owing, such as the release of a request whose work never started.

#ifndef ONCE_REMOTE_REPAIRS_H_
#define ONCE_REMOTE_REPAIRS_H_

#include <condition_variable>
#include <cstddef>
#include <list>
#include <mutex>
#include <stop_token>
#include <thread>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"

namespace once::remote {

// Safe from any thread. Its own thread starts with the first repair, and runs no caller's code.
class Repairs {
 public:
  using Repair = absl::AnyInvocable<absl::Status()>;

  Repairs() = default;
  Repairs(const Repairs&) = delete;
  Repairs& operator=(const Repairs&) = delete;
  // Runs the repairs that are left, until one of them fails.
  ~Repairs();

  // Runs `repair` until it gives anything but `kUnavailable`. A repair is dropped if very many are
  // waiting or memory has run out, which leaves its entry as the crash of this process would.
  void Add(Repair repair);

 private:
  static constexpr std::size_t kMaxWaiting = 100'000;

  void Serve(const std::stop_token& stop);
  // Runs the first repair, and moves it to the back if it fails. Returns whether it is done.
  bool RunFirst(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable_any added_;
  std::list<Repair> waiting_;
  std::jthread thread_;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_REPAIRS_H_
