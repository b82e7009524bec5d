#include "programs/once-bench/report.h"

#include <sys/utsname.h>

#include <algorithm>
#include <fstream>
#include <functional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/process.h"
#include "programs/once-bench/run.h"
#include "programs/once-bench/verdict.h"

namespace once::bench {
namespace {

constexpr double kMebibyte = 1 << 20;

struct Hardware {
  Hardware() {
    utsname system{};
    uname(&system);
    cpu = system.machine;
    kernel = Printable(absl::StrCat(system.sysname, " ", system.release));
    std::ifstream info("/proc/cpuinfo");
    for (std::string line; std::getline(info, line);) {
      if (line.starts_with("model name")) cpu = Printable(line.substr(line.find(':') + 2));
    }
  }

  std::string cpu;
  std::string kernel;
  std::size_t cores = AllowedCpus().size();
  std::size_t memory_bytes = internal::PhysicalMemoryBytes();
};

std::string Scaled(std::optional<std::uint64_t> number, double scale) {
  return number ? absl::StrFormat("%.2f", static_cast<double>(*number) * scale) : "-";
}
std::string TextOr(std::optional<std::uint64_t> number, const char* otherwise) {
  return number ? std::to_string(*number) : otherwise;
}
std::optional<std::uint64_t> Shards(const Plan& plan) {
  return plan.url.empty() ? std::optional(plan.shards) : std::nullopt;
}

// The text is printable ASCII, so only two characters need an escape.
std::string Quoted(const std::string& text) {
  return absl::StrCat("\"", absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"");
}
std::string JsonList(const std::vector<std::string>& texts) {
  return absl::StrJoin(texts, ", ",
                       [](std::string* out, const std::string& text) { *out += Quoted(text); });
}

std::string JsonRow(const Row& row) {
  const Plan& plan = row.plan;
  const Label& label = row.label;
  const Result& result = Median(row);
  const auto add_rate = [](std::string* out, const Result& repeat) {
    absl::StrAppendFormat(out, "%.0f", Throughput(repeat));
  };
  const auto add_latency = [&](std::string* out, double percentile) {
    absl::StrAppendFormat(out, R"("p%g": %.3f)", percentile, Micros(result, percentile));
  };
  const bool linked = plan.url.empty();
  const std::optional<double> spread = Spread(row);
  const char* const kept = RepeatsBehind(row) == 0 ? "true" : "false";
  return absl::StrFormat(
      R"(  {"store": "%s", "name": %s, "version": %s, "durability": %s, "address": %s, )"
      R"("threads": %d, "pinned": %s, "shards": %s, "live": %d, "pipeline": %d, )"
      R"("mix": {"spend": %g, "miss": %g, "claim": %g}, "duplicates": %g, "zipf": %g, )"
      R"("rate": %.11g, "rate_kept": %s, "seconds": %.3f, "ops_per_s": %.0f, )"
      R"("ops_per_s_by_repeat": [%s], "spread": %s, "latency_us": {%s}, )"
      R"("fairness": %.3f, "ops_by_thread": [%s], "won": %d, "refused": %d, "wrong": %d, )"
      R"("lock_contentions": %s, "memory_bytes": %s})",
      linked ? label.durability : "resp", Quoted(label.name), Quoted(label.version),
      Quoted(label.durability), linked ? "null" : Quoted(label.address), plan.threads,
      plan.pin ? "true" : "false", TextOr(Shards(plan), "null"), plan.live, plan.pipeline,
      plan.spend, plan.miss, plan.claim, plan.duplicates, plan.zipf, plan.rate,
      plan.rate > 0 ? kept : "null", result.seconds, Throughput(result),
      absl::StrJoin(row.repeats, ", ", add_rate),
      spread ? absl::StrFormat("%.4f", *spread) : "null",
      absl::StrJoin(kPercentiles, ", ", add_latency), Fairness(result),
      absl::StrJoin(result.operations, ", "), result.won, result.refused, Wrong(row),
      TextOr(result.contentions, "null"), TextOr(result.memory_bytes, "null"));
}

std::string Aligned(std::vector<Column> columns) {
  std::vector<std::string> lines(columns.front().cells.size() + 1);
  for (Column& column : columns) {
    column.cells.insert(column.cells.begin(), column.title);
    const auto width =
        static_cast<int>(std::ranges::max(column.cells, {}, &std::string::size).size());
    for (std::size_t i = 0; i < lines.size(); ++i) {
      absl::StrAppendFormat(&lines[i], "%s%*s", lines[i].empty() ? "" : "  ",
                            column.numeric ? width : -width, column.cells[i]);
    }
  }
  return absl::StrJoin(lines, "\n") + "\n";
}

}  // namespace

std::string Conditions(Rows rows) {
  const Hardware hardware;
  std::string text = absl::StrFormat("%s, %d cores, %.0f GiB, %s.", hardware.cpu, hardware.cores,
                                     static_cast<double>(hardware.memory_bytes) / kMebibyte / 1024,
                                     hardware.kernel);
  if (rows.empty()) return text;
  const Plan& plan = rows.front().plan;
  const std::size_t repeats = rows.front().repeats.size();
  // A sweep that ended early has run its last rows once less.
  const char* const bound = rows.back().repeats.size() < repeats ? "up to " : "";
  return absl::StrFormat(
      "%s\nEach row is %s of %g s, with the mix spend=%g,miss=%g,claim=%g. Latencies are in "
      "microseconds.",
      text, repeats == 1 ? "one run" : absl::StrCat("the median of ", bound, repeats, " runs"),
      plan.seconds, plan.spend, plan.miss, plan.claim);
}

std::vector<Column> Columns(Rows rows) {
  const std::vector<Group> loads = ByLoad(rows);
  std::vector<Column> columns;
  const auto add = [&](std::string title, const std::function<std::string(const Row&)>& cell) {
    Column& column = columns.emplace_back(Column{std::move(title), true, {}});
    for (const Group& load : loads) {
      for (const Row* row : load) column.cells.push_back(cell(*row));
    }
  };
  // A column that only repeats a default is left out.
  const auto drop_if_all = [&](const char* usual) {
    const auto is_usual = [&](const std::string& cell) { return cell == usual; };
    if (std::ranges::all_of(columns.back().cells, is_usual)) columns.pop_back();
  };

  add("store", [](const Row& row) { return Product(row.label); });
  add("where", [](const Row& row) { return Place(row.label); });
  drop_if_all("linked in");
  add("durability", [](const Row& row) { return row.label.durability; });
  for (Column& column : columns) column.numeric = false;

  add("threads", [](const Row& row) { return absl::StrCat(row.plan.threads); });
  add("shards", [](const Row& row) { return TextOr(Shards(row.plan), "-"); });
  drop_if_all("-");
  add("live", [](const Row& row) { return Short(static_cast<double>(row.plan.live)); });
  add("depth", [](const Row& row) { return absl::StrCat(row.plan.pipeline); });
  drop_if_all("1");
  add("dups", [](const Row& row) { return absl::StrCat(row.plan.duplicates); });
  drop_if_all("0");
  add("zipf", [](const Row& row) { return absl::StrCat(row.plan.zipf); });
  drop_if_all("0");
  add("rate", [](const Row& row) { return row.plan.rate > 0 ? Short(row.plan.rate) : "-"; });
  drop_if_all("-");
  add("kept", [](const Row& row) {
    if (row.plan.rate == 0) return "-";
    return RepeatsBehind(row) == 0 ? "yes" : "NO";
  });
  drop_if_all("-");

  add("ops/s", [](const Row& row) { return absl::StrFormat("%.0f", Throughput(Median(row))); });
  add("spread", [](const Row& row) {
    const std::optional<double> spread = Spread(row);
    return spread ? absl::StrFormat("%.1f%%", *spread * 100) : "-";
  });
  drop_if_all("-");
  for (const double percentile : kPercentiles) {
    add(absl::StrCat("p", percentile),
        [=](const Row& row) { return absl::StrFormat("%.2f", Micros(Median(row), percentile)); });
  }
  add("fairness", [](const Row& row) { return absl::StrFormat("%.2f", Fairness(Median(row))); });
  add("contended%", [](const Row& row) {
    const Result& result = Median(row);
    return Scaled(result.contentions, 100 / std::max(Operations(result), 1.0));
  });
  add("MiB", [](const Row& row) { return Scaled(Median(row).memory_bytes, 1 / kMebibyte); });
  add("wrong", [](const Row& row) { return absl::StrCat(Wrong(row)); });
  return columns;
}

std::string Text(Rows rows) {
  std::string text = absl::StrCat(Conditions(rows), "\n\n", Aligned(Columns(rows)));
  const auto add_section = [&](const char* title, const std::vector<std::string>& lines) {
    if (!lines.empty()) absl::StrAppend(&text, "\n", title, "\n");
    for (const std::string& line : lines) absl::StrAppend(&text, "  ", line, "\n");
  };
  add_section("Verdict", Verdicts(rows));
  add_section("Warning", Warnings(rows));
  return text;
}

std::string Json(Rows rows) {
  const Hardware hardware;
  return absl::StrFormat(
      R"({"version": "%s", "hardware": {"cpu": %s, "cores": %d, "memory_bytes": %d, "kernel": %s},)"
      "\n \"verdicts\": [%s],\n \"warnings\": [%s],\n \"rows\": [\n%s\n]}\n",
      ONCE_VERSION, Quoted(hardware.cpu), hardware.cores, hardware.memory_bytes,
      Quoted(hardware.kernel), JsonList(Verdicts(rows)), JsonList(Warnings(rows)),
      absl::StrJoin(rows, ",\n", [](std::string* out, const Row& row) { *out += JsonRow(row); }));
}

}  // namespace once::bench
