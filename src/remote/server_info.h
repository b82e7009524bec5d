// Reads a server's INFO, and judges the server by it. Hosted services often forbid CONFIG, but not
// INFO.

#ifndef ONCE_REMOTE_SERVER_INFO_H_
#define ONCE_REMOTE_SERVER_INFO_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace once::remote {

using InfoFields = std::map<std::string, std::string, std::less<>>;

// The "name:value" lines of a reply to INFO.
InfoFields ParseInfo(std::string_view text);

// The number after "name=" in a value such as "keys=2,expires=1", or zero.
std::int64_t NumberIn(std::string_view value, std::string_view name);

// A primary's replicas. Each count includes the next.
struct ReplicaCounts {
  int attached = 0;
  int online = 0;  // These have been sent their first copy, but may still be loading it.
  int acking = 0;  // These have acknowledged something since they attached.
};

// What a cluster's replica would bring to an election.
enum class Candidacy : std::uint8_t {
  kCurrent,  // It follows its primary, or has replaced it.
  kStale,    // It has lost its primary, and may still be elected with what it has.
  kNone,     // It has been without its primary since its start, or for too long.
};

struct ServerInfo {
  bool in_cluster = false;
  bool primary = true;
  ReplicaCounts replicas{};
  Candidacy candidacy = Candidacy::kCurrent;
};

// Fails for a server that may evict keys, is too old, or is a replica outside a cluster.
absl::StatusOr<ServerInfo> ReadServerInfo(std::string_view text);

}  // namespace once::remote

#endif  // ONCE_REMOTE_SERVER_INFO_H_
