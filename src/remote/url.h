// Where a server is, and how to log in to it.

#ifndef ONCE_REMOTE_URL_H_
#define ONCE_REMOTE_URL_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace once::remote {

struct Address {
  std::string host;
  std::uint16_t port = 6379;
  std::string path{};  // Of a Unix socket, in place of the host and the port.

  [[nodiscard]] std::string ToString() const;
  friend auto operator<=>(const Address&, const Address&) = default;
};

struct Url {
  Address address;
  bool tls = false;
  bool native = false;  // It names a once-server's own state.
  std::string user;
  std::string password;
  std::uint32_t database = 0;
};

// Reads one of these. An error quotes no part of `text`, because in a mistyped URL any part may be
// the password.
//
//   once[s]://[[user]:password@]host[:port]
//   once+unix://[[user]:password@]/path
//   redis[s]://[[user]:password@]host[:port][/db]
absl::StatusOr<Url> ParseUrl(std::string_view text);

}  // namespace once::remote

#endif  // ONCE_REMOTE_URL_H_
