// How the simulated disk escapes the test suite's `FailingAllocations`. The disk stands for the
// kernel, whose memory is not the process's.

#ifndef ONCE_TESTING_SPARE_ALLOCATIONS_H_
#define ONCE_TESTING_SPARE_ALLOCATIONS_H_

#include <cstdint>
#include <utility>

namespace once::internal {

// How many more allocations this thread is given, or null for no limit.
inline thread_local std::int64_t* allocations_left = nullptr;

// Lifts the limit while it lives.
class SpareAllocations {
 public:
  SpareAllocations() : outer_(std::exchange(allocations_left, nullptr)) {}
  ~SpareAllocations() { allocations_left = outer_; }
  SpareAllocations(const SpareAllocations&) = delete;
  SpareAllocations& operator=(const SpareAllocations&) = delete;

 private:
  std::int64_t* outer_;
};

}  // namespace once::internal

#endif  // ONCE_TESTING_SPARE_ALLOCATIONS_H_
