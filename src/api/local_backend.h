// A store whose engine is in this process.

#ifndef ONCE_API_LOCAL_BACKEND_H_
#define ONCE_API_LOCAL_BACKEND_H_

#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "engine/engine.h"
#include "journal/folder.h"
#include "once/store.h"

namespace once::internal {

// Finds or makes the folder of a durable store, and does not lock it yet.
absl::StatusOr<std::unique_ptr<journal::Folder>> OpenStoreFolder(const std::filesystem::path& dir,
                                                                 const Options& options,
                                                                 journal::Use use);

// The engine is ready: it has its log, if any, and its housekeeping has started, if wanted.
Store MakeLocalStore(std::unique_ptr<Engine> engine);

// Recovers the store in `folder`, and tells `Options::on_event`.
absl::StatusOr<Store> OpenLocalStore(std::unique_ptr<journal::Folder> folder,
                                     const Options& options);

}  // namespace once::internal

#endif  // ONCE_API_LOCAL_BACKEND_H_
