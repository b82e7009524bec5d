// The rows of a sweep, and the figures and names that every form of the report shares.

#ifndef ONCE_PROGRAMS_BENCH_RESULTS_H_
#define ONCE_PROGRAMS_BENCH_RESULTS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "programs/once-bench/plan.h"

namespace once::bench {

// One store, with one number of shards, under one load.
struct Row {
  std::size_t store = 0;  // Rows with the same number measure the same store.
  std::size_t load = 0;   // Rows with the same number have the same load.
  Label label;
  Plan plan;
  std::vector<Result> repeats;  // A row that is reported has at least one.
};

using Rows = std::span<const Row>;
using Group = std::vector<const Row*>;

// The rows that have the same number in `field`, for each such number from the lowest.
std::vector<Group> GroupBy(const Group& rows, std::size_t Row::* field);
std::vector<Group> ByLoad(Rows rows);

inline constexpr std::array kPercentiles = {50.0, 90.0, 99.0, 99.9, 99.99};

double Operations(const Result& result);
double Throughput(const Result& result);
// The slowest thread's operations over the fastest's.
double Fairness(const Result& result);
double Micros(const Result& result, double percentile);

// Each repeat's score, lowest first. Higher is better: a closed loop scores its throughput. A fixed
// rate sets the throughput, so such a run scores the inverse of its p99 latency.
std::vector<double> Scores(const Row& row);
// The repeat with the median score.
const Result& Median(const Row& row);
double MedianScore(const Row& row);
// The distance between the best and the worst repeat, as a share of the median: in throughput, or
// in p99 latency at a fixed rate. One repeat has none.
std::optional<double> Spread(const Row& row);
// Over all repeats.
std::uint64_t Wrong(const Row& row);
// How many repeats made too few operations for the row's fixed rate.
std::size_t RepeatsBehind(const Row& row);

// Such as "950", "12.5k" or "1M", to at most `digits` significant digits. A number that a
// suffix would make harder to read, such as 65536, has none.
std::string Short(double number, int digits = 10);
// Such as "Redis 8.2.1".
std::string Product(const Label& label);
// Such as "linked in" or "redis://10.0.0.5:6379".
std::string Place(const Label& label);
// Such as "Redis 8.2.1 (snapshots)". It has the address if that is needed to tell the server from
// another among `rows`.
std::string StoreName(const Row& row, Rows rows);
// The settings of the row's load that differ among `rows`, such as "8 threads, zipf 0.99". It is
// empty if all rows have the same load.
std::string LoadName(const Row& row, Rows rows);

}  // namespace once::bench

#endif  // ONCE_PROGRAMS_BENCH_RESULTS_H_
