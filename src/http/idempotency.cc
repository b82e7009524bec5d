#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "http/fingerprint.h"
#include "http/key_header.h"
#include "http/problem.h"
#include "http/stored_response.h"
#include "once/http.h"

namespace once::http {
namespace {

using std::string_view;

bool Identifies(string_view caller) {
  return !caller.empty() && caller.size() <= Request::kMaxTextBytes;
}

// The key of a request that may go to the store.
std::optional<std::string> KeyOf(const Incoming& request) {
  if (!Identifies(request.caller) || request.keys.size() != 1) return std::nullopt;
  return ParseKeyHeader(request.keys.front());
}

Response WhyNoKey(const Incoming& request) {
  if (!Identifies(request.caller)) return AnonymousCaller();
  return request.keys.empty() ? MissingKey() : MalformedKey();
}

// An HTTP request in the store's terms. It views its arguments.
class Translation {
 public:
  Translation(const Incoming& incoming, string_view key, const Policy& policy)
      : fingerprint_(FingerprintOf(incoming)),
        request_{.scope = incoming.caller,
                 .key = key,
                 .fingerprint = {fingerprint_.data(), fingerprint_.size()},
                 .lease = policy.lease,
                 .keep = policy.keep,
                 .wait = policy.wait,
                 .issued = policy.issued} {
    // Without the query, which may hold secrets.
    const string_view path = incoming.target.substr(0, incoming.target.find('?'));
    std::size_t size = 0;
    for (const string_view part : {incoming.method, string_view(" "), path}) {
      size += part.copy(note_.data() + size, note_.size() - size);
    }
    request_.note = {note_.data(), size};
  }
  Translation(const Translation&) = delete;
  Translation& operator=(const Translation&) = delete;

  [[nodiscard]] const Request& request() const { return request_; }

 private:
  Fingerprint fingerprint_;
  std::array<char, 256> note_;
  Request request_;
};

Gate GateFor(Admission&& admission, std::string&& key, const Policy& policy) {
  if (!admission.guard) return {.response = Refusal(admission.answer, policy)};
  return {.guard = std::move(admission.guard), .key = std::move(key)};
}

Response TokenResponse(const absl::StatusOr<Token>& token) {
  if (!token.ok()) return Failure(token.status());
  return {200, {{"Content-Type", "text/plain"}, {"Cache-Control", "no-store"}}, token->ToString()};
}

}  // namespace

Gate Idempotency::Begin(const Incoming& request) const {
  std::optional<std::string> key = KeyOf(request);
  if (!key) return {.response = WhyNoKey(request)};
  Admission admission = store_.requests().Begin(Translation(request, *key, policy_).request());
  return GateFor(std::move(admission), *std::move(key), policy_);
}

void Idempotency::Begin(const Incoming& request, Callback<Gate> done) const {
  const std::optional<std::string> key = KeyOf(request);
  if (!key) return done({.response = WhyNoKey(request)});
  store_.requests().Begin(Translation(request, *key, policy_).request(),
                          [this, key = *key, done = std::move(done)](Admission begun) mutable {
                            done(GateFor(std::move(begun), std::move(key), policy_));
                          });
}

std::string Idempotency::Encode(const Response& response) const {
  internal::Scratch scratch;
  return std::string(EncodeResponse(response.status, response.headers, response.body,
                                    response.streamed, policy_, scratch));
}

Response Idempotency::Issue(string_view caller) const {
  if (!Identifies(caller)) return AnonymousCaller();
  return TokenResponse(store_.tokens().Issue(caller, policy_.token_ttl));
}

void Idempotency::Issue(string_view caller, Callback<Response> done) const {
  if (!Identifies(caller)) return done(AnonymousCaller());
  store_.tokens().Issue(caller, policy_.token_ttl,
                        [done = std::move(done)](const absl::StatusOr<Token>& token) mutable {
                          done(TokenResponse(token));
                        });
}

}  // namespace once::http
