// A store whose engine is in this process.

#ifndef ONCE_STORE_LOCAL_BACKEND_H_
#define ONCE_STORE_LOCAL_BACKEND_H_

#include <memory>

#include "once/store.h"
#include "store/engine.h"

namespace once::internal {

// The engine is ready: it has its log, if any, and its housekeeping has started, if wanted.
Store MakeLocalStore(std::unique_ptr<Engine> engine);

class LocalRequests;

// For the ONCE.* commands, which have their own transactions. The store must be local.
LocalRequests& LocalRequestsOf(const Store& store);

}  // namespace once::internal

#endif  // ONCE_STORE_LOCAL_BACKEND_H_
