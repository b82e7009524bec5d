#include "remote/pool.h"

#include <utility>

#include "absl/cleanup/cleanup.h"

namespace once::remote {

absl::StatusOr<Pool::Loan> Pool::Borrow(
    absl::FunctionRef<bool(const Connection&)> usable,
    absl::FunctionRef<absl::StatusOr<std::unique_ptr<Connection>>()> open) {
  std::unique_ptr<Connection> connection;
  bool alone = false;
  {
    internal::MutexLock lock(mutex_);
    const auto has_room = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return on_loan_ < options_.max_connections;
    };
    if (!has_room() && !returned_.wait_for(lock, options_.timeout, has_room)) {
      return absl::UnavailableError("all of max_connections stayed busy");
    }
    idle_.reserve(idle_.size() + on_loan_ + 1);  // So that ending a loan cannot fail.
    alone = ++on_loan_ == 1;
    if (!idle_.empty()) {
      connection = std::move(idle_.back());
      idle_.pop_back();
    }
  }
  if (connection == nullptr || !usable(*connection)) {
    connection.reset();
    absl::Cleanup end_loan = [this] { EndLoan(nullptr); };
    absl::StatusOr<std::unique_ptr<Connection>> opened = open();
    if (!opened.ok()) return opened.status();
    std::move(end_loan).Cancel();
    connection = *std::move(opened);
  }
  // Only a lone caller spins. With several, the CPU is better spent on the other calls.
  connection->set_may_spin(alone && options_.spin_for_replies);
  return Loan(connection.release(), GiveUp{this});
}

void Pool::Return(Loan loan) { EndLoan(std::unique_ptr<Connection>(loan.release())); }

void Pool::GiveUp::operator()(Connection* connection) const {
  delete connection;
  pool->EndLoan(nullptr);
}

void Pool::EndLoan(std::unique_ptr<Connection> keep) {
  const internal::MutexLock lock(mutex_);
  --on_loan_;
  if (keep != nullptr) idle_.push_back(std::move(keep));
  returned_.notify_one();
}

void Pool::CloseIdle() {
  const internal::MutexLock lock(mutex_);
  idle_.clear();
}

}  // namespace once::remote
