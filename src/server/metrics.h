// What a server adds to the metrics of its store.

#ifndef ONCE_SERVER_METRICS_H_
#define ONCE_SERVER_METRICS_H_

#include <cstdint>
#include <string>

namespace once::server {

struct ClientStats {
  uint64_t connected = 0;
  uint64_t limit = 0;
  uint64_t accepted = 0;
  uint64_t rejected = 0;
  uint64_t evicted = 0;
  uint64_t memory_bytes = 0;
  uint64_t commands = 0;
};

std::string PrometheusText(const ClientStats& clients);

}  // namespace once::server

#endif  // ONCE_SERVER_METRICS_H_
