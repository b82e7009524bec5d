#include "support/failing_allocations.h"

#include <cstddef>
#include <new>
#include <utility>

namespace once::testing {

using internal::allocations_left;

FailingAllocations::FailingAllocations(std::int64_t allowed)
    : left_(allowed), outer_(std::exchange(allocations_left, &left_)) {}

FailingAllocations::~FailingAllocations() { allocations_left = outer_; }

void FailingAllocations::Charge() {
  if (allocations_left != nullptr && --*allocations_left < 0) throw std::bad_alloc();
}

}  // namespace once::testing

// The linker's `--wrap` sends the forms of `operator new` here. Replacing them instead would take
// them away from the sanitizers.
extern "C" {

void* __real__Znwm(std::size_t bytes);
void* __real__Znam(std::size_t bytes);
void* __real__ZnwmSt11align_val_t(std::size_t bytes, std::align_val_t alignment);
void* __real__ZnamSt11align_val_t(std::size_t bytes, std::align_val_t alignment);

void* __wrap__Znwm(std::size_t bytes) {
  once::testing::FailingAllocations::Charge();
  return __real__Znwm(bytes);
}
void* __wrap__Znam(std::size_t bytes) {
  once::testing::FailingAllocations::Charge();
  return __real__Znam(bytes);
}
void* __wrap__ZnwmSt11align_val_t(std::size_t bytes, std::align_val_t alignment) {
  once::testing::FailingAllocations::Charge();
  return __real__ZnwmSt11align_val_t(bytes, alignment);
}
void* __wrap__ZnamSt11align_val_t(std::size_t bytes, std::align_val_t alignment) {
  once::testing::FailingAllocations::Charge();
  return __real__ZnamSt11align_val_t(bytes, alignment);
}
}
