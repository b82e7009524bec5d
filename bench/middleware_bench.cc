// What the middleware adds to a trivial cpp-httplib route, with a store in memory. One client on
// one loopback connection sends the same kind of request, each with a new key, to both routes.
//
//   middleware_bench

#include <httplib.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "once/httplib.h"
#include "store/random.h"

namespace {

constexpr int kRounds = 101;
constexpr int kRequestsPerRound = 200;

void Pay(const httplib::Request&, httplib::Response& response) {
  response.set_content(R"({"paid":true})", "application/json");
}

std::string UserOf(const httplib::Request& request) { return request.get_header_value("User"); }

// A server for each route, so that neither pays for matching the other's path.
class Route {
 public:
  explicit Route(const httplib::Server::Handler& handler) : client_("127.0.0.1", Start(handler)) {
    client_.set_keep_alive(true);
    client_.set_tcp_nodelay(true);
  }
  ~Route() {
    client_.stop();
    server_.stop();
  }
  Route(const Route&) = delete;
  Route& operator=(const Route&) = delete;

  void MeasureRound() {
    std::vector<httplib::Headers> requests(kRequestsPerRound, {{"User", "user_001"}});
    for (httplib::Headers& headers : requests) {
      headers.emplace("Idempotency-Key", once::internal::RandomToken().ToString());
    }
    const auto start = std::chrono::steady_clock::now();
    for (const httplib::Headers& headers : requests) {
      const auto result = client_.Post("/pay", headers, R"({"cents":2400})", "application/json");
      if (!result || result->status != 200) std::abort();
    }
    const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
    micros_.push_back(took.count() / kRequestsPerRound);
  }

  double MedianMicros() {
    std::ranges::sort(micros_);
    return micros_[micros_.size() / 2];
  }

 private:
  int Start(const httplib::Server::Handler& handler) {
    server_.Post("/pay", handler).set_tcp_nodelay(true).set_keep_alive_max_count(SIZE_MAX);
    const int port = server_.bind_to_any_port("127.0.0.1");
    if (port < 0) std::abort();
    thread_ = std::jthread([this] { server_.listen_after_bind(); });
    return port;
  }

  httplib::Server server_;
  std::jthread thread_;
  httplib::Client client_;
  std::vector<double> micros_;
};

}  // namespace

int main() {
  const once::Store store = once::Store::InMemory();
  Route bare(Pay);
  Route guarded(once::http::Middleware(store, UserOf)(Pay));
  for (int round = 0; round < kRounds; ++round) {
    bare.MeasureRound();
    guarded.MeasureRound();
  }
  if (store.stats().requests != kRounds * kRequestsPerRound) std::abort();
  std::printf("a trivial route: bare %.1f us, guarded %.1f us, %+.1f%% (target under 10%%)\n",
              bare.MedianMicros(), guarded.MedianMicros(),
              (guarded.MedianMicros() / bare.MedianMicros() - 1) * 100);
}
