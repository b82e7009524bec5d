// A command on its way to a server, and what became of it.

#ifndef ONCE_REMOTE_COMMAND_H_
#define ONCE_REMOTE_COMMAND_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "remote/connection.h"
#include "remote/layout.h"
#include "remote/reply.h"

namespace once::remote {

class Node;

struct Script {
  explicit Script(std::string text);

  std::string source;
  std::string sha1;
};

// A command that may write must answer nil, 0, an array or an error when it wrote nothing, and
// something else when it wrote.
// `kScan` names no key. The first word of any other command is a key.
// `kRepeatable` is a write that is safe to send twice. Only a `Channel` takes one.
enum class Access : std::uint8_t { kScan, kRead, kWrite, kRepeatable };

class Command {
 public:
  // `name` and `script` must outlive the command.
  Command(Access access, ClusterSlot slot, std::string_view name);
  // For a server that has no cluster slots.
  Command(Access access, std::string_view name) : Command(access, 0, name) {}
  // The first `keys` words added are the script's keys.
  Command(Access access, ClusterSlot slot, const Script& script, std::size_t keys);

  Command& Add(std::string_view word);
  Command& Add(std::int64_t number);

  void QueueOn(Connection& connection) const;

  [[nodiscard]] Access access() const { return access_; }
  [[nodiscard]] bool writes() const { return access_ == Access::kWrite; }
  [[nodiscard]] bool has_key() const { return access_ != Access::kScan; }
  // The first key.
  [[nodiscard]] std::string_view key() const;
  [[nodiscard]] ClusterSlot slot() const { return slot_; }
  [[nodiscard]] std::size_t bytes() const { return words_.size(); }
  // Whether the reply says that the command changed something.
  [[nodiscard]] bool wrote() const;

  absl::StatusOr<Reply> reply = Reply();

  // The router sets these.
  Node* node = nullptr;
  Clock::time_point sent{};  // When it was last sent.
  bool asking = false;       // Sent on to `node` by ASK.
  bool with_source = false;  // The server does not have the script.
  bool in_doubt = false;     // It failed, and yet may have changed something.

 private:
  Access access_;
  ClusterSlot slot_;
  std::string_view name_;
  const Script* script_ = nullptr;
  std::string words_;
  std::size_t word_count_ = 0;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_COMMAND_H_
