// A store whose engine is in this process.

#ifndef ONCE_API_LOCAL_BACKEND_H_
#define ONCE_API_LOCAL_BACKEND_H_

#include <memory>

#include "engine/engine.h"
#include "once/store.h"

namespace once::internal {

// The engine is ready: it has its log, if any, and its housekeeping has started, if wanted.
Store MakeLocalStore(std::unique_ptr<Engine> engine);

}  // namespace once::internal

#endif  // ONCE_API_LOCAL_BACKEND_H_
