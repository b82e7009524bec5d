// How a command gives up. It throws, so that the store is closed and temporary files are removed.

#ifndef ONCE_PROGRAMS_ONCE_ADMIN_FAILURE_H_
#define ONCE_PROGRAMS_ONCE_ADMIN_FAILURE_H_

#include <stdexcept>

#include "base/must.h"

namespace once::admin {

// The exit statuses.
enum Verdict : int { kFine = 0, kNeedsAttention = 1, kFailed = 2 };

// Its message is shown, so it must hold no password.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using internal::Must;

}  // namespace once::admin

#endif  // ONCE_PROGRAMS_ONCE_ADMIN_FAILURE_H_
