// Times a cpp-httplib route bare, behind the middleware with a store in memory, and behind SET NX
// and SET on a Valkey or Redis.
//
//   middleware_bench                               what the middleware adds to a trivial route
//   middleware_bench PORT CERT KEY ROUNDS [LOAD]   the sweep, which bench/http/run.py starts
//
// The three take turns in short rounds, and each figure is the median round's. They use the same
// loopback connections and server threads, since where a thread runs matters more than the
// middleware. The sweep exits 1 if the middleware is ever the slower guard.

#include <httplib.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "../common/raw_redis.h"
#include "../common/round_trips.h"
#include "http/fingerprint.h"
#include "once/httplib.h"

namespace once::bench {
namespace {

using Handler = httplib::Server::Handler;
using std::chrono::milliseconds;

enum Guard : std::uint8_t { kBare, kOnce, kRedis };

struct Setup {
  int redis_port = 0;  // Or 0 to leave the peer out.
  const char* cert_file = nullptr;
  const char* key_file = nullptr;
  int rounds = 0;
};

constexpr char kJson[] = "application/json";

std::string UserOf(const httplib::Request& request) { return request.get_header_value("User"); }

// The key holds the fingerprint, and once the handler is done the status and the body too.
Handler GuardWithRedis(int port, milliseconds keep, const Handler& handler) {
  return [=, keep_ms = std::to_string(keep.count())](const httplib::Request& request,
                                                     httplib::Response& response) {
    thread_local RawRedis redis(port);
    const std::string key =
        "idempotent:" + UserOf(request) + ":" + request.get_header_value("Idempotency-Key");
    const std::string_view body = request.body;
    const http::Fingerprint digest =
        http::FingerprintOf({{}, request.method, request.target, {}, {&body, 1}});
    std::string value(digest.data(), digest.size());
    if (!redis.Call("SET", key, value, "NX", "PX", "30000").nil()) {
      handler(request, response);
      redis.Call("SET", key, value.append("200").append(response.body), "PX", keep_ms);
      return;
    }
    const remote::Reply reply = redis.Call("GET", key);
    const std::string_view stored = reply.text().value_or("");
    Expect(stored.size() > value.size() && stored.starts_with(value), "the stored response");
    response.status = std::stoi(std::string(stored.substr(value.size(), 3)));
    const std::string_view content = stored.substr(value.size() + 3);
    response.set_content(content.data(), content.size(), kJson);
    response.set_header("Idempotent-Replayed", "true");
  };
}

// A server with one route, and its clients.
class Site {
 public:
  Site(const Load& load, const Setup& setup)
      : load_(load),
        order_(load.value_bytes > 0 ? std::string(load.value_bytes, 'o') : R"({"cents":2400})"),
        receipt_(load.value_bytes > 0 ? std::string(load.value_bytes, 'r') : R"({"paid":true})"),
        server_(load.tls ? std::make_unique<httplib::SSLServer>(setup.cert_file, setup.key_file)
                         : std::make_unique<httplib::Server>()) {
    const Handler pay = [this](const httplib::Request&, httplib::Response& response) {
      ++payments_;
      response.set_content(receipt_, kJson);
    };
    // A TTL belongs to a route's policy, so mixed ones are routes that take turns.
    for (const Call& call : MakeCalls(load)) {
      routes_.push_back({pay, http::Middleware(store_, UserOf, {.keep = call.ttl})(pay),
                         GuardWithRedis(setup.redis_port, call.ttl, pay)});
      if (!load.mixed_ttls) break;
    }
    server_->set_tcp_nodelay(true).set_keep_alive_max_count(SIZE_MAX);
    server_->Post("/pay", [this](const httplib::Request& request, httplib::Response& response) {
      routes_[payments_ % routes_.size()][guard_](request, response);
    });
    const std::string address = std::string(load.tls ? "https" : "http") + "://127.0.0.1:" +
                                std::to_string(server_->bind_to_any_port("127.0.0.1"));
    serving_ = std::jthread([this] { server_->listen_after_bind(); });
    for (int thread = 0; thread < load.threads; ++thread) {
      httplib::Client& client = *clients_.emplace_back(std::make_unique<httplib::Client>(address));
      client.set_keep_alive(true);
      client.set_tcp_nodelay(true);
      if (load.tls) client.set_ca_cert_path(setup.cert_file);
    }
  }

  ~Site() {
    clients_.clear();
    server_->stop();
  }

  // Microseconds for each request.
  double MeasureRound(Guard guard) {
    guard_ = guard;
    std::vector<httplib::Headers> requests;
    std::size_t new_keys = 0;
    for (const Call& call : MakeCalls(load_)) {
      const std::string key = call.key.substr(call.key.rfind(':') + 1);
      requests.push_back({{"User", call.owner}, {"Idempotency-Key", key}});
      const bool was_sent = load_.mostly_misses && !call.misses;
      if (was_sent) Post(0, requests.back());
      if (guard == kBare || !(was_sent || call.repeats)) ++new_keys;
    }
    const std::size_t before = payments_;
    const double micros =
        TimeRound(load_, [&](int thread, std::size_t i) { Post(thread, requests[i]); });
    if (guard != kBare && !load_.mixed_ttls) Post(0, requests.front());  // Must be a replay.
    Expect(payments_ - before == new_keys, "one payment for each key");
    return micros;
  }

 private:
  void Post(int thread, const httplib::Headers& headers) {
    const httplib::Result result = clients_[thread]->Post("/pay", headers, order_, kJson);
    Expect(result && result->status == 200 && result->body == receipt_, "the response");
  }

  const Load& load_;
  const std::string order_;
  const std::string receipt_;
  const Store store_ = Store::InMemory();
  std::vector<std::array<Handler, 3>> routes_;  // Each by guard.
  std::atomic<Guard> guard_ = kBare;
  std::atomic<std::size_t> payments_ = 0;
  std::unique_ptr<httplib::Server> server_;
  std::vector<std::unique_ptr<httplib::Client>> clients_;
  std::jthread serving_;
};

// Microseconds for a request, by guard.
std::map<Guard, double> Measure(const Load& load, const Setup& setup) {
  Site site(load, setup);
  std::map<Guard, std::vector<double>> rounds = {{kBare, {}}, {kOnce, {}}};
  if (setup.redis_port != 0) rounds[kRedis] = {};
  for (int round = 0; round < setup.rounds; ++round) {
    for (auto& [guard, micros] : rounds) micros.push_back(site.MeasureRound(guard));
  }
  std::map<Guard, double> medians;
  for (const auto& [guard, micros] : rounds) medians[guard] = Quantile(micros, 0.5);
  return medians;
}

double PercentAdded(std::map<Guard, double>& micros) {
  return (micros[kOnce] / micros[kBare] - 1) * 100;
}

void ShowTrivialRoute() {
  auto micros = Measure({.name = "", .title = "", .calls = 200}, {.rounds = 101});
  std::printf("a trivial route: bare %.1f us, guarded %.1f us, %+.1f%% (target under 10%%)\n",
              micros[kBare], micros[kOnce], PercentAdded(micros));
}

// Returns whether the middleware was ahead in every row.
bool Sweep(const Setup& setup, std::string_view only) {
  std::puts("| Load | Bare, µs | once, µs | Added | `SET NX` and `SET`, µs | Ratio |");
  std::puts("|---|--:|--:|--:|--:|--:|");
  bool ahead = true;
  for (const Load& load : LoadsNamed(only)) {
    if (load.shape == "java") continue;  // No header can carry it.
    auto micros = Measure(load, setup);
    const double ratio = micros[kRedis] / micros[kOnce];
    std::printf("| %s | %.1f | %.1f | %+.1f%% | %.1f | %.2fx |\n", load.title, micros[kBare],
                micros[kOnce], PercentAdded(micros), micros[kRedis], ratio);
    std::fflush(stdout);
    ahead &= ratio >= 1;
  }
  return ahead;
}

}  // namespace
}  // namespace once::bench

int main(int argc, char** argv) {
  if (argc == 1) {
    once::bench::ShowTrivialRoute();
    return 0;
  }
  once::bench::Expect(argc >= 5, "reading PORT CERT KEY ROUNDS [LOAD]");
  const once::bench::Setup setup = {std::atoi(argv[1]), argv[2], argv[3], std::atoi(argv[4])};
  return once::bench::Sweep(setup, argc > 5 ? argv[5] : "") ? 0 : 1;
}
