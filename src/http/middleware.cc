#include <string_view>

#include "absl/container/inlined_vector.h"
#include "http/finish.h"
#include "http/headers.h"
#include "once/http_adapter.h"

namespace once::http::adapter {
namespace {

// Nearly every header comes once.
using Values = absl::InlinedVector<std::string_view, 1>;

Values ValuesOf(std::span<const Header> headers, std::string_view wanted) {
  Values values;
  for (const auto& [name, value] : headers) {
    if (SameName(name, wanted)) values.push_back(value);
  }
  return values;
}

}  // namespace

Gate Begin(const Idempotency& idempotency, Incoming& request, std::span<const Header> headers) {
  const Values keys = ValuesOf(headers, idempotency.policy().header);
  request.keys = keys;
  // cpp-httplib has parsed any multipart form, so only the search for a field needs the type.
  if (keys.empty()) {
    const Values types = ValuesOf(headers, "Content-Type");
    if (!types.empty()) request.content_type = types.front();
  }
  Gate gate = idempotency.Begin(request);
  request.keys = {};
  return gate;
}

Outcome Finish(const Policy& policy, Gate& gate, const ResponseView& response) {
  return FinishRequest(policy, gate, response);
}

}  // namespace once::http::adapter
