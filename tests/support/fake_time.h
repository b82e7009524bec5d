// A store in memory whose time moves only when a test moves it.

#ifndef ONCE_TESTS_SUPPORT_FAKE_TIME_H_
#define ONCE_TESTS_SUPPORT_FAKE_TIME_H_

#include <memory>

#include "api/backend.h"
#include "api/local_backend.h"
#include "engine/engine.h"
#include "once/store.h"
#include "testing/fake_time.h"

namespace once::internal {

// A store in memory that reclaims only when the test calls `EngineOf(store).Tidy()`.
inline Store StoreOn(const FakeTime& time, const Options& options = {}) {
  return MakeLocalStore(std::make_unique<Engine>(options, &time));
}

inline Engine& EngineOf(const Store& store) { return *store.backend().engine(); }

}  // namespace once::internal

#endif  // ONCE_TESTS_SUPPORT_FAKE_TIME_H_
