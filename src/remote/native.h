// A store that is a once-server's own state. It sends each operation as the command that any other
// client would, and the server runs the rule.

#ifndef ONCE_REMOTE_NATIVE_H_
#define ONCE_REMOTE_NATIVE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "api/backend.h"
#include "once/remote.h"
#include "once/store.h"
#include "remote/channel.h"
#include "remote/connection.h"

namespace once::remote {

// Reaches the server that the URL names.
absl::StatusOr<Store> ConnectNatively(Settings settings);

// Reaches whichever server `dial` finds, and not before the first call. `dial` may be called until
// the backend has been destroyed.
std::shared_ptr<internal::Backend> MakeNativeBackend(Dial dial, const RemoteOptions& options);

}  // namespace once::remote

#endif  // ONCE_REMOTE_NATIVE_H_
