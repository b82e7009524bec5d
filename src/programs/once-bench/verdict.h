// What the rows of a sweep say, in plain sentences.

#ifndef ONCE_PROGRAMS_BENCH_VERDICT_H_
#define ONCE_PROGRAMS_BENCH_VERDICT_H_

#include <string>
#include <vector>

#include "programs/once-bench/results.h"

namespace once::bench {

// For each load: how each store compares with the first server, and how many shards to use.
//
// One row beats another only if its median is more than 5% better, and each of its repeats, of
// which it needs three, is better than all of the other's.
std::vector<std::string> Verdicts(Rows rows);

// What could mislead a reader of the figures: wrong answers, a rate that was not kept, and servers
// that are compared with a store of another durability.
std::vector<std::string> Warnings(Rows rows);

}  // namespace once::bench

#endif  // ONCE_PROGRAMS_BENCH_VERDICT_H_
