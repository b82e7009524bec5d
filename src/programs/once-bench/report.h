// Results as a table and as JSON.

#ifndef ONCE_PROGRAMS_BENCH_REPORT_H_
#define ONCE_PROGRAMS_BENCH_REPORT_H_

#include <span>
#include <string>
#include <vector>

#include "programs/once-bench/plan.h"

namespace once::bench {

struct Row {
  Plan plan;
  std::vector<Result> repeats;
};

// The hardware, and a line for each row: the repeat with the median throughput.
std::string Table(std::span<const Row> rows);
// The same, with every setting and each repeat's throughput.
std::string Json(std::span<const Row> rows);

}  // namespace once::bench

#endif  // ONCE_PROGRAMS_BENCH_REPORT_H_
