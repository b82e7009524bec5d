// Makes a new store from a backup. It is never worse than an empty one: it has nothing that could
// grant a second time, and it repeats no fencing number.

#ifndef ONCE_DURABLE_RESTORE_H_
#define ONCE_DURABLE_RESTORE_H_

#include <chrono>
#include <cstdint>
#include <filesystem>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "durable/backup.h"

namespace once::internal {

struct Restored {
  std::chrono::sys_time<std::chrono::milliseconds> backed_up{};
  std::int64_t done = 0;  // Requests.
  std::int64_t unknown = 0;
  std::int64_t keys = 0;
  std::uint64_t highest_fence = 0;  // Every new fencing number is higher.
};

// `folder` must be absent or empty. `is_claim` picks the keys to keep. `go_on` is told the share of
// the backup that has been read, and may end the restore with an error.
//
// The store appears in `folder` in one step. So after any error or a crash, `folder` is as it was.
absl::StatusOr<Restored> Restore(const std::filesystem::path& backup,
                                 const std::filesystem::path& folder, KeyFilter is_claim,
                                 absl::FunctionRef<absl::Status(double share_read)> go_on);

}  // namespace once::internal

#endif  // ONCE_DURABLE_RESTORE_H_
