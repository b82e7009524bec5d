#include "server/http_responder.h"

#include <asio/read_until.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>
#include <chrono>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace once::server {
namespace {

constexpr size_t kMaxRequestBytes = 16 << 10;
constexpr size_t kMaxExchanges = 16;
constexpr std::chrono::seconds kExchangeTime{5};

std::string Respond(const std::string& request, const HttpPages& pages) {
  // "GET /metrics?ignored HTTP/1.1"
  std::vector<std::string> words =
      absl::StrSplit(request, absl::MaxSplits(absl::ByAnyChar(" ?"), 2));
  words.resize(2);
  const std::string& method = words[0];
  HttpPage page = {"There are /metrics and /health.\n", "404 Not Found"};
  if (method != "GET" && method != "HEAD") {
    page.status = "405 Method Not Allowed";
  } else if (const auto found = pages.find(words[1]); found != pages.end()) {
    page = found->second();
  }
  return absl::StrCat("HTTP/1.1 ", page.status,
                      "\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8"
                      "\r\nAllow: GET, HEAD\r\nConnection: close\r\nContent-Length: ",
                      page.text.size(), "\r\n\r\n", method == "HEAD" ? "" : page.text);
}

}  // namespace

// Lives as long as a read or write is pending.
class HttpResponder::Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  explicit Exchange(asio::ip::tcp::socket socket)
      : socket_(std::move(socket)), deadline_(socket_.get_executor(), kExchangeTime) {}

  void Start(const HttpPages& pages) {
    deadline_.async_wait([weak = weak_from_this()](asio::error_code) { Close(weak); });
    asio::async_read_until(socket_, asio::dynamic_buffer(bytes_, kMaxRequestBytes), "\r\n\r\n",
                           [self = shared_from_this(), &pages](asio::error_code error, size_t) {
                             if (!error) self->Send(Respond(self->bytes_, pages));
                           });
  }

  static void Close(const std::weak_ptr<Exchange>& exchange) {
    asio::error_code ignored;
    if (const std::shared_ptr<Exchange> alive = exchange.lock()) alive->socket_.close(ignored);
  }

 private:
  void Send(std::string response) {
    bytes_ = std::move(response);
    asio::async_write(socket_, asio::buffer(bytes_),
                      [self = shared_from_this()](asio::error_code, size_t) {});
  }

  asio::ip::tcp::socket socket_;
  asio::steady_timer deadline_;
  std::string bytes_;
};

void HttpResponder::Serve(asio::ip::tcp::socket socket) {
  std::erase_if(exchanges_, [](const std::weak_ptr<Exchange>& old) { return old.expired(); });
  if (exchanges_.size() == kMaxExchanges) {
    Exchange::Close(exchanges_.front());
    exchanges_.pop_front();
  }
  const auto exchange = std::make_shared<Exchange>(std::move(socket));
  exchanges_.push_back(exchange);
  exchange->Start(pages_);
}

}  // namespace once::server
