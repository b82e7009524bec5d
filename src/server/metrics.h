// What a server adds to the metrics of its store.

#ifndef ONCE_SERVER_METRICS_H_
#define ONCE_SERVER_METRICS_H_

#include <string>

#include "server/event_loop.h"

namespace once::server {

// The counters run from the start of the server, whatever CONFIG RESETSTAT does to INFO.
std::string PrometheusText(const Shared& shared);

}  // namespace once::server

#endif  // ONCE_SERVER_METRICS_H_
