// Finds and opens the store that a configuration asks for.

#ifndef ONCE_PROGRAMS_SERVER_DATA_H_
#define ONCE_PROGRAMS_SERVER_DATA_H_

#include <filesystem>

#include "absl/status/statusor.h"
#include "once/store.h"
#include "programs/once-server/config.h"

namespace once::server {

// The absolute path of once-data under `dir`. It fails unless `dir` exists, and if `dir` is itself
// the store, so that a mistaken path cannot pass for an empty store.
absl::StatusOr<std::filesystem::path> DataFolder(const Config& config);

// Logs the progress of a long recovery. Refuses to create a store beside Redis's data, or
// where `must-exist` or `store-marker` says that there should be one already.
absl::StatusOr<Store> OpenStore(const Config& config);

}  // namespace once::server

#endif  // ONCE_PROGRAMS_SERVER_DATA_H_
