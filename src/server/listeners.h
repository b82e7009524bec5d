// The listening sockets, and the thread that accepts connections on them and serves metrics.

#ifndef ONCE_SERVER_LISTENERS_H_
#define ONCE_SERVER_LISTENERS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "once/server.h"
#include "server/addresses.h"
#include "server/stream.h"

namespace once::server {

struct HttpPage {
  std::string text;
  const char* status = "200 OK";
};

// What the metrics port serves, by path.
using HttpPages = std::map<std::string, std::function<HttpPage()>>;

class Listeners {
 public:
  // `options` must outlive this, and have a `log`. The metrics port serves `pages`.
  Listeners(const ServerOptions& options, HttpPages pages);
  // Stops the thread, closes the sockets and removes the Unix socket's file.
  ~Listeners();

  // Listens on the ports and the Unix socket of the options. Call it once.
  absl::Status Open(const std::vector<BindAddress>& addresses);

  // Starts the thread, which calls `accept` for each connection and `tick` once a second. After
  // `tick` returns false, the ticks stop until any thread calls `ResumeTicks`.
  void Start(std::function<void(Arrival)> accept, std::function<bool()> tick);
  void ResumeTicks();

  // 0 for a port that is not in use.
  uint16_t port() const;
  uint16_t tls_port() const;
  uint16_t metrics_port() const;
  // Each place that it listens on, for people.
  const std::vector<std::string>& places() const;

 private:
  class Impl;  // Keeps Asio out of this header.
  std::unique_ptr<Impl> impl_;
};

}  // namespace once::server

#endif  // ONCE_SERVER_LISTENERS_H_
