#include <string_view>

#include "absl/container/inlined_vector.h"
#include "http/headers.h"
#include "http/stored_response.h"
#include "once/http_adapter.h"

namespace once::http::adapter {
namespace {

// Nearly every request has one key and one piece of body.
using Views = absl::InlinedVector<std::string_view, 1>;

Views ValuesOf(const RequestView& request, std::string_view header) {
  Views values;
  for (const auto& [name, value] : request.headers) {
    if (SameName(name, header)) values.push_back(value);
  }
  return values;
}

// A multipart body counts by its parts, since a retry may choose another boundary. These pieces
// and their order make the stored fingerprint, so they must never change.
Views BodyOf(const RequestView& request) {
  Views pieces = {request.body};
  for (const auto& [name, part] : request.parts) {
    pieces.insert(pieces.end(), {name, part.filename, part.content_type, part.content});
  }
  return pieces;
}

}  // namespace

Gate Begin(const Idempotency& idempotency, const RequestView& request) {
  const Views keys = ValuesOf(request, idempotency.policy().header);
  const Views body = BodyOf(request);
  return idempotency.Begin({request.caller, request.method, request.target, keys, body});
}

Outcome Complete(RequestGuard& guard, const ResponseView& response, const Policy& policy) {
  internal::Scratch scratch;
  return guard.Complete(EncodeResponse(response.status, response.headers, response.body,
                                       response.streamed, policy, scratch));
}

}  // namespace once::http::adapter
