// What several of the benchmarks need to take and check their figures.

#ifndef ONCE_BENCH_MEASURE_H_
#define ONCE_BENCH_MEASURE_H_

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

namespace once::bench {

inline double ResidentBytes(int pid = getpid()) {
  double size = 0;
  double resident = 0;
  std::ifstream("/proc/" + std::to_string(pid) + "/statm") >> size >> resident;
  return resident * static_cast<double>(sysconf(_SC_PAGESIZE));
}

inline double Quantile(std::vector<double> samples, double fraction) {
  std::ranges::sort(samples);
  return samples.at(static_cast<std::size_t>(fraction * static_cast<double>(samples.size())));
}

inline void Expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::abort();
}

}  // namespace once::bench

#endif  // ONCE_BENCH_MEASURE_H_
