// An entry as the server had it at one instant, and the commands that read and replace it.

#ifndef ONCE_REMOTE_SNAPSHOT_H_
#define ONCE_REMOTE_SNAPSHOT_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "remote/command.h"
#include "store/rule.h"

namespace once::remote {

// The keys of one update, in the order that the scripts take them.
struct Target {
  Slot slot = 0;
  std::vector<std::string> keys;
  std::string_view owner{};  // Whose the token must be, if there is one.
};

Command MakeRead(const Target& target);

// What a rule sees in the reply to a read, or to a swap that lost. The result views the reply.
absl::StatusOr<internal::Current> ParseRead(const Target& target,
                                            const absl::StatusOr<Reply>& reply);

// Makes the change if the entry is still `current`, and answers 1.
Command MakeSwap(const Target& target, const internal::Current& current,
                 const internal::Change& change);

}  // namespace once::remote

#endif  // ONCE_REMOTE_SNAPSHOT_H_
