// Answers one GET a connection, for probes and scrapers, without a thread for each.
//
// The port has no password, so everything is bounded: the size of a request, its time, and how many
// are under way. The oldest makes room for a new one, so slow callers cannot fail a health check.

#ifndef ONCE_SERVER_HTTP_RESPONDER_H_
#define ONCE_SERVER_HTTP_RESPONDER_H_

#include <asio/ip/tcp.hpp>
#include <deque>
#include <memory>
#include <utility>

#include "server/http_page.h"

namespace once::server {

// Used on the one thread that runs the sockets' io_context.
class HttpResponder {
 public:
  explicit HttpResponder(HttpPages pages) : pages_(std::move(pages)) {}

  void Serve(asio::ip::tcp::socket socket);

 private:
  class Exchange;

  const HttpPages pages_;
  std::deque<std::weak_ptr<Exchange>> exchanges_;  // Oldest first.
};

}  // namespace once::server

#endif  // ONCE_SERVER_HTTP_RESPONDER_H_
