#include "resp/service.h"

#include <utility>

#include "store/backend.h"

namespace once::resp {

Service::Service(Store& store, Settings settings)
    : store_(store),
      engine_(*store.backend().engine()),
      settings_(std::move(settings)),
      broker_(settings_.limits) {}

Service::~Service() = default;

std::chrono::seconds Service::uptime() const {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::steady_clock::now() - started_);
}

}  // namespace once::resp
