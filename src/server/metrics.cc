#include "server/metrics.h"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <numeric>

#include "api/metrics_page.h"
#include "resp/statistics.h"

namespace once::server {

std::string PrometheusText(const Shared& shared) {
  resp::Service& service = shared.service;
  const resp::Statistics counts = service.StatisticsSinceStart();
  internal::MetricsPage page;
  page.Add("clients", shared.clients.load(), "Open connections.");
  page.Add("max_clients", service.max_clients(), "The limit on open connections.");
  page.Add("accepted_clients_total", counts.connections, "Connections accepted.");
  page.Add("rejected_clients_total", counts.rejected_connections,
           "Connections turned away at the limit.");
  page.Add("evicted_clients_total", shared.evicted_clients.load(),
           "Connections closed for maxmemory-clients.");
  page.Add("client_memory_bytes", shared.client_bytes.load(),
           "Input, output and transactions held.");
  page.Add("commands_total", counts.commands, "Commands run.");
  page.Add("slow_commands_total", service.slow_log().added(), "Entries added to the slow log.");

  page.Declare("errors_total", "counter", "Errors, by their code.");
  for (size_t i = 0; i < counts.errors.size(); ++i) {
    page.Sample(resp::Join({R"(errors_total{code=")", resp::kErrorCodes[i], R"("})"}),
                counts.errors[i]);
  }

  auto within = counts.latencies;
  std::partial_sum(within.begin(), within.end(), within.begin());
  page.AddHistogram("command_seconds", resp::kLatencyBounds, within, within.back(),
                    std::chrono::duration<uint64_t, std::nano>(counts.latency_nanos),
                    "How long commands take, with those pipelined beside them, before any sync.");
  return page.text();
}

}  // namespace once::server
