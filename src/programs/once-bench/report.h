// The results as text, as JSON and as a web page.

#ifndef ONCE_PROGRAMS_BENCH_REPORT_H_
#define ONCE_PROGRAMS_BENCH_REPORT_H_

#include <string>
#include <vector>

#include "programs/once-bench/results.h"

namespace once::bench {

// The hardware, a line for each row, the verdicts and the warnings.
std::string Text(Rows rows);
// The same, with every setting and each repeat's throughput.
std::string Json(Rows rows);
// The same as `Text`, with charts. The page has no script and loads nothing.
std::string Html(Rows rows);

// The parts that `Text` and `Html` share.

// The hardware, and the settings that no column shows.
std::string Conditions(Rows rows);

struct Column {
  std::string title;
  bool numeric = true;
  std::vector<std::string> cells;
};
// The table, in which the rows of one load are next to each other.
std::vector<Column> Columns(Rows rows);

}  // namespace once::bench

#endif  // ONCE_PROGRAMS_BENCH_REPORT_H_
