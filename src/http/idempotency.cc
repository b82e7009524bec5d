#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "http/fingerprint.h"
#include "http/headers.h"
#include "http/stored_response.h"
#include "once/http.h"

namespace once::http {
namespace {

using std::string_view;

// The response to a request that does not run. once/http.h lists them. It holds no text from the
// client or the store, so there is nothing to escape or to leak.
Response Problem(int status, string_view code, string_view title, string_view detail) {
  Response response{status,
                    {{"Content-Type", "application/problem+json"}, {"Cache-Control", "no-store"}}};
  response.body.append(R"({"type":"urn:once:)").append(code);
  response.body.append(R"(","code":")").append(code);
  response.body.append(R"(","status":)").append(std::to_string(status));
  response.body.append(R"(,"title":")").append(title);
  response.body.append(R"(","detail":")").append(detail).append(R"("})");
  return response;
}

// Most work ends long before its lease does, so the lease does not say when to retry.
Response RetrySoon(Response response) {
  response.headers.emplace_back("Retry-After", "1");
  return response;
}

Response Replay(const std::optional<std::string>& stored, const Policy& policy) {
  std::optional<Response> response = stored ? DecodeResponse(*stored, policy) : std::nullopt;
  if (!response) {
    response = Problem(410, "done", "The request was already processed",
                       "Its response could not be kept. Do not send it again with a new key.");
  }
  response->headers.emplace_back("Idempotent-Replayed", "true");
  return *std::move(response);
}

[[gnu::cold]] Response AnonymousCaller() {
  return Problem(403, "anonymous", "The caller is not identified", "Sign in and try again.");
}

[[gnu::cold]] Response MissingKey() {
  return Problem(400, "missing", "The idempotency key is missing",
                 "This operation needs a header with a key that is the same in each retry.");
}

[[gnu::cold]] Response MalformedKey() {
  return Problem(400, "malformed", "The idempotency key is malformed",
                 "Send one key of 1 to 255 printable ASCII characters, such as a UUID.");
}

[[gnu::cold]] Response Failure(const absl::Status& status) {
  if (absl::IsInvalidArgument(status)) {
    return Problem(500, "misconfigured", "The idempotency policy is not valid",
                   "The request was not run.");
  }
  return RetrySoon(Problem(503, "unavailable", "The idempotency store is unavailable",
                           "This call ran nothing. Send it again with the same key."));
}

// For a request that the store did not admit: the stored response, or why there is none.
Response Refusal(const Answer& answer, const Policy& policy) {
  switch (answer.kind) {
    case Answer::Kind::kReplayed:
      return Replay(answer.response, policy);
    case Answer::Kind::kRunning:
      return RetrySoon(Problem(409, "running", "The request is still being processed",
                               "Send it again with the same key to get its response."));
    case Answer::Kind::kMismatch:
      return Problem(422, "mismatch", "The key was used for another request",
                     "A retry must have the same method, path, query and body.");
    case Answer::Kind::kUnknown:
      return Problem(409, "unknown", "The outcome of the request is unknown",
                     "It was interrupted and may have taken effect. It will not run again unless "
                     "an operator allows it.");
    case Answer::Kind::kInvalid:
      return Problem(409, "invalid", "The token is not valid",
                     "It has expired, or was not issued to this caller.");
    default:
      return Failure(answer.status);
  }
}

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
