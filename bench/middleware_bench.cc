// What the middleware adds to a trivial cpp-httplib route, with a store in memory. One client sends
// requests, each with a new key, while the route is bare and guarded by turns. Both use the same
// loopback connection and server thread, since where a thread runs matters more than the
// middleware.
//
//   middleware_bench

#include <httplib.h>

#include <algorithm>
#include <atomic>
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

// Microseconds for each request.
double MeasureRound(httplib::Client& client) {
  std::vector<httplib::Headers> requests(kRequestsPerRound, {{"User", "user_001"}});
  for (httplib::Headers& headers : requests) {
    headers.emplace("Idempotency-Key", once::internal::RandomToken().ToString());
  }
  const auto start = std::chrono::steady_clock::now();
  for (const httplib::Headers& headers : requests) {
    const auto result = client.Post("/pay", headers, R"({"cents":2400})", "application/json");
    if (!result || result->status != 200) std::abort();
  }
  const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
  return took.count() / kRequestsPerRound;
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

int main() {
  const once::Store store = once::Store::InMemory();
  const httplib::Server::Handler guarded_pay = once::http::Middleware(store, UserOf)(Pay);
  std::atomic<bool> guard = false;
  httplib::Server server;
  server.set_tcp_nodelay(true).set_keep_alive_max_count(SIZE_MAX);
  server.Post("/pay", [&](const httplib::Request& request, httplib::Response& response) {
    guard ? guarded_pay(request, response) : Pay(request, response);
  });
  httplib::Client client("127.0.0.1", server.bind_to_any_port("127.0.0.1"));
  client.set_keep_alive(true);
  client.set_tcp_nodelay(true);
  const std::jthread serving([&] { server.listen_after_bind(); });

  std::vector<double> bare;
  std::vector<double> guarded;
  for (int round = 0; round < kRounds; ++round) {
    guard = false;
    bare.push_back(MeasureRound(client));
    guard = true;
    guarded.push_back(MeasureRound(client));
  }
  client.stop();
  server.stop();
  if (store.stats().requests != std::uint64_t{kRounds} * kRequestsPerRound) std::abort();
  std::printf("a trivial route: bare %.1f us, guarded %.1f us, %+.1f%% (target under 10%%)\n",
              Median(bare), Median(guarded), (Median(guarded) / Median(bare) - 1) * 100);
}
