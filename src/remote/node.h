// One server: a pool of connections to it, and what is known of its health.

#ifndef ONCE_REMOTE_NODE_H_
#define ONCE_REMOTE_NODE_H_

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "remote/connection.h"
#include "remote/replicas.h"
#include "remote/server_clock.h"

namespace once::remote {

// Safe from any thread.
class Node {
 public:
  // A connection on loan. Going out of scope closes it; `Node::Return` keeps it.
  struct GiveUp {
    void operator()(Connection* connection) const;
    Node* node;
  };
  using Loan = std::unique_ptr<Connection, GiveUp>;

  Node(Address address, const Settings& settings)
      : address_(std::move(address)), settings_(settings) {}

  // An idle connection, or a new one that has passed `Inspect`. If the pool is at its limit, waits.
  absl::StatusOr<Loan> Borrow();
  // Only for a connection with no reply outstanding.
  void Return(Loan loan);
  void CloseIdle();

  // Takes in the reply to INFO, and fails if the server is no place for the store.
  absl::Status Inspect(ReplyView info);
  // Whether a caller should send INFO along with its commands: about once a second, after anything
  // has gone wrong, and while a replica is on its way in.
  [[nodiscard]] bool due() const {
    return suspect_ || replicas_.changing() || Clock::now() >= next_inspection_.load();
  }
  void Suspect() { suspect_ = true; }

  [[nodiscard]] Replicas& replicas() { return replicas_; }
  [[nodiscard]] ServerClock& clock() { return clock_; }
  [[nodiscard]] bool suspect() const { return suspect_; }
  [[nodiscard]] bool in_cluster() const { return in_cluster_; }
  [[nodiscard]] bool primary() const { return primary_; }
  [[nodiscard]] const Address& address() const { return address_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }

  // The same error, saying which server it came from.
  [[nodiscard]] absl::Status Blame(const absl::Status& failure) const;

 private:
  absl::StatusOr<std::unique_ptr<Connection>> Open();
  void EndLoan(std::unique_ptr<Connection> keep);

  const Address address_;
  const Settings& settings_;
  ServerClock clock_;
  Replicas replicas_{settings_};

  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Connection>> idle_;
  std::size_t on_loan_ = 0;

  std::atomic<Clock::time_point> next_inspection_{};
  std::atomic<bool> suspect_ = false;
  std::atomic<bool> unfit_ = false;  // The last inspection failed.
  std::atomic<bool> in_cluster_ = false;
  std::atomic<bool> primary_ = true;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_NODE_H_
