// The members of `Part` and `Holding` that must not be compiled into a user's code.

#include <utility>

#include "once/holding.h"
#include "once/part.h"

namespace once::internal {

Part::Part(const Part&) noexcept = default;
Part& Part::operator=(const Part&) noexcept = default;
Part::~Part() = default;

Holding& Holding::operator=(Holding&& other) noexcept {
  Holding taken(std::move(other));
  std::swap(backend_, taken.backend_);
  std::swap(tether_, taken.tether_);
  std::swap(name_, taken.name_);
  std::swap(secret_, taken.secret_);
  std::swap(fence_, taken.fence_);
  std::swap(drop_, taken.drop_);
  return *this;
}

}  // namespace once::internal
