// The reasons for which a command fails without being sent.

#ifndef ONCE_REMOTE_REFUSAL_H_
#define ONCE_REMOTE_REFUSAL_H_

#include <utility>

#include "absl/status/status.h"
#include "base/process.h"

namespace once::remote {

// Fails in a forked child, which would share the parent's connections.
inline absl::Status CheckProcess(const internal::ForkGuard& process) {
  if (!process.forked()) return absl::OkStatus();
  return absl::FailedPreconditionError("the store was connected before a fork; connect again");
}

// While a `Refusal` exists, each command that its thread runs fails with `reason`, and is not sent.
class Refusal {
 public:
  explicit Refusal(absl::Status reason)
      : reason_(std::move(reason)), outer_(std::exchange(innermost_, &reason_)) {}
  Refusal(const Refusal&) = delete;
  Refusal& operator=(const Refusal&) = delete;
  ~Refusal() { innermost_ = outer_; }

  // Whether this thread may send commands on the connections that `process` made.
  static absl::Status Check(const internal::ForkGuard& process) {
    return innermost_ != nullptr ? *innermost_ : CheckProcess(process);
  }

 private:
  static inline thread_local const absl::Status* innermost_ = nullptr;

  absl::Status reason_;
  const absl::Status* outer_;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_REFUSAL_H_
