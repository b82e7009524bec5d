#include "once/outcome.h"

namespace once {

absl::Status Outcome::status() const {
  if (won()) return absl::OkStatus();
  // Never freed, so that a view of `status().message()` outlasts the returned copy.
  static const auto& refusal = *new absl::Status(absl::AbortedError("refused"));
  static const auto& no_cause = *new absl::Status(absl::UnknownError("an error with no cause"));
  if (refused()) return refusal;
  return failure_.ok() ? no_cause : failure_;
}

}  // namespace once
