// One store's part in a shared folder. It is a guest until it gets the folder's lock, and then the
// holder until it closes.

#ifndef ONCE_SHARE_MEMBER_H_
#define ONCE_SHARE_MEMBER_H_

#include <chrono>
#include <filesystem>

#include "absl/status/statusor.h"
#include "once/options.h"
#include "once/store.h"

namespace once::share {

// As `Share`, with another timeout.
absl::StatusOr<Store> Join(const std::filesystem::path& folder, const Options& options,
                           std::chrono::milliseconds timeout);

}  // namespace once::share

#endif  // ONCE_SHARE_MEMBER_H_
