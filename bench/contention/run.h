// One run: fill the store, load it, and drain it.

#ifndef ONCE_BENCH_CONTENTION_RUN_H_
#define ONCE_BENCH_CONTENTION_RUN_H_

#include <vector>

#include "plan.h"

namespace once::bench {

// Throws if the store or the connection fails.
Result Run(const Plan& plan);

// The CPUs that this process may use.
std::vector<int> AllowedCpus();

}  // namespace once::bench

#endif  // ONCE_BENCH_CONTENTION_RUN_H_
