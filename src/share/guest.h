// The way in for a tool that sends commands of its own to a shared folder.

#ifndef ONCE_SHARE_GUEST_H_
#define ONCE_SHARE_GUEST_H_

#include <filesystem>

#include "absl/status/statusor.h"

namespace once::share {

// Returns a blocking socket, which the caller closes, on which the folder's holder serves every
// command but scripts. It waits out a handover, but the caller never becomes the holder, and needs
// no options. `kNotFound` if nobody shares the folder.
absl::StatusOr<int> DialHolder(const std::filesystem::path& folder);

}  // namespace once::share

#endif  // ONCE_SHARE_GUEST_H_
