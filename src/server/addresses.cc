#include "server/addresses.h"

#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace once::server {
namespace {

absl::Status Resolve(const std::string& entry, std::vector<BindAddress>& addresses) {
  const bool optional = entry.starts_with('-');
  std::string host = entry.substr(optional ? 1 : 0);
  if (host == "*") host = "0.0.0.0";
  if (host == "::*") host = "::";

  addrinfo hints = {};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found); error != 0) {
    if (optional) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("bind ", host, ": ", gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  // "localhost" stands for ::1 too, even where IPv6 is switched off.
  const bool several = found->ai_next != nullptr;
  for (; found != nullptr; found = found->ai_next) {
    char ip[NI_MAXHOST] = "";
    getnameinfo(found->ai_addr, found->ai_addrlen, ip, sizeof ip, nullptr, 0, NI_NUMERICHOST);
    if (std::ranges::count(addresses, ip, &BindAddress::ip) > 0) continue;
    addresses.push_back({ip, optional || (several && found->ai_family == AF_INET6)});
  }
  return absl::OkStatus();
}

bool IsLoopback(const BindAddress& address) {
  return address.ip.starts_with("127.") || address.ip == "::1";
}

}  // namespace

absl::StatusOr<std::vector<BindAddress>> ChooseAddresses(const ServerOptions& options) {
  const bool serves_tcp = options.port || options.tls.port;
  if (!serves_tcp && options.unix_socket.empty()) {
    return absl::InvalidArgumentError("nothing to listen on: set port, tls-port or unixsocket");
  }
  std::vector<BindAddress> addresses;
  if (!serves_tcp && !options.metrics_port) return addresses;
  for (const std::string& entry : options.bind) {
    if (absl::Status status = Resolve(entry, addresses); !status.ok()) return status;
  }
  const auto exposed = std::ranges::find_if_not(addresses, IsLoopback);
  const bool open_to_all = options.password.empty() && options.password_digests.empty();
  if (exposed != addresses.end() && options.protected_mode && open_to_all) {
    return absl::FailedPreconditionError(absl::StrCat(
        "refusing to listen on ", exposed->ip,
        " without a password, since anyone who can reach it could spend tokens. Set a password "
        "with --requirepass, --requirepass-file or ONCE_REQUIREPASS; or use --bind 127.0.0.1; or, "
        "on a network that you trust, pass --protected-mode no"));
  }
  return addresses;
}

std::string JoinHostAndPort(const std::string& ip, uint16_t port) {
  return absl::StrContains(ip, ':') ? absl::StrCat("[", ip, "]:", port)
                                    : absl::StrCat(ip, ":", port);
}

}  // namespace once::server
