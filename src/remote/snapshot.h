// An entry as the server had it at one instant, and the commands that read and replace it.

#ifndef ONCE_REMOTE_SNAPSHOT_H_
#define ONCE_REMOTE_SNAPSHOT_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "remote/command.h"
#include "rules/rule.h"

namespace once::remote {

// The keys of one update, in the order that the scripts take them.
struct Target {
  Slot slot = 0;
  absl::InlinedVector<std::string, 3> keys;
  std::string_view owner{};  // Whose the token must be, if there is one.
  // How a value starts that no rule changes, and whose meaning does not depend on the time.
  std::string_view final_head{};
};

Command MakeRead(const Target& target);

// What a rule sees, and where that comes from.
struct Snapshot {
  enum class Source : std::uint8_t {
    kRead,
    kGuess,       // No server said any of it.
    kFinalValue,  // The server said nothing but the value.
  };

  internal::Current current;
  std::uint64_t now_us = 0;  // By the server's clock. Zero with a final value.
  Source source = Source::kRead;
};

// Reads the reply to a read, or to a swap that lost. The result views the reply.
absl::StatusOr<Snapshot> ParseRead(const Target& target, const absl::StatusOr<Reply>& reply);

// Makes the change, and answers 1, if the snapshot holds.
Command MakeSwap(const Target& target, const Snapshot& snapshot, const internal::Change& change);

// Erases a request and stores its token, the target's third key, if the snapshot holds.
Command MakeReturn(const Target& target, const Snapshot& snapshot, std::string_view owner,
                   internal::Millis deadline);

}  // namespace once::remote

#endif  // ONCE_REMOTE_SNAPSHOT_H_
