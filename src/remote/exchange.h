// One round trip to one server: a pipeline of commands, and the wait for its replicas.

#ifndef ONCE_REMOTE_EXCHANGE_H_
#define ONCE_REMOTE_EXCHANGE_H_

#include <span>

#include "absl/status/statusor.h"
#include "remote/command.h"
#include "remote/node.h"

namespace once::remote {

// Sending and receiving are apart, so that one thread can keep several servers busy.
class Exchange {
 public:
  // Sends the commands.
  Exchange(Node& node, std::span<Command* const> commands);

  // Gives each command its `reply` and `in_doubt`. A reply that reports a write is kept only if
  // the replicas have acknowledged it.
  void Finish();

  // After `Finish`: whether the server failed, or has other replicas than the cluster last listed.
  [[nodiscard]] bool casts_doubt_on_map() const {
    return !status_.ok() || (inspects_ && !node_.replica_counts_agree());
  }

 private:
  absl::Status Send();
  void QueueWait(int replicas);
  absl::Status Receive();
  absl::Status Confirm();

  Node& node_;
  std::span<Command* const> commands_;
  Node::Loan connection_;  // Null if nothing was sent.
  absl::Status status_;
  std::size_t answered_ = 0;
  bool inspects_ = false;
  int awaited_ = 0;  // How many replicas the outstanding WAIT, if any, asks for.
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_EXCHANGE_H_
