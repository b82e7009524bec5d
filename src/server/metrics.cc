#include "server/metrics.h"

#include "api/metrics_page.h"

namespace once::server {

std::string PrometheusText(const ClientStats& clients) {
  internal::MetricsPage page;
  page.Add("clients", clients.connected, "Open connections.");
  page.Add("max_clients", clients.limit, "The limit on open connections.");
  page.Add("accepted_clients_total", clients.accepted, "Connections accepted.");
  page.Add("rejected_clients_total", clients.rejected, "Connections turned away at the limit.");
  page.Add("evicted_clients_total", clients.evicted, "Connections closed for maxmemory-clients.");
  page.Add("client_memory_bytes", clients.memory_bytes, "Input, output and transactions held.");
  page.Add("commands_total", clients.commands, "Commands run.");
  return page.text();
}

}  // namespace once::server
