// A store that several processes share. Only the line that opens it differs.
//
//   absl::StatusOr<once::Store> store = once::Connect("once://:password@10.0.0.5:6379");
//   if (store->tokens().Consume(text, "user_001").won()) Charge();
//
// Link with `once::remote`. docs/remote.md is the manual, and docs/valkey.md says how to set up
// Valkey or Redis, and what they can lose.

#ifndef ONCE_REMOTE_H_
#define ONCE_REMOTE_H_

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "once/store.h"

namespace once {

// The empty initializers let a caller name only some members without a warning.
struct RemoteOptions {
  // Only for redis://. Starts the name of every key. Processes share a store if they use the same
  // prefix. It may not contain braces, which would put all keys in one cluster slot.
  std::string key_prefix = "once:";

  // How long to wait for a connection or a reply, and how long to keep trying while a server
  // restarts or a cluster fails over. Replicas get half of it to acknowledge a write.
  std::chrono::milliseconds timeout = std::chrono::seconds(2);

  // The most connections to each server, and the most threads for calls that take a callback.
  // Connections and threads are made as they are needed.
  std::size_t max_connections = 32;

  // As in `Options`. With once:// the server's setting decides, and a different one is refused.
  std::optional<std::chrono::milliseconds> unknown_request_lifetime{};

  // For onces:// and rediss://, in PEM: the authorities to trust in place of the system's, and this
  // client's certificate and key, if the server asks for one.
  std::filesystem::path tls_ca_file{};
  std::filesystem::path tls_cert_file{};
  std::filesystem::path tls_key_file{};

  // Whether a lone caller polls for up to 50 µs before it sleeps, which trades CPU for latency when
  // the server is on the same machine. If replies take longer, it rarely polls.
  bool spin_for_replies = true;
};

// Connects to a server. `url` has one of these forms:
//
//   once://[[user]:password@]host[:port]        a once-server's own state; onces:// for TLS
//   once+unix://[[user]:password@]/path         the same over a Unix socket
//   redis://[[user]:password@]host[:port][/db]  keys on Valkey or Redis 7 or later, or on a cluster
//                                               of those; rediss:// for TLS
//
// A bad URL or option is `kInvalidArgument`, a wrong password `kUnauthenticated`, and a server out
// of reach `kUnavailable`. `kFailedPrecondition` means that once:// reached another kind of server,
// or that redis:// reached one that may evict keys. No error quotes the password.
//
// The store behaves as a local one does, except that:
// - The server's clock decides deadlines.
// - `kUnavailable` from a write means that it may or may not have happened. Never take it for a
//   win. The store sends a write again only where that cannot make a second winner.
// - A request or a lock that a failed call may have taken is released once the server answers.
// - Calls that take a callback run on the store's threads, in no particular order.
// - With once://, `stats()` gives the server's figures, or says in `write_status` why it cannot.
// - With redis://, `stats()` counts only this store's own calls, and a call is answered only once
//   the primary's replicas have all that it wrote or saw.
absl::StatusOr<Store> Connect(std::string_view url, const RemoteOptions& options = {});

}  // namespace once

#endif  // ONCE_REMOTE_H_
