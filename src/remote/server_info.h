// Judges a server by its INFO. Hosted services often forbid CONFIG, but not that.

#ifndef ONCE_REMOTE_SERVER_INFO_H_
#define ONCE_REMOTE_SERVER_INFO_H_

#include <string_view>

#include "absl/status/statusor.h"

namespace once::remote {

struct ServerInfo {
  bool in_cluster = false;
  int replicas = 0;  // Those that have finished their first copy.
};

// Fails for a server that may evict keys, is too old, or is a replica outside a cluster.
absl::StatusOr<ServerInfo> ReadServerInfo(std::string_view text);

}  // namespace once::remote

#endif  // ONCE_REMOTE_SERVER_INFO_H_
