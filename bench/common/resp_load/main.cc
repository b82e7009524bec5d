// Drives the workloads of workloads.h against any RESP server on loopback.
//
//   resp_load NAME=VALUE... WORKLOAD...
//
//   port, pid                       the server
//   tls                             1 if the port speaks TLS
//   tokens, connections, pipeline   the size of the load
//   shape, value                    the tokens; see Mint
//   ballast                         how many other keys to claim first, untimed
//   members                         the range of {n} in a workload that is spelled out
//
// Prints one JSON line a workload. Requests are encoded before the clock starts, so the client
// costs little more than its system calls. Afterwards, untimed, a sample is sent again, and
// whatever can be won only once must be refused.

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <future>
#include <map>
#include <stdexcept>
#include <unordered_set>

#include "../measure.h"
#include "driver.h"
#include "link.h"
#include "workloads.h"

namespace once::bench {
namespace {

using Settings = std::map<std::string, std::string>;

std::vector<std::string> ScanAll(Link& link) {
  std::vector<std::string> keys;
  std::string cursor = "0";
  do {
    link.Ask({"SCAN", cursor, "COUNT", "1000"});
    link.ReadCount('*');
    cursor = link.ReadBulk();
    for (size_t left = link.ReadCount('*'); left > 0; --left) keys.emplace_back(link.ReadBulk());
  } while (cursor != "0");
  return keys;
}

void CheckListing(const std::vector<std::string>& listed, const std::vector<Token>& tokens) {
  const std::unordered_set<std::string_view> keys(listed.begin(), listed.end());
  if (keys.size() != tokens.size() ||
      !std::ranges::all_of(tokens, [&](const Token& token) { return keys.contains(token.key); })) {
    throw std::runtime_error("SCAN did not list exactly the keys that were issued");
  }
}

class Load {
 public:
  explicit Load(const Settings& settings)
      : port_(std::stoi(settings.at("port"))),
        pid_(std::stoi(settings.at("pid"))),
        tls_(settings.at("tls") == "1"),
        pipeline_(std::stoul(settings.at("pipeline"))),
        members_(std::stoul(settings.at("members"))),
        mint_(settings.at("shape"), settings.at("value")),
        tokens_(mint_.NewTokens(std::stoul(settings.at("tokens")))) {
    if (clock_getcpuclockid(pid_, &server_cpu_) != 0) throw std::runtime_error("no such process");
    const size_t connections = std::stoul(settings.at("connections"));
    if (tokens_.empty() || connections == 0 || pipeline_ == 0 || members_ == 0) {
      throw std::invalid_argument("tokens, connections, pipeline and members must be at least 1");
    }
    while (links_.size() < connections) links_.emplace_back(port_, tls_);
  }

  // A few at a time, so that the client's memory does not grow with `count`.
  void AddBallast(size_t count) {
    while (count > 0) {
      const std::vector<Token> some = mint_.NewTokens(std::min<size_t>(count, 100'000));
      Drive(links_, Plan("claim", some, 128, false, mint_, links_[0]));
      count -= some.size();
    }
  }

  void Measure(const std::string& workload) {
    std::ranges::shuffle(tokens_, std::mt19937_64(std::random_device{}()));
    const std::vector<Batch> batches =
        IsSpelledOut(workload) ? PlanSpelledOut(workload, tokens_, pipeline_, members_)
                               : Plan(workload, tokens_, pipeline_, false, mint_, links_[0]);

    const double start = Seconds();
    const double cpu_start = Seconds(server_cpu_);
    std::future<std::vector<std::string>> scan;
    if (workload == "scan") {
      scan = std::async(std::launch::async, [this] {
        Link link(port_, tls_);
        return ScanAll(link);
      });
    }
    std::vector<double> latencies = Drive(links_, batches);
    // The listing is part of the job, or a server would gain by starving it.
    if (scan.valid()) scan.wait();
    const double seconds = Seconds() - start;
    const double cpu_seconds = Seconds(server_cpu_) - cpu_start;

    if (scan.valid()) CheckListing(scan.get(), tokens_);
    const auto sample = std::span(tokens_).first(tokens_.size() / 100);
    if (!IsSpelledOut(workload)) Drive(links_, Plan(workload, sample, 32, true, mint_, links_[0]));

    std::ranges::sort(latencies);
    const auto count = static_cast<double>(tokens_.size());
    std::printf(R"({"ops_per_s": %.0f, "ops_per_cpu_s": %.0f, "p99_ms": %.3f, "max_ms": %.3f, )"
                R"("bytes_per_token": %.1f})"
                "\n",
                count / seconds, count / cpu_seconds, latencies[latencies.size() * 99 / 100] * 1e3,
                latencies.back() * 1e3, ResidentBytes(pid_) / count);
  }

 private:
  const int port_;
  const int pid_;
  const bool tls_;
  const size_t pipeline_;
  const size_t members_;
  clockid_t server_cpu_ = 0;
  Mint mint_;
  std::vector<Token> tokens_;
  std::deque<Link> links_;
};

void Main(std::span<char*> words) {
  Settings settings = {{"port", ""},          {"pid", ""},           {"tls", "0"},
                       {"tokens", "1000000"}, {"connections", "50"}, {"pipeline", "32"},
                       {"shape", "uuid"},     {"value", "id"},       {"ballast", "0"},
                       {"members", "1"}};
  std::vector<std::string> workloads;
  for (const std::string word : words) {
    const size_t equals = word.find('=');
    if (equals == std::string::npos) {
      workloads.push_back(word);
    } else if (const std::string name = word.substr(0, equals); settings.contains(name)) {
      settings[name] = word.substr(equals + 1);
    } else {
      throw std::invalid_argument("unknown setting " + name);
    }
  }
  if (settings["port"].empty() || settings["pid"].empty() || workloads.empty()) {
    throw std::invalid_argument("usage: resp_load port=N pid=N [NAME=VALUE...] WORKLOAD...");
  }
  Load load(settings);
  load.AddBallast(std::stoul(settings["ballast"]));
  for (const std::string& workload : workloads) load.Measure(workload);
}

}  // namespace
}  // namespace once::bench

int main(int argc, char** argv) {
  try {
    once::bench::Main({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "resp_load: %s\n", error.what());
    return 1;
  }
}
