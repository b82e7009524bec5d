#include "once/store.h"

#include "store/backend.h"
#include "store/local_backend.h"

namespace once {

Store Store::InMemory(const Options& options) {
  auto engine = std::make_unique<internal::Engine>(options);
  engine->StartHousekeeping();
  return internal::MakeLocalStore(std::move(engine));
}

Stats Store::stats() const { return backend_->stats(); }

}  // namespace once
