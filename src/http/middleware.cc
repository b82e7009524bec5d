#include <httplib.h>

#include <utility>

#include "absl/container/inlined_vector.h"
#include "http/header_text.h"
#include "http/stored_response.h"
#include "once/httplib.h"

namespace once::http {
namespace {

void Send(Response from, httplib::Response& to) {
  to.status = from.status;
  // An earlier handler may have set a default, such as a `Cache-Control`.
  for (const auto& [name, value] : from.headers) to.headers.erase(name);
  for (auto& [name, value] : from.headers) to.headers.emplace(std::move(name), std::move(value));
  to.body = std::move(from.body);
}

// Nearly every request has one key and one piece of body.
using Pieces = absl::InlinedVector<std::string_view, 1>;

// A walk is quicker than the map's own search, which calls `tolower` for every letter.
Pieces ValuesOf(const httplib::Request& request, std::string_view header) {
  Pieces values;
  for (const auto& [name, value] : request.headers) {
    if (SameName(name, header)) values.emplace_back(value);
  }
  return values;
}

// cpp-httplib leaves a multipart body in `files` alone. That suits a fingerprint, since a retry
// may choose another boundary.
Pieces BodyOf(const httplib::Request& request) {
  Pieces pieces = {request.body};
  for (const auto& [name, file] : request.files) {
    pieces.insert(pieces.end(), {name, file.filename, file.content_type, file.content});
  }
  return pieces;
}

Outcome Complete(RequestGuard& guard, const httplib::Response& response, const Policy& policy) {
  constexpr int kUnset = -1;
  internal::Scratch scratch;
  return guard.Complete(EncodeResponse(response.status == kUnset ? 200 : response.status,
                                       response.headers, response.body,
                                       response.content_provider_ != nullptr, policy, scratch));
}

}  // namespace

Middleware::Middleware(const Store& store, Identify identify, Policy policy)
    : idempotency_(std::make_shared<Idempotency>(store, std::move(policy))),
      identify_(std::move(identify)) {}

Middleware::Handler Middleware::operator()(Handler handler) const {
  return (*this)([handler = std::move(handler)](const httplib::Request& request,
                                                httplib::Response& response,
                                                Attempt&) { handler(request, response); });
}

Middleware::Handler Middleware::operator()(AttemptHandler handler) const {
  return [self = *this, handler = std::move(handler)](const httplib::Request& request,
                                                      httplib::Response& response) {
    self.Serve(handler, request, response);
  };
}

Middleware::Handler Middleware::Issuer() const {
  return [self = *this](const httplib::Request& request, httplib::Response& response) {
    Send(self.idempotency_->Issue(self.identify_(request)), response);
  };
}

void Middleware::Serve(const AttemptHandler& handler, const httplib::Request& request,
                       httplib::Response& response) const {
  const std::string caller = identify_(request);
  const Policy& policy = idempotency_->policy();
  Gate gate = idempotency_->Begin(
      {caller, request.method, request.target, ValuesOf(request, policy.header), BodyOf(request)});
  if (!gate.guard) return Send(std::move(gate.response), response);

  Attempt attempt{.caller = caller, .key = gate.key, .fence = gate.guard->fence()};
  handler(request, response, attempt);
  // The handler's response is the truth even if the store has not taken it, and the request cannot
  // run again unless it was released. So there is nothing to do about a failure here.
  static_cast<void>(attempt.nothing_happened ? gate.guard->Release()
                                             : Complete(*gate.guard, response, policy));
}

}  // namespace once::http
