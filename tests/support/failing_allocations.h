// Makes memory run out on purpose.
//
//   const FailingAllocations failing(3);  // Three more allocations succeed on this thread.
//   EXPECT_THROW(Work(), std::bad_alloc);
//
// It covers `operator new` as called by the project's code, and not by shared libraries.

#ifndef ONCE_TESTS_SUPPORT_FAILING_ALLOCATIONS_H_
#define ONCE_TESTS_SUPPORT_FAILING_ALLOCATIONS_H_

#include <cstdint>

#include "testing/spare_allocations.h"

namespace once::testing {

using internal::SpareAllocations;

// While it lives, this thread is given `allowed` more allocations, and every later one throws.
class FailingAllocations {
 public:
  explicit FailingAllocations(std::int64_t allowed);
  ~FailingAllocations();
  FailingAllocations(const FailingAllocations&) = delete;
  FailingAllocations& operator=(const FailingAllocations&) = delete;

  // Whether any allocation has been refused.
  [[nodiscard]] bool failed() const { return left_ < 0; }

  // Throws `std::bad_alloc` if this thread has used up its allowance.
  static void Charge();

 private:
  std::int64_t left_;
  std::int64_t* outer_;
};

}  // namespace once::testing

#endif  // ONCE_TESTS_SUPPORT_FAILING_ALLOCATIONS_H_
