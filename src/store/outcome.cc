#include "once/outcome.h"

namespace once {

absl::Status Outcome::status() const {
  if (won()) return absl::OkStatus();
  if (refused()) return absl::AbortedError("refused");
  return failure_.ok() ? absl::UnknownError("an error with no cause") : failure_;
}

}  // namespace once
