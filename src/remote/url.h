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

  [[nodiscard]] std::string ToString() const;
  friend auto operator<=>(const Address&, const Address&) = default;
};

struct Url {
  Address address;
  bool tls = false;
  std::string user;
  std::string password;
  std::uint32_t database = 0;
};

// Reads redis[s]://[[user]:password@]host[:port][/db]. An error quotes no part of `text`, because
// in a mistyped URL any part may be the password.
absl::StatusOr<Url> ParseUrl(std::string_view text);

}  // namespace once::remote

#endif  // ONCE_REMOTE_URL_H_
