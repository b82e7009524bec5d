// All the Lua that the store sends, and the commands that read and swap an entry with it. No script
// knows what a record, a request or a lock is.

#ifndef ONCE_REMOTE_SCRIPTS_H_
#define ONCE_REMOTE_SCRIPTS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "remote/command.h"
#include "rules/rule.h"

namespace once::remote {

// Deletes a key if it has the given value. Keys: a token or an entry. Arguments: its owner or
// value. Answers 1 or 0.
const Script& ConsumeScript();

// Keys: tokens. Arguments: an owner for each, or one for all. Answers a string with a 1 or a 0 for
// each token, or the number 0 if none won.
const Script& ConsumeManyScript();

// Keys: any one. Leaves it as it is, but in a way that is sent to the replicas, so that a WAIT
// afterwards covers every earlier write. Answers 1.
const Script& TouchScript();

// The keys of one update, in the order that the scripts take them.
struct Target {
  ClusterSlot slot = 0;
  absl::InlinedVector<std::string, 3> keys;
  std::string_view owner{};  // The owner that the token must have, if there is a token.
  // The first bytes of a final value. No rule changes such a value, and its meaning does not depend
  // on the time.
  std::string_view final_head{};

  [[nodiscard]] bool IsFinal(std::string_view value) const {
    return !final_head.empty() && value.starts_with(final_head);
  }
};

Command MakeRead(const Target& target);

// An entry as the server had it at one instant, or a guess at that.
struct Reading {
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
absl::StatusOr<Reading> ParseRead(const Target& target, const absl::StatusOr<Reply>& reply);

// Makes the change, and answers 1, if the reading holds.
Command MakeSwap(const Target& target, const Reading& reading, const internal::Change& change);

// Erases a request and stores its token, the target's third key, if the reading holds.
Command MakeReturn(const Target& target, const Reading& reading, std::string_view owner,
                   internal::Millis deadline);

}  // namespace once::remote

#endif  // ONCE_REMOTE_SCRIPTS_H_
