// The directives of Redis and Valkey that have no counterpart here.

#ifndef ONCE_SERVER_PROGRAM_REDIS_DIRECTIVES_H_
#define ONCE_SERVER_PROGRAM_REDIS_DIRECTIVES_H_

#include "server/program/directive.h"
#include "server/program/values.h"

namespace once::server {

// No problem if the directive only tunes Redis. Otherwise it asks for something that an
// application may rely on and would not get, or it is unknown.
Problem WhyNotToIgnore(const Directive& directive);

}  // namespace once::server

#endif  // ONCE_SERVER_PROGRAM_REDIS_DIRECTIVES_H_
