// Serves a Store to Redis clients, from threads of its own.
//
//   once::Store store = once::Store::InMemory();
//   absl::StatusOr<once::Server> server = once::Server::Start(store, {.port = 6380});
//   // `redis-cli -p 6380` now sees the same tokens and keys as this program.
//
// Link once::server. docs/operations.md gives the flag of once-server that sets each option.

#ifndef ONCE_SERVER_H_
#define ONCE_SERVER_H_

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "once/server_limits.h"
#include "once/store.h"

namespace once {

// TLS 1.2 and 1.3. The files are PEM.
struct TlsOptions {
  enum class ClientCertificate { kRequired, kOptional, kIgnored };

  std::optional<uint16_t> port = {};
  std::string cert_file = {};
  std::string key_file = {};
  std::string key_password = {};

  ClientCertificate client_certificate = ClientCertificate::kRequired;
  // The authorities that sign clients' certificates. Set one of these unless `client_certificate`
  // is `kIgnored`.
  std::string ca_cert_file = {};
  std::string ca_cert_dir = {};

  bool allow_tls12 = true;
  bool allow_tls13 = true;
  // OpenSSL's cipher lists for TLS 1.2 and for TLS 1.3. Empty means its defaults.
  std::string ciphers = {};
  std::string ciphersuites = {};
};

// For each port, 0 picks a free one, and nullopt means not to listen.
struct ServerOptions {
  // Addresses or host names. "*" is every IPv4 address and "::*" every IPv6 one. With a leading
  // "-", an address that this machine lacks is skipped.
  std::vector<std::string> bind = {"127.0.0.1"};
  std::optional<uint16_t> port = 6379;
  TlsOptions tls = {};
  std::string unix_socket = {};
  unsigned unix_socket_mode = 0600;
  // Serves /metrics and /health over HTTP on the `bind` addresses, with no password.
  std::optional<uint16_t> metrics_port = {};

  // A client may give `password`, or any password whose SHA-256 is among the digests. If both
  // members are empty, clients need no password.
  std::string password = {};
  std::vector<std::array<unsigned char, 32>> password_digests = {};
  // Refuse to listen beyond loopback without a password.
  bool protected_mode = true;
  // Pairs of a command's name and its new one, applied in order. An empty new name removes the
  // command, for scripts too: {{"FLUSHALL", ""}}.
  std::vector<std::pair<std::string, std::string>> renamed_commands = {};

  // 0 means one for each CPU that the process may use, up to 16.
  unsigned io_threads = 0;
  // How long a connection is silent before the kernel checks that its peer is there. 0 is never.
  std::chrono::seconds tcp_keepalive{300};
  ServerLimits limits = {};
  // Lets any client change `limits.clients` and the store's limit on memory with CONFIG SET. The
  // new limit on memory holds for this program's own calls too, and outlasts the server.
  bool adjustable_limits = false;

  // Further answers for CONFIG GET, by lower-case name.
  std::map<std::string, std::string> reported_config = {};
  // These three functions are called on the server's threads, so they must not stop the server
  // themselves. `log` gets one line at a time. Without `on_shutdown`, the SHUTDOWN command is
  // refused. `on_tick` is for chores: it runs once a second, until the server has become idle.
  std::function<void(std::string_view line)> log = {};
  std::function<void()> on_shutdown = {};
  std::function<void()> on_tick = {};
};

class Server {
 public:
  // Returns once clients can connect. `store` must be a local store, and the server keeps it open.
  // Fails with `kResourceExhausted` if the process cannot have the memory or the threads.
  static absl::StatusOr<Server> Start(const Store& store, ServerOptions options = {});

  // The errors that Start would find in `options` before it listens. Use it to fail ahead of
  // opening a large store.
  static absl::Status Validate(const ServerOptions& options);

  Server(Server&&) noexcept;
  Server& operator=(Server&&) noexcept;

  // Stops accepting and reading, sends the replies to the commands already read, and closes every
  // connection. Takes at most about limits.shutdown_timeout.
  ~Server();

  // Each returns its port, or 0 if the server does not listen for that purpose.
  uint16_t port() const;
  uint16_t tls_port() const;
  uint16_t metrics_port() const;

  // Where it listens, for people: "127.0.0.1:6379, 127.0.0.1:6380 (TLS)".
  std::string Describe() const;

 private:
  class Impl;
  explicit Server(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace once

#endif  // ONCE_SERVER_H_
