// For the command-line programs, which give up by throwing. The libraries return their errors.

#ifndef ONCE_BASE_MUST_H_
#define ONCE_BASE_MUST_H_

#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace once::internal {

// Throws the message of an error as a `std::runtime_error`.
inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(std::string(status.message()));
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

}  // namespace once::internal

#endif  // ONCE_BASE_MUST_H_
