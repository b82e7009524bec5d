#include "once/store.h"

#include "store/backend.h"
#include "store/local_backend.h"

namespace once {

Store Store::InMemory(const Options& options) {
  auto engine = std::make_unique<internal::Engine>(options);
  engine->StartHousekeeping();
  return internal::MakeLocalStore(std::move(engine));
}

Store::Store(std::shared_ptr<internal::Backend> backend) {
  internal::Backend* const shared = backend.get();
  const internal::Part part(std::move(backend));
  parts_ = std::make_shared<const Parts>(
      Parts{shared, Tokens(part), Keys(part), Requests(part), Records(part), Locks(part)});
}

Stats Store::stats() const { return backend().stats(); }

}  // namespace once
