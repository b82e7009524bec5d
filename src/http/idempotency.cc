#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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

// The method and the path. The query may hold secrets.
Text NoteOf(const Incoming& request) {
  const string_view path = request.target.substr(0, request.target.find('?'));
  std::array<char, 256> note;
  std::size_t size = 0;
  for (const string_view part : {string_view(request.method), string_view(" "), path}) {
    size += part.copy(note.data() + size, note.size() - size);
  }
  return {note.data(), size};
}

// An HTTP request in the store's terms.
Request Translate(const Incoming& incoming, string_view key, const Policy& policy) {
  const Fingerprint fingerprint = FingerprintOf(incoming);
  return {.scope = incoming.caller,
          .key = key,
          .fingerprint = {fingerprint.data(), fingerprint.size()},
          .note = NoteOf(incoming),
          .lease = policy.lease,
          .keep = policy.keep,
          .wait = policy.wait,
          .issued = policy.issued};
}

Gate GateFor(Admission&& admission, std::string&& key, const Policy& policy) {
  if (!admission.guard) return {.response = Refusal(admission.answer, policy)};
  return {.guard = std::move(admission.guard), .key = std::move(key)};
}

Response TokenResponse(const absl::StatusOr<Token>& token) {
  if (!token.ok()) return Failure(token.status());
  return {200, {{"Content-Type", "text/plain"}, {"Cache-Control", "no-store"}}, token->ToString()};
}

}  // namespace

void Pieces::Own() {
  struct Copy {
    std::vector<std::string> texts;
    std::vector<string_view> views;
  };
  auto copy = std::make_shared<Copy>();
  copy->texts.assign(begin(), end());
  copy->views.assign(copy->texts.begin(), copy->texts.end());
  Span::operator=(copy->views);
  copy_ = std::move(copy);
}

Gate Idempotency::Begin(const Incoming& request) const {
  std::optional<std::string> key = KeyOf(request);
  if (!key) return {.response = WhyNoKey(request)};
  Admission admission = store_.requests().Begin(Translate(request, *key, *policy_));
  return GateFor(std::move(admission), *std::move(key), *policy_);
}

void Idempotency::Begin(const Incoming& request, Callback<Gate> done) const {
  const std::optional<std::string> key = KeyOf(request);
  if (!key) return done({.response = WhyNoKey(request)});
  store_.requests().Begin(
      Translate(request, *key, *policy_),
      [policy = policy_, key = *key, done = std::move(done)](Admission begun) mutable {
        done(GateFor(std::move(begun), std::move(key), *policy));
      });
}

std::string Idempotency::Encode(const Response& response) const {
  internal::Scratch scratch;
  return std::string(EncodeResponse(response.status, response.headers, response.body,
                                    response.streamed, *policy_, scratch));
}

Response Idempotency::Issue(string_view caller) const {
  if (!Identifies(caller)) return AnonymousCaller();
  return TokenResponse(store_.tokens().Issue(caller, policy_->token_ttl));
}

void Idempotency::Issue(string_view caller, Callback<Response> done) const {
  if (!Identifies(caller)) return done(AnonymousCaller());
  store_.tokens().Issue(caller, policy_->token_ttl,
                        [done = std::move(done)](const absl::StatusOr<Token>& token) mutable {
                          done(TokenResponse(token));
                        });
}

}  // namespace once::http
