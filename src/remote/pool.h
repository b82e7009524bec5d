// The connections to one server, each of which serves one caller at a time.

#ifndef ONCE_REMOTE_POOL_H_
#define ONCE_REMOTE_POOL_H_

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "once/remote.h"
#include "remote/connection.h"

namespace once::remote {

// Safe from any thread.
class Pool {
 public:
  struct GiveUp {
    void operator()(Connection* connection) const;
    Pool* pool;
  };
  // A borrowed connection, which is closed unless it is given to `Return`.
  using Loan = std::unique_ptr<Connection, GiveUp>;

  // `options` must outlive the pool.
  explicit Pool(const RemoteOptions& options) : options_(options) {}

  // An idle connection that is `usable`, or else one from `open`. If `max_connections` are on loan,
  // it waits for up to the timeout.
  absl::StatusOr<Loan> Borrow(
      absl::FunctionRef<bool(const Connection&)> usable,
      absl::FunctionRef<absl::StatusOr<std::unique_ptr<Connection>>()> open);
  // The connection must have no reply outstanding.
  void Return(Loan loan);
  void CloseIdle();

 private:
  void EndLoan(std::unique_ptr<Connection> keep);

  const RemoteOptions& options_;
  internal::Mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Connection>> idle_ ABSL_GUARDED_BY(mutex_);
  std::size_t on_loan_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_POOL_H_
