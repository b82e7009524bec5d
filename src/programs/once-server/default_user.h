// The `user default ...` line that CONFIG REWRITE adds to a redis.conf.

#ifndef ONCE_PROGRAMS_SERVER_DEFAULT_USER_H_
#define ONCE_PROGRAMS_SERVER_DEFAULT_USER_H_

#include <set>

#include "programs/once-server/values.h"
#include "resp/settings.h"

namespace once::server {

// Reads the values of a `user` directive. There is a problem unless they let the default user do
// everything. `passwords` gets the digests of its passwords, which are none after `nopass`.
Problem ReadDefaultUser(Values values, std::set<resp::Sha256Digest>& passwords);

}  // namespace once::server

#endif  // ONCE_PROGRAMS_SERVER_DEFAULT_USER_H_
