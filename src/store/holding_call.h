// The calls of call.h for a guard or a lease, whose store may have closed. Each operation is
//
//   Outcome Operation(Backend&, Position&, string_view name, string_view secret, Arguments...);

#ifndef ONCE_STORE_HOLDING_CALL_H_
#define ONCE_STORE_HOLDING_CALL_H_

#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "once/holding.h"
#include "store/call.h"
#include "store/tether.h"

namespace once::internal {

inline absl::Status CheckUsable(const Holding& holding, const Pin& pin) {
  if (holding.name().empty()) {
    return absl::FailedPreconditionError("the guard or lease was moved from");
  }
  return pin.holds() ? absl::OkStatus() : absl::FailedPreconditionError("the store has closed");
}

template <auto kOperation, typename... Arguments>
Outcome AwaitAs(const Holding& holding, const Arguments&... arguments) {
  const Pin pin(holding.tether().get());
  if (absl::Status status = CheckUsable(holding, pin); !status.ok()) {
    return Outcome(std::move(status));
  }
  return Await<kOperation>(holding.backend(), holding.name(), holding.secret(), arguments...);
}

template <auto kOperation, typename... Arguments>
void DeferAs(const Holding& holding, Callback<Outcome> done, Arguments... arguments) {
  // `done` may destroy both the holding and the store before this returns.
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization)
  const std::shared_ptr<Tether> tether = holding.tether();
  const Pin pin(tether.get());
  if (absl::Status status = CheckUsable(holding, pin); !status.ok()) {
    return done(Outcome(std::move(status)));
  }
  Defer<kOperation>(holding.backend(), std::move(done), holding.name(), holding.secret(),
                    std::move(arguments)...);
}

template <auto kOperation>
void PostAs(const Holding& holding) {
  const Pin pin(holding.tether().get());
  if (pin.holds()) Post<kOperation>(holding.backend(), holding.name(), holding.secret());
}

}  // namespace once::internal

#endif  // ONCE_STORE_HOLDING_CALL_H_
