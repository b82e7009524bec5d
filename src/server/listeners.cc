#include "server/listeners.h"

#include <netinet/tcp.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/ip/v6_only.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/post.hpp>
#include <asio/read_until.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>
#include <chrono>
#include <deque>
#include <list>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/out_of_memory.h"
#include "base/process.h"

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

// One request and its response. It lives for as long as a read or write is pending.
class Exchange : public std::enable_shared_from_this<Exchange> {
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

// Answers one GET a connection, for probes and scrapers, on the thread that accepts connections.
//
// The port has no password, so everything is bounded: the size of a request, its time, and how many
// are under way. The oldest makes room for a new one, so slow callers cannot fail a health check.
class HttpResponder {
 public:
  explicit HttpResponder(HttpPages pages) : pages_(std::move(pages)) {}

  void Serve(asio::ip::tcp::socket socket) {
    std::erase_if(exchanges_, [](const std::weak_ptr<Exchange>& old) { return old.expired(); });
    if (exchanges_.size() == kMaxExchanges) {
      Exchange::Close(exchanges_.front());
      exchanges_.pop_front();
    }
    const auto exchange = std::make_shared<Exchange>(std::move(socket));
    exchanges_.push_back(exchange);
    exchange->Start(pages_);
  }

 private:
  const HttpPages pages_;
  std::deque<std::weak_ptr<Exchange>> exchanges_;  // Oldest first.
};

using asio::ip::tcp;
using Local = asio::local::stream_protocol;

// Accepting at once after "too many open files", or with no memory, would fail again and spin.
constexpr std::chrono::milliseconds kAcceptPause{100};
constexpr std::chrono::seconds kTickTime{1};

enum Kind { kPlain, kTls, kMetrics };
constexpr const char* kKindLabels[] = {"", " (TLS)", " (metrics)"};

template <typename Protocol>
struct Listener {
  Listener(asio::io_context& io, Kind serves) : acceptor(io), pause(io), kind(serves) {}

  typename Protocol::acceptor acceptor;
  asio::steady_timer pause;
  const Kind kind;
};

std::string Name(const tcp::endpoint& endpoint) {
  return JoinHostAndPort(endpoint.address().to_string(), endpoint.port());
}

absl::Status CannotListen(const std::string& place, const std::string& why) {
  return absl::UnavailableError(absl::StrCat("cannot listen on ", place, ": ", why));
}

bool MachineLacksAddress(const asio::error_code& error) {
  return error.value() == EADDRNOTAVAIL || error.value() == EAFNOSUPPORT;
}

// Accepted sockets inherit these from the one that listens.
void TuneConnections(tcp::acceptor& acceptor, std::chrono::seconds keepalive) {
  const auto set = [fd = acceptor.native_handle()](int level, int name, int value) {
    setsockopt(fd, level, name, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  if (keepalive.count() == 0) return;
  constexpr int kProbes = 3;
  const int seconds = static_cast<int>(keepalive.count());
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, seconds);
  set(IPPROTO_TCP, TCP_KEEPINTVL, std::max(1, seconds / kProbes));
  set(IPPROTO_TCP, TCP_KEEPCNT, kProbes);
}

}  // namespace

class Listeners::Impl {
 public:
  Impl(const ServerOptions& options, HttpPages pages)
      : options_(options), http_(std::move(pages)) {}

  ~Impl() {
    io_.stop();
    if (thread_.joinable()) thread_.join();
    if (owns_socket_file_) unlink(options_.unix_socket.c_str());
  }

  absl::Status OpenTcp(const std::vector<BindAddress>& addresses, std::optional<uint16_t> port,
                       Kind kind) {
    if (!port) return absl::OkStatus();
    // If the port is 0, the kernel picks one for the first address, and the others follow.
    uint16_t& number = ports[kind] = *port;
    const size_t before = tcp_.size();
    for (const BindAddress& address : addresses) {
      asio::error_code error;
      const tcp::endpoint endpoint(asio::ip::make_address(address.ip, error), number);
      tcp::acceptor& acceptor = tcp_.emplace_back(io_, kind).acceptor;
      if (!error) acceptor.open(endpoint.protocol(), error);
      if (!error) acceptor.set_option(tcp::acceptor::reuse_address(true), error);
      if (!error && endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only(true), error);
      if (!error) TuneConnections(acceptor, options_.tcp_keepalive);
      if (!error) acceptor.bind(endpoint, error);
      if (!error) acceptor.listen(tcp::acceptor::max_listen_connections, error);
      if (!error) number = acceptor.local_endpoint(error).port();
      if (!error) {
        places.push_back(absl::StrCat(JoinHostAndPort(address.ip, number), kKindLabels[kind]));
      } else if (address.optional && MachineLacksAddress(error)) {
        tcp_.pop_back();
      } else {
        return CannotListen(Name(endpoint), error.message());
      }
    }
    if (tcp_.size() > before) return absl::OkStatus();
    return CannotListen(absl::StrCat("port ", number),
                        "this machine has none of the bind addresses");
  }

  absl::Status OpenUnix(const std::string& path) {
    if (path.size() >= sizeof(sockaddr_un::sun_path)) return CannotListen(path, "path too long");
    if (IsAbandonedSocket(path)) unlink(path.c_str());
    asio::error_code error;
    unix_.acceptor.open(Local(), error);
    if (!error) unix_.acceptor.bind(Local::endpoint(path), error);
    owns_socket_file_ = !error;
    // Nobody can connect before listen(), so nobody gets in under the wider mode.
    if (!error && chmod(path.c_str(), options_.unix_socket_mode) != 0) {
      error.assign(errno, asio::system_category());
    }
    if (!error) unix_.acceptor.listen(Local::acceptor::max_listen_connections, error);
    if (error) return CannotListen(path, error.message());
    places.push_back(path);
    return absl::OkStatus();
  }

  absl::Status Open(const std::vector<BindAddress>& addresses) {
    absl::Status status = OpenTcp(addresses, options_.port, kPlain);
    if (status.ok()) status = OpenTcp(addresses, options_.tls.port, kTls);
    if (status.ok() && !options_.unix_socket.empty()) status = OpenUnix(options_.unix_socket);
    if (status.ok()) status = OpenTcp(addresses, options_.metrics_port, kMetrics);
    return status;
  }

  void Start(std::function<void(Arrival)> accept, std::function<bool()> tick) {
    accept_ = std::move(accept);
    tick_ = std::move(tick);
    ticker_.expires_after(kTickTime);
    thread_ = internal::StartThread("once-accept", [this](const std::stop_token&) {
      while (!io_.stopped()) {
        if (!internal::WithinMemory([this] { Run(); })) std::this_thread::sleep_for(kAcceptPause);
      }
    });
  }

  void ResumeTicks() {
    asio::post(io_, [this] {
      ticker_.expires_after(kTickTime);
      AwaitTick();
    });
  }

  uint16_t ports[std::size(kKindLabels)] = {};
  std::vector<std::string> places;

 private:
  // A handler that threw has not asked for its next event, so each run asks for all of them anew.
  void Run() {
    const auto restart = [this](auto& listener) {
      asio::error_code ignored;
      listener.acceptor.cancel(ignored);
      listener.pause.cancel();
      Accept(listener);
    };
    std::ranges::for_each(tcp_, restart);
    if (unix_.acceptor.is_open()) restart(unix_);
    ticker_.cancel();
    AwaitTick();
    io_.run();
  }

  // Whether `path` is a socket that nothing listens on, such as a killed server leaves behind.
  bool IsAbandonedSocket(const std::string& path) {
    struct stat file = {};
    if (lstat(path.c_str(), &file) != 0 || !S_ISSOCK(file.st_mode)) return false;
    asio::error_code error;
    Local::socket(io_).connect(Local::endpoint(path), error);
    return error == asio::error::connection_refused;
  }

  template <typename Protocol>
  void Accept(Listener<Protocol>& listener) {
    listener.acceptor.async_accept(
        [this, &listener](asio::error_code error, typename Protocol::socket socket) {
          if (error == asio::error::operation_aborted) return;
          if (!error) {
            HandOver(socket, listener.kind);
            Accept(listener);
            return;
          }
          const auto now = std::chrono::steady_clock::now();
          if (now >= next_complaint_) {
            options_.log(absl::StrCat("cannot accept connections for now: ", error.message()));
            next_complaint_ = now + std::chrono::minutes(1);
          }
          listener.pause.expires_after(kAcceptPause);
          listener.pause.async_wait([this, &listener](asio::error_code cancelled) {
            if (!cancelled) Accept(listener);
          });
        });
  }

  // A client that has already gone makes a call fail here, and is dropped.
  template <typename Socket>
  void HandOver(Socket& socket, Kind kind) {
    asio::error_code error;
    std::string address = absl::StrCat(options_.unix_socket, ":0");
    std::string local_address = address;
    if constexpr (std::is_same_v<Socket, tcp::socket>) {
      if (kind == kMetrics) return http_.Serve(std::move(socket));
      address = Name(socket.remote_endpoint(error));
      if (!error) local_address = Name(socket.local_endpoint(error));
    }
    if (!error) socket.native_non_blocking(true, error);
    if (error) return;
    Descriptor descriptor(socket.release(error));
    // A child process of the host program must not keep clients' connections open.
    fcntl(descriptor.get(), F_SETFD, FD_CLOEXEC);
    if (error) return;
    accept_({std::move(descriptor), kind == kTls, std::move(address), std::move(local_address)});
  }

  void AwaitTick() {
    ticker_.async_wait([this](asio::error_code cancelled) {
      if (cancelled) return;
      ticker_.expires_after(kTickTime);
      if (tick_()) AwaitTick();
    });
  }

  const ServerOptions& options_;
  std::function<void(Arrival)> accept_;
  std::function<bool()> tick_;
  asio::io_context io_{1};
  // Without this, the context would count as stopped when its only handler threw.
  asio::executor_work_guard<asio::io_context::executor_type> busy_{io_.get_executor()};
  HttpResponder http_;
  std::list<Listener<tcp>> tcp_;
  Listener<Local> unix_{io_, kPlain};
  bool owns_socket_file_ = false;
  asio::steady_timer ticker_{io_};
  std::chrono::steady_clock::time_point next_complaint_;
  std::jthread thread_;
};

Listeners::Listeners(const ServerOptions& options, HttpPages pages)
    : impl_(std::make_unique<Impl>(options, std::move(pages))) {}
Listeners::~Listeners() = default;

absl::Status Listeners::Open(const std::vector<BindAddress>& addresses) {
  return impl_->Open(addresses);
}

void Listeners::Start(std::function<void(Arrival)> accept, std::function<bool()> tick) {
  impl_->Start(std::move(accept), std::move(tick));
}

void Listeners::ResumeTicks() { impl_->ResumeTicks(); }

uint16_t Listeners::port() const { return impl_->ports[kPlain]; }
uint16_t Listeners::tls_port() const { return impl_->ports[kTls]; }
uint16_t Listeners::metrics_port() const { return impl_->ports[kMetrics]; }
const std::vector<std::string>& Listeners::places() const { return impl_->places; }

}  // namespace once::server
