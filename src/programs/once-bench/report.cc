#include "programs/once-bench/report.h"

#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/process.h"
#include "programs/once-bench/run.h"

namespace once::bench {
namespace {

constexpr std::array kPercentiles = {50.0, 90.0, 99.0, 99.9, 99.99};
constexpr double kMebibyte = 1 << 20;

struct Hardware {
  Hardware() {
    utsname system{};
    uname(&system);
    cpu = system.machine;
    kernel = absl::StrCat(system.sysname, " ", system.release);
    std::ifstream info("/proc/cpuinfo");
    for (std::string line; std::getline(info, line);) {
      if (line.starts_with("model name")) cpu = line.substr(line.find(':') + 2);
    }
    // What would need escaping in JSON.
    for (std::string* text : {&cpu, &kernel}) {
      std::erase_if(*text, [](char c) { return c < ' ' || c == '"' || c == '\\'; });
    }
  }

  std::string cpu;
  std::string kernel;
  std::size_t cores = AllowedCpus().size();
  std::size_t memory_bytes = internal::PhysicalMemoryBytes();
};

double Operations(const Result& result) {
  return static_cast<double>(std::reduce(result.operations.begin(), result.operations.end()));
}
double Throughput(const Result& result) { return Operations(result) / result.seconds; }

// The slowest thread's operations over the fastest's.
double Fairness(const Result& result) {
  const auto [least, most] = std::ranges::minmax(result.operations);
  return most == 0 ? 1 : static_cast<double>(least) / static_cast<double>(most);
}

double Micros(const Result& result, double percentile) {
  return static_cast<double>(result.latency.Quantile(percentile / 100)) / 1e3;
}

Result Median(std::vector<Result> repeats) {
  std::ranges::sort(repeats, {}, Throughput);
  Result median = repeats[(repeats.size() - 1) / 2];
  median.wrong = 0;
  for (const Result& repeat : repeats) median.wrong += repeat.wrong;
  return median;
}

const char* StoreName(const Plan& plan) {
  if (!plan.url.empty()) return "resp";
  return plan.durable ? "durable" : "memory";
}

std::string Scaled(std::optional<std::uint64_t> number, double scale) {
  return number ? absl::StrFormat("%.2f", static_cast<double>(*number) * scale) : "-";
}
std::string TextOr(std::optional<std::uint64_t> number, const char* otherwise) {
  return number ? std::to_string(*number) : otherwise;
}
// As many as the store really has.
std::optional<std::uint64_t> Shards(const Plan& plan) {
  return plan.url.empty() ? std::optional(std::bit_ceil(plan.shards)) : std::nullopt;
}

std::string JsonRow(const Row& row) {
  const Plan& plan = row.plan;
  const Result result = Median(row.repeats);
  const auto add_rate = [](std::string* out, const Result& repeat) {
    absl::StrAppendFormat(out, "%.0f", Throughput(repeat));
  };
  const auto add_latency = [&](std::string* out, double percentile) {
    absl::StrAppendFormat(out, R"("p%g": %.3f)", percentile, Micros(result, percentile));
  };
  return absl::StrFormat(
      R"(  {"store": "%s", "threads": %d, "pinned": %s, "shards": %s, "live": %d, "pipeline": %d, )"
      R"("mix": {"spend": %g, "miss": %g, "claim": %g}, "duplicates": %g, "zipf": %g, "rate": %.11g, )"
      R"("seconds": %.3f, "ops_per_s": %.0f, "ops_per_s_by_repeat": [%s], "latency_us": {%s}, )"
      R"("fairness": %.3f, "ops_by_thread": [%s], "won": %d, "refused": %d, "wrong": %d, )"
      R"("lock_contentions": %s, "memory_bytes": %s})",
      StoreName(plan), plan.threads, plan.pin ? "true" : "false", TextOr(Shards(plan), "null"),
      plan.live, plan.pipeline, plan.spend, plan.miss, plan.claim, plan.duplicates, plan.zipf,
      plan.rate, result.seconds, Throughput(result), absl::StrJoin(row.repeats, ", ", add_rate),
      absl::StrJoin(kPercentiles, ", ", add_latency), Fairness(result),
      absl::StrJoin(result.operations, ", "), result.won, result.refused, result.wrong,
      TextOr(result.contentions, "null"), TextOr(result.memory_bytes, "null"));
}

}  // namespace

std::string Table(std::span<const Row> rows) {
  const Hardware hardware;
  std::string text = absl::StrFormat(
      "%s, %d cores, %.0f GiB, %s. Latencies are in microseconds.\n\n", hardware.cpu,
      hardware.cores, static_cast<double>(hardware.memory_bytes) / kMebibyte / 1024,
      hardware.kernel);
  absl::StrAppendFormat(&text, "%-7s %7s %6s %9s %5s %5s %5s %9s %10s", "store", "threads",
                        "shards", "live", "depth", "dups", "zipf", "rate", "ops/s");
  for (const double percentile : kPercentiles) {
    absl::StrAppendFormat(&text, " %8s", absl::StrFormat("p%g", percentile));
  }
  absl::StrAppendFormat(&text, " %8s %10s %8s %5s\n", "fairness", "contended%", "MiB", "wrong");
  for (const auto& [plan, repeats] : rows) {
    const Result result = Median(repeats);
    absl::StrAppendFormat(
        &text, "%-7s %7d %6s %9d %5d %5g %5g %9s %10.0f", StoreName(plan), plan.threads,
        TextOr(Shards(plan), "-"), plan.live, plan.pipeline, plan.duplicates, plan.zipf,
        plan.rate > 0 ? absl::StrFormat("%.9g", plan.rate) : "-", Throughput(result));
    for (const double percentile : kPercentiles) {
      absl::StrAppendFormat(&text, " %8.2f", Micros(result, percentile));
    }
    absl::StrAppendFormat(&text, " %8.2f %10s %8s %5d\n", Fairness(result),
                          Scaled(result.contentions, 100 / std::max(Operations(result), 1.0)),
                          Scaled(result.memory_bytes, 1 / kMebibyte), result.wrong);
  }
  return text;
}

std::string Json(std::span<const Row> rows) {
  const Hardware hardware;
  return absl::StrFormat(
      R"({"version": "%s", "hardware": {"cpu": "%s", "cores": %d, "memory_bytes": %d, "kernel": "%s"},)"
      "\n \"rows\": [\n%s\n]}\n",
      ONCE_VERSION, hardware.cpu, hardware.cores, hardware.memory_bytes, hardware.kernel,
      absl::StrJoin(rows, ",\n", [](std::string* out, const Row& row) { *out += JsonRow(row); }));
}

}  // namespace once::bench
