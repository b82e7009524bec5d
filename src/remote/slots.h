// How a cluster divides its keys, and how it says where they are.

#ifndef ONCE_REMOTE_SLOTS_H_
#define ONCE_REMOTE_SLOTS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "remote/reply.h"
#include "remote/url.h"

namespace once::remote {

using Slot = std::uint16_t;
inline constexpr std::size_t kSlots = 16384;

// The slot of every key whose hash tag, the text in its first braces, is `tag`.
Slot SlotOf(std::string_view tag);

// The slot of any key.
Slot SlotOfKey(std::string_view key);

struct SlotRange {
  Slot first = 0;
  Slot last = 0;
  Address primary;
  std::vector<Address> replicas;  // Those that the cluster has not given up on.
};

// In both of these, `source` is the node that answered. A node with no host shares that one's.

// Reads the reply to CLUSTER SLOTS.
absl::StatusOr<std::vector<SlotRange>> ParseSlots(ReplyView reply, const Address& source);

// The node that an error such as "MOVED 3999 10.0.0.5:6379" names.
std::optional<Address> ParseRedirect(std::string_view error, const Address& source);

}  // namespace once::remote

#endif  // ONCE_REMOTE_SLOTS_H_
