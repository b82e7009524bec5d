// Makes the compiler emit as much of the headers' inline code as it can.

#include <once/http.h>
#include <once/monitoring.h>
#include <once/store.h>
#include <once/testing.h>

#include <chrono>
#include <string>
#include <utility>

namespace {

template <typename Handle>
Handle Moved(Handle handle) {
  Handle other(std::move(handle));
  handle = std::move(other);
  return handle;
}

}  // namespace

bool Consume(const once::Store& store, const std::string& token) {
  return store.tokens().Consume(token, "ann").won();
}

bool UseEveryPart(const once::Store& store) {
  const std::chrono::minutes ttl(1);
  once::Lease lease = Moved(Moved(store.locks()).Acquire("job", ttl).value());
  const once::http::Idempotency route(Moved(store));
  once::http::Gate gate = Moved(route.Begin({"ann", "POST", "/", {{"key"}}, {}}));
  Moved(store.requests()).Inspect("ann", "key", [](const auto&) {});
  return lease.fence() > 0 && gate.guard->fence() > 0 && route.Finish(gate, {}).won() &&
         Moved(store.tokens()).Issue("ann", ttl).ok() &&
         Moved(store.keys()).Claim("order", ttl).won() &&
         Moved(store.records()).Create("stock", "1").won() &&
         Moved(store.tickets()).Redeem("reset", "forged").refused() &&
         Moved(store.codes()).Issue("sign-in", "ann").won() &&
         once::Health(once::testing::TestStore().store()).ok();
}
