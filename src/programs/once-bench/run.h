// One run: fill the store, load it, and drain it.

#ifndef ONCE_PROGRAMS_BENCH_RUN_H_
#define ONCE_PROGRAMS_BENCH_RUN_H_

#include <atomic>
#include <vector>

#include "programs/once-bench/plan.h"

namespace once::bench {

// Throws if the store or the connection fails. Once `signal` is not 0, the load ends early, and is
// checked and cleaned up as usual.
Result Run(const Plan& plan, const std::atomic<int>& signal);

// The CPUs that this process may use.
std::vector<int> AllowedCpus();

}  // namespace once::bench

#endif  // ONCE_PROGRAMS_BENCH_RUN_H_
