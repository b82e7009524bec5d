// One visit to one server: a pipeline of commands, and the wait for its replicas.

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
  // Sends the commands, unless the replicas are known to be stalled and stay so.
  Exchange(Node& node, std::span<Command* const> commands);

  // Gives each command its `reply` and `in_doubt`. A reply is kept only if the replicas have
  // acknowledged all that the command wrote or saw.
  void Finish();

  // After `Finish`: whether the server failed, or has other replicas than the cluster last listed.
  [[nodiscard]] bool casts_doubt_on_map() const {
    return !status_.ok() || (inspects_ && !node_.replicas().agree_with_list());
  }

 private:
  absl::Status TryReplicas();
  absl::Status Send();
  absl::Status Receive();
  absl::Status Confirm();

  void Queue(const Command& command);
  absl::StatusOr<Reply> ReplyTo(const Command& command);
  absl::Status Inspect();
  // Asks for as many replicas as are wanted now, if any.
  void QueueWait();
  // Sends a write that changes nothing, at the command's key, and a WAIT. Returns the write's
  // reply.
  absl::StatusOr<Reply> Touch(const Command& command);
  // Returns once the replicas have this connection's last write.
  absl::Status AwaitReplicas();
  // Reads the reply to a WAIT that is no longer needed.
  absl::Status SkipWait();

  Node& node_;
  std::span<Command* const> commands_;
  Node::Loan connection_;
  absl::Status status_;
  std::size_t answered_ = 0;
  bool sent_ = false;
  bool inspects_ = false;
  int awaited_ = 0;  // How many replicas the outstanding WAIT, if any, asks for.
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_EXCHANGE_H_
