// The names of the store's keys on the server:
//
//   <prefix>{<tag>}<kind>:<name>     an entry
//   <prefix>{<tag>}fence             the last fencing number that the tag's entries took
//   <prefix>{000}routing             the routing key of tickets; see credentials.h
//
// The tag is three hex digits, from the token or from a checksum of the name. It stands before
// anything that a user wrote, so braces in a name cannot change the cluster slot. An entry thus
// shares a slot with its counter, and a request with the token that it is made from.

#ifndef ONCE_REMOTE_LAYOUT_H_
#define ONCE_REMOTE_LAYOUT_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "once/token.h"
#include "rules/spaces.h"

namespace once::remote {

using ClusterSlot = std::uint16_t;
inline constexpr std::size_t kSlots = 16384;

// The cluster slot of every key whose hash tag, the text in its first braces, is `tag`.
ClusterSlot SlotOf(std::string_view tag);

// The cluster slot of any key.
ClusterSlot SlotOfKey(std::string_view key);

struct RemoteKey {
  std::string text;
  ClusterSlot slot = 0;
};

class Layout {
 public:
  explicit Layout(std::string prefix) : prefix_(std::move(prefix)) {}

  [[nodiscard]] RemoteKey TokenKey(const Token& token) const;
  [[nodiscard]] RemoteKey EntryKey(internal::Space space, std::string_view name) const;
  // The key of the counter from which the entry takes its fencing numbers.
  [[nodiscard]] std::string FenceKey(const RemoteKey& entry) const;
  // The key of an entry of a ticket, a subject or a code. Its tag is its subject's cohort.
  [[nodiscard]] RemoteKey CohortKey(unsigned cohort, internal::Space space,
                                    std::string_view name) const;
  [[nodiscard]] RemoteKey RoutingKey() const;

  // A pattern for SCAN that matches the keys of requests, and the name within such a key.
  [[nodiscard]] std::string RequestPattern() const;
  [[nodiscard]] std::string_view NameIn(std::string_view key) const;

 private:
  [[nodiscard]] RemoteKey MakeKey(unsigned tag, char kind, std::string_view name) const;

  std::string prefix_;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_LAYOUT_H_
