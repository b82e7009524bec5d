// Limits on the memory and time that the clients of a `Server` may take. Set them in
// `ServerOptions::limits`.

#ifndef ONCE_SERVER_LIMITS_H_
#define ONCE_SERVER_LIMITS_H_

#include <chrono>
#include <cstddef>

namespace once {

// A timeout of zero means never.
struct ServerLimits {
  // Further connections get an error. Lowered, with a log line, to fit the limit on open files.
  size_t clients = 10'000;

  // One word of a command, and one whole command or all that waits behind a blocking pop. Past
  // either, the connection is closed.
  size_t word_bytes = size_t{64} << 20;
  size_t input_bytes = size_t{128} << 20;
  // What one connection queues with MULTI and WATCH. Past it, the transaction is aborted.
  size_t transaction_bytes = size_t{64} << 20;
  // Replies that one connection has not read. Past it, its further commands wait.
  size_t output_bytes = size_t{64} << 20;
  // Input, transactions and output of all connections. Past it, the largest are closed. Zero means
  // an eighth of the memory that the process is allowed, up to 1 GiB, but always enough for one
  // command of `input_bytes`.
  size_t all_clients_bytes = 0;
  // Messages that one subscriber has not read. Past it, the subscriber is closed.
  size_t subscriber_bytes = size_t{32} << 20;
  // Messages that all subscribers have not read. Past it, those that are behind are closed. Zero
  // means a thirty-second of the memory allowed, up to 256 MiB, but at least `subscriber_bytes`.
  size_t all_subscribers_bytes = 0;

  // A script that runs longer is stopped and undone. The scripts of one transaction share this.
  std::chrono::milliseconds script_time{5000};
  // A command that runs at least this long goes in the slow log. A negative time turns that off.
  std::chrono::microseconds slow_command_time{10'000};
  // The entries that the slow log keeps.
  size_t slow_commands = 128;
  // To finish the TLS handshake and give the password.
  std::chrono::seconds login_timeout{30};
  // For a client that has replies waiting and reads none of them.
  std::chrono::seconds stall_timeout{60};
  // For a client that sends nothing and is not subscribed.
  std::chrono::seconds idle_timeout{0};
  // For clients to read their last replies when the server stops. Zero means no wait.
  std::chrono::seconds shutdown_timeout{10};
};

}  // namespace once

#endif  // ONCE_SERVER_LIMITS_H_
