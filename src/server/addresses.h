// The addresses that `bind` stands for, and whether it is safe to listen on them.

#ifndef ONCE_SERVER_ADDRESSES_H_
#define ONCE_SERVER_ADDRESSES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "once/server.h"

namespace once::server {

struct BindAddress {
  std::string ip;         // Numeric.
  bool optional = false;  // May be skipped if this machine lacks it.
};

// Resolves options.bind, each address once. Fails if protected mode forbids one of them, or if
// the options leave clients no way to connect. Empty if no TCP port is in use.
absl::StatusOr<std::vector<BindAddress>> ChooseAddresses(const ServerOptions& options);

// "127.0.0.1:6379" or "[::1]:6379".
std::string JoinHostAndPort(const std::string& ip, uint16_t port);

}  // namespace once::server

#endif  // ONCE_SERVER_ADDRESSES_H_
