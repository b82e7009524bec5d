#include "store/checks.h"

#include <string>

namespace once::internal {

absl::Status BadArgument(std::string_view name, std::string_view problem) {
  return absl::InvalidArgumentError(std::string(name).append(" ").append(problem));
}

}  // namespace once::internal
