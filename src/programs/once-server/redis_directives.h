// The directives of Redis and Valkey that have no counterpart here.

#ifndef ONCE_PROGRAMS_SERVER_REDIS_DIRECTIVES_H_
#define ONCE_PROGRAMS_SERVER_REDIS_DIRECTIVES_H_

#include "programs/once-server/directive.h"
#include "programs/once-server/values.h"

namespace once::server {

// No problem if the directive only tunes Redis. Otherwise it asks for something that an
// application may rely on and would not get, or it is unknown.
Problem WhyNotToIgnore(const Directive& directive);

}  // namespace once::server

#endif  // ONCE_PROGRAMS_SERVER_REDIS_DIRECTIVES_H_
