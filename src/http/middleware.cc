#include <httplib.h>

#include <utility>
#include <vector>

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

// cpp-httplib leaves a multipart body in `files` alone. That suits a fingerprint, since a retry
// may choose another boundary.
std::vector<std::string_view> BodyOf(const httplib::Request& request) {
  std::vector<std::string_view> pieces = {request.body};
  for (const auto& [name, file] : request.files) {
    pieces.insert(pieces.end(), {name, file.filename, file.content_type, file.content});
  }
  return pieces;
}

std::string Encode(const Idempotency& idempotency, httplib::Response& response) {
  constexpr int kUnset = -1;
  Response borrowed{.status = response.status == kUnset ? 200 : response.status,
                    .headers = {response.headers.begin(), response.headers.end()},
                    .body = std::move(response.body),
                    .streamed = response.content_provider_ != nullptr};
  std::string stored = idempotency.Encode(borrowed);
  response.body = std::move(borrowed.body);
  return stored;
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
  std::vector<std::string_view> keys;
  const auto [first, last] = request.headers.equal_range(idempotency_->policy().header);
  for (auto header = first; header != last; ++header) keys.emplace_back(header->second);

  Gate gate = idempotency_->Begin({caller, request.method, request.target, keys, BodyOf(request)});
  if (!gate.guard) return Send(std::move(gate.response), response);

  Attempt attempt{.caller = caller, .key = gate.key, .fence = gate.guard->fence()};
  handler(request, response, attempt);
  // The handler's response is the truth even if the store has not taken it, and the request cannot
  // run again unless it was released. So there is nothing to do about a failure here.
  static_cast<void>(attempt.nothing_happened
                        ? gate.guard->Release()
                        : gate.guard->Complete(Encode(*idempotency_, response)));
}

}  // namespace once::http
