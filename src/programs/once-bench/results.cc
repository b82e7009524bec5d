#include "programs/once-bench/results.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace once::bench {
namespace {

// A run has kept its rate if it made this share of the operations that fell due.
constexpr double kShareToKeepRate = 0.98;

double Score(const Plan& plan, const Result& result) {
  if (plan.rate == 0) return Throughput(result);
  return 1 / std::max(Micros(result, 99), 1e-3);  // A run that made no call has no latency.
}

std::vector<std::string> LoadSettings(const Plan& plan) {
  return {absl::StrCat(plan.threads, plan.threads == 1 ? " thread" : " threads"),
          absl::StrCat(Short(static_cast<double>(plan.live)), " live"),
          absl::StrCat("pipeline ", plan.pipeline),
          absl::StrCat("duplicates ", plan.duplicates),
          absl::StrCat("zipf ", plan.zipf),
          plan.rate > 0 ? absl::StrCat("rate ", Short(plan.rate)) : "closed loop"};
}

}  // namespace

std::vector<Group> GroupBy(const Group& rows, std::size_t Row::* field) {
  std::map<std::size_t, Group> by_number;
  for (const Row* row : rows) by_number[row->*field].push_back(row);
  std::vector<Group> groups;
  groups.reserve(by_number.size());
  for (auto& [number, group] : by_number) groups.push_back(std::move(group));
  return groups;
}

std::vector<Group> ByLoad(Rows rows) {
  Group all;
  for (const Row& row : rows) all.push_back(&row);
  return GroupBy(all, &Row::load);
}

double Operations(const Result& result) {
  return static_cast<double>(std::reduce(result.operations.begin(), result.operations.end()));
}

double Throughput(const Result& result) { return Operations(result) / result.seconds; }

double Fairness(const Result& result) {
  const auto [least, most] = std::ranges::minmax(result.operations);
  return most == 0 ? 1 : static_cast<double>(least) / static_cast<double>(most);
}

double Micros(const Result& result, double percentile) {
  return static_cast<double>(result.latency.Quantile(percentile / 100)) / 1e3;
}

std::vector<double> Scores(const Row& row) {
  std::vector<double> scores;
  scores.reserve(row.repeats.size());
  for (const Result& repeat : row.repeats) scores.push_back(Score(row.plan, repeat));
  std::ranges::sort(scores);
  return scores;
}

double MedianScore(const Row& row) { return Scores(row)[(row.repeats.size() - 1) / 2]; }

const Result& Median(const Row& row) {
  return *std::ranges::find(row.repeats, MedianScore(row),
                            [&](const Result& repeat) { return Score(row.plan, repeat); });
}

std::optional<double> Spread(const Row& row) {
  const std::vector<double> scores = Scores(row);
  const double median = MedianScore(row);
  if (scores.size() < 2 || median == 0) return std::nullopt;
  return row.plan.rate > 0 ? median / scores.front() - median / scores.back()
                           : (scores.back() - scores.front()) / median;
}

std::uint64_t Wrong(const Row& row) {
  std::uint64_t wrong = 0;
  for (const Result& repeat : row.repeats) wrong += repeat.wrong;
  return wrong;
}

std::size_t RepeatsBehind(const Row& row) {
  const Plan& plan = row.plan;
  // The end of a run may cut off each thread's last call.
  const auto last_calls = static_cast<double>(plan.threads * plan.pipeline);
  return std::ranges::count_if(row.repeats, [&](const Result& repeat) {
    const double due = plan.rate * std::min(repeat.seconds, plan.seconds);
    return Operations(repeat) + last_calls < kShareToKeepRate * due;
  });
}

std::string Short(double number, int digits) {
  // Rounding comes first, so that 999,999 becomes 1M and not 1000k.
  if (!absl::SimpleAtod(absl::StrFormat("%.*g", digits, number), &number)) return "-";
  std::string plain = absl::StrFormat("%.11g", number);
  for (const auto& [unit, suffix] : {std::pair(1e9, "G"), {1e6, "M"}, {1e3, "k"}}) {
    if (number < unit) continue;
    const std::string scaled = absl::StrFormat("%.10g%s", number / unit, suffix);
    return scaled.size() <= plain.size() + 1 ? scaled : plain;
  }
  return plain;
}

std::string Product(const Label& label) {
  return label.version.empty() ? label.name : absl::StrCat(label.name, " ", label.version);
}

std::string Place(const Label& label) {
  return label.address.empty() ? "linked in" : label.address;
}

std::string StoreName(const Row& row, Rows rows) {
  const Label& ours = row.label;
  const auto looks_alike = [&](const Row& other) {
    const Label& theirs = other.label;
    return other.store != row.store && theirs.name == ours.name && theirs.version == ours.version &&
           theirs.durability == ours.durability;
  };
  const bool placed = ours.address.empty() || std::ranges::any_of(rows, looks_alike);
  return absl::StrCat(Product(ours), " (", placed ? Place(ours) + ", " : "", ours.durability, ")");
}

std::string LoadName(const Row& row, Rows rows) {
  const std::vector<std::string> ours = LoadSettings(row.plan);
  std::vector<bool> varies(ours.size());
  for (const Row& other : rows) {
    const std::vector<std::string> theirs = LoadSettings(other.plan);
    for (std::size_t i = 0; i < ours.size(); ++i) varies[i] = varies[i] || ours[i] != theirs[i];
  }
  std::vector<std::string> named;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (varies[i]) named.push_back(ours[i]);
  }
  return absl::StrJoin(named, ", ");
}

}  // namespace once::bench
