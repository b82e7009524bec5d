// The metrics and the health of a store, for the application's own HTTP server to serve.
//
//   server.Get("/metrics", [store](const auto&, auto& response) {
//     response.set_content(once::PrometheusText(store), once::kPrometheusContentType);
//   });
//   server.Get("/health", [store](const auto&, auto& response) {
//     response.status = once::Health(store).ok() ? 200 : 503;
//   });
//
// To log what happens to a store, see `Options::on_event`.

#ifndef ONCE_MONITORING_H_
#define ONCE_MONITORING_H_

#include <string>

#include "absl/status/status.h"
#include "once/store.h"

namespace once {

inline constexpr char kPrometheusContentType[] = "text/plain; version=0.0.4; charset=utf-8";

// `store.stats()` in Prometheus's text format, under the names that `once-server` uses. The text
// may be joined to the application's own metrics.
[[nodiscard]] std::string PrometheusText(const Store& store);

// OK, or why the store refuses writes. For a store from `Connect`, it also asks the server for an
// entry, so it fails when the server does not answer.
[[nodiscard]] absl::Status Health(const Store& store);

}  // namespace once

#endif  // ONCE_MONITORING_H_
