#include "programs/once-bench/verdict.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace once::bench {
namespace {

constexpr std::size_t kRepeatsToJudge = 3;
constexpr double kLevelRatio = 1.05;
constexpr const char* kMeasureLonger = "raise --seconds, or use a quieter machine";

// What separates a row from one whose median is no better.
enum class Gap : std::uint8_t {
  kClear,  // It is better in every repeat.
  kLevel,  // The medians are within 5%.
  kNoisy,  // The medians differ, but the repeats overlap.
};

Gap GapBetween(const Row& better, const Row& worse) {
  if (MedianScore(better) <= kLevelRatio * MedianScore(worse)) return Gap::kLevel;
  return Scores(better).front() > Scores(worse).back() ? Gap::kClear : Gap::kNoisy;
}

const Row& Best(const Group& rows) {
  return *std::ranges::max(rows, {}, [](const Row* row) { return MedianScore(*row); });
}

// Behind its rate, a row's latency measures the length of the run more than the store.
bool KeptRate(const Row& row) { return RepeatsBehind(row) == 0; }

// Why these rows cannot be judged. It is empty if they can.
std::string Obstacle(const Group& rows) {
  for (const Row* row : rows) {
    if (Wrong(*row) > 0) return "a store gave wrong answers";
    if (row->repeats.size() < kRepeatsToJudge) return "it takes at least 3 repeats of each";
    if (Operations(Median(*row)) == 0) return "a run made no operations";
  }
  return KeptRate(Best(rows)) ? "" : "even the best fell behind the rate, so lower --rate";
}

const Row* WithDefaultShards(const Group& rows) {
  const auto found =
      std::ranges::find(rows, kDefaultShards, [](const Row* row) { return row->plan.shards; });
  return found == rows.end() ? nullptr : *found;
}

// Such as "has 2.4 times the throughput of".
std::string Lead(const Row& better, const Row& worse) {
  const double ratio = MedianScore(better) / MedianScore(worse);
  const std::string times = absl::StrFormat("%.*f", ratio < 10 ? 2 : 0, ratio);
  return better.plan.rate > 0 ? absl::StrCat("has a p99 latency ", times, " times lower than")
                              : absl::StrCat("has ", times, " times the throughput of");
}

std::string CompareStores(const Row& ours, const Row& baseline, Rows rows) {
  const std::string both = StoreName(ours, rows) + " and " + StoreName(baseline, rows);
  if (const std::string obstacle = Obstacle({&ours, &baseline}); !obstacle.empty()) {
    return absl::StrCat("No verdict on ", both, ": ", obstacle, ".");
  }
  const Row& better = Best({&ours, &baseline});
  const Row& worse = &better == &ours ? baseline : ours;
  const Gap gap = GapBetween(better, worse);
  if (gap == Gap::kLevel) return absl::StrCat("The medians of ", both, " are within 5%.");
  if (gap == Gap::kNoisy) {
    return absl::StrCat("No verdict on ", both, ": their repeats overlap, so ", kMeasureLonger,
                        ".");
  }
  if (!KeptRate(worse)) {
    return absl::StrCat(StoreName(better, rows), " kept the rate, and ", StoreName(worse, rows),
                        " did not.");
  }
  return absl::StrCat(StoreName(better, rows), " ", Lead(better, worse), " ",
                      StoreName(worse, rows), ".");
}

// `rows` differ only in their shards.
std::string ChooseShards(const Group& rows) {
  if (const std::string obstacle = Obstacle(rows); !obstacle.empty()) {
    return absl::StrCat("No verdict on the shards: ", obstacle, ".");
  }
  const Row& best = Best(rows);
  std::map<Gap, std::vector<std::string>> others;
  for (const Row* row : rows) {
    if (row == &best) continue;
    const Gap gap = GapBetween(best, *row);
    std::string& text = others[gap].emplace_back(absl::StrCat(row->plan.shards));
    if (!KeptRate(*row)) {
      text += " (rate not kept)";
    } else if (gap == Gap::kClear) {
      absl::StrAppendFormat(&text, " (%.2fx)", MedianScore(*row) / MedianScore(best));
    }
  }

  const Row* const usual = WithDefaultShards(rows);
  std::string text;
  if (usual != nullptr && GapBetween(best, *usual) != Gap::kClear) {
    text = absl::StrCat("Keep the default of ", kDefaultShards, " shards.");
  } else if (others.contains(Gap::kClear)) {
    text = absl::StrCat("Use ", best.plan.shards, best.plan.shards == 1 ? " shard." : " shards.");
  } else {
    text = "The number of shards makes no clear difference.";
  }
  absl::StrAppend(&text, " The best median was with ", best.plan.shards, ".");
  for (const auto& [gap, shards] : others) {
    const std::string list = absl::StrJoin(shards, ", ");
    if (gap == Gap::kClear) absl::StrAppend(&text, " Slower: ", list, ".");
    if (gap == Gap::kLevel) absl::StrAppend(&text, " Within 5%: ", list, ".");
    if (gap == Gap::kNoisy) {
      absl::StrAppend(&text, " Too noisy to tell: ", list, "; ", kMeasureLonger, ".");
    }
  }
  return text;
}

// The row that stands for each store under one load: the one with the default shards, or the best.
Group Contenders(const Group& load) {
  Group contenders;
  for (const Group& store : GroupBy(load, &Row::store)) {
    const Row* const usual = WithDefaultShards(store);
    contenders.push_back(usual != nullptr ? usual : &Best(store));
  }
  return contenders;
}

// Puts those of `circumstances` that are not empty before the sentence.
std::string Prefixed(std::vector<std::string> circumstances, const std::string& sentence) {
  std::erase(circumstances, "");
  if (circumstances.empty()) return sentence;
  return absl::StrCat(absl::StrJoin(circumstances, ", "), ": ", sentence);
}

}  // namespace

std::vector<std::string> Verdicts(Rows rows) {
  std::vector<std::string> verdicts;
  for (const Group& load : ByLoad(rows)) {
    const std::string load_name = LoadName(*load.front(), rows);
    // Servers come first, so the baseline is the first --url.
    const Group contenders = Contenders(load);
    for (const Row* row : std::span(contenders).subspan(1)) {
      verdicts.push_back(Prefixed({load_name}, CompareStores(*row, *contenders.front(), rows)));
    }
    for (const Group& store : GroupBy(load, &Row::store)) {
      if (store.size() < 2) continue;
      const std::string store_name = contenders.size() > 1 ? StoreName(*store.front(), rows) : "";
      verdicts.push_back(Prefixed({store_name, load_name}, ChooseShards(store)));
    }
  }
  return verdicts;
}

std::vector<std::string> Warnings(Rows rows) {
  std::vector<std::string> warnings;
  for (const Row& row : rows) {
    const std::size_t behind = RepeatsBehind(row);
    if (Wrong(row) == 0 && behind == 0) continue;
    const std::vector<std::string> name = {
        StoreName(row, rows), row.plan.url.empty() ? absl::StrCat("shards ", row.plan.shards) : "",
        LoadName(row, rows)};
    if (Wrong(row) > 0) {
      warnings.push_back(
          Prefixed(name, absl::StrCat(Wrong(row), " tokens did not have exactly one winner.")));
    }
    if (behind > 0) {
      const double least = Throughput(*std::ranges::min_element(row.repeats, {}, Throughput));
      warnings.push_back(Prefixed(
          name,
          absl::StrFormat("The rate of %s a second was not kept in %d of %d repeats; the "
                          "slowest made %s. Their latencies include time in the queue.",
                          Short(row.plan.rate), behind, row.repeats.size(), Short(least, 3))));
    }
  }
  const auto unlike_first = [&](const Row& row) {
    return row.label.durability != rows.front().label.durability;
  };
  if (std::ranges::any_of(rows, unlike_first) && !rows.front().plan.url.empty()) {
    warnings.emplace_back(
        "The stores differ in durability. Only a durable one syncs each write before it answers, "
        "which takes time.");
  }
  return warnings;
}

}  // namespace once::bench
