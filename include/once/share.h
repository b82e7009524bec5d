// A store that several processes of one machine use at once, with no server.
//
//   absl::StatusOr<once::Store> store = once::Share("tokens");  // In each process.
//   if (store->tokens().Consume(text, "user_001").won()) Charge();
//
// Link with `once::share`. docs/sharing.md has a pre-fork server and a rolling deploy.

#ifndef ONCE_SHARE_H_
#define ONCE_SHARE_H_

#include <filesystem>

#include "absl/status/statusor.h"
#include "once/options.h"
#include "once/store.h"

namespace once {

// Opens or creates a durable store in the folder `dir`, as `Store::Open` does, but lets other
// processes of the same user share it. The first is the holder: it has the store in its memory, and
// serves the others, its guests, on a socket in the folder. When it goes, a guest takes over.
//
// - When the holder closes, the guests' calls wait and then go on. Guards and leases stay valid.
// - When the holder is killed, a call that was in flight may get `kUnavailable`, which means that
//   it may or may not have happened. Calls on requests find out their true result instead.
// - A call gets `kUnavailable` after 5 seconds with neither an answer nor progress in a recovery,
//   as when the holder is stopped. There is never a second holder.
// - A guest runs calls that take a callback in no particular order, and releases a destroyed lease
//   in the background.
//
// It is `kFailedPrecondition` if `Store::Open` or a server has the folder, or if those who share it
// have another user, an incompatible release, or another `max_memory_bytes` or
// `unknown_request_lifetime`. The other options apply while this process is the holder. Their
// functions may be called on one of the store's threads, and must not use or close the store.
//
// In a forked child every call on the parent's store fails, so call `Share` after the fork.
absl::StatusOr<Store> Share(const std::filesystem::path& dir, const Options& options = {});

}  // namespace once

#endif  // ONCE_SHARE_H_
