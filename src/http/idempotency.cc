#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "http/fingerprint.h"
#include "http/finish.h"
#include "http/form.h"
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
  if (!response && policy.redelivered) {
    // Any other status would make the sender try again, for an event that has been handled.
    response = Response{200, {{std::string(kBodyOmitted), "true"}}};
  } else if (!response) {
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
                 "This operation needs a key that is the same in each retry.");
}

[[gnu::cold]] Response MalformedKey() {
  return Problem(400, "malformed", "The idempotency key is malformed",
                 "Send one key of 1 to 255 printable ASCII characters, such as a UUID.");
}

[[gnu::cold]] Response StoreFailed(const absl::Status& status) {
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
      return StoreFailed(answer.status);
  }
}

bool Identifies(string_view caller) {
  return !caller.empty() && caller.size() <= Request::kMaxTextBytes;
}

// A request's key, or why it has none.
struct Key {
  std::string text{};
  Response (*refusal)() = nullptr;
};

Key OnlyKeyOf(const auto& values) {
  if (values.empty()) return {.refusal = MissingKey};
  std::optional<std::string> key = values.size() == 1 ? ParseKeyHeader(values[0]) : std::nullopt;
  if (!key) return {.refusal = MalformedKey};
  return {*std::move(key)};
}

Key KeyOf(const Incoming& request, const Policy& policy) {
  if (!Identifies(request.caller)) return {.refusal = AnonymousCaller};
  if (request.key) {
    if (request.key->empty()) return {.refusal = MissingKey};
    if (request.key->size() > Request::kMaxTextBytes) return {.refusal = MalformedKey};
    return {*request.key};
  }
  if (request.keys.empty() && !policy.field.empty()) {
    return OnlyKeyOf(FieldValues(request, policy.field));
  }
  return OnlyKeyOf(request.keys);
}

// The method and the path. The query may hold secrets.
Text NoteOf(const Incoming& request) {
  std::array<char, 256> note;
  std::size_t size = 0;
  for (const string_view part : {string_view(request.method), string_view(" "), PathOf(request)}) {
    size += part.copy(note.data() + size, note.size() - size);
  }
  return {note.data(), size};
}

// An HTTP request in the store's terms.
Request Translate(const Incoming& incoming, string_view key, const Policy& policy) {
  const Fingerprint fingerprint = FingerprintOf(incoming, policy.redelivered);
  return {.scope = incoming.caller,
          .key = key,
          .fingerprint = {fingerprint.data(), fingerprint.size()},
          .note = NoteOf(incoming),
          .lease = policy.lease,
          .keep = policy.keep,
          .wait = policy.wait,
          .issued = policy.issued,
          .takeover = policy.redelivered,
          .renew = policy.renew};
}

// What the hook would be told of `request`, apart from the step and the cause.
std::shared_ptr<const Failure> Describe(const Request& request, const Policy& policy) {
  if (!policy.on_failure) return nullptr;
  return std::make_shared<Failure>(Failure{.caller = std::string(request.scope),
                                           .key = policy.issued ? "" : std::string(request.key),
                                           .route = std::string(request.note)});
}

Gate GateFor(Admission&& admission, std::string&& key, std::shared_ptr<const Failure>&& if_failed,
             const Policy& policy) {
  if (admission.guard) {
    return {.guard = std::move(admission.guard),
            .key = std::move(key),
            .if_failed = std::move(if_failed)};
  }
  if (admission.answer.kind == Answer::Kind::kError) {
    ReportFailure(policy, if_failed.get(), Failure::kBegin, admission.answer.status);
  }
  const bool unknown = admission.answer.kind == Answer::Kind::kUnknown;
  return {.key = unknown ? std::move(key) : std::string(),
          .response = Refusal(admission.answer, policy),
          .unknown = unknown};
}

Response TokenResponse(const absl::StatusOr<Token>& token, string_view caller,
                       const Policy& policy) {
  if (!token.ok()) {
    const Failure about = {.caller = std::string(caller)};
    ReportFailure(policy, &about, Failure::kIssue, token.status());
    return StoreFailed(token.status());
  }
  return {200, {{"Content-Type", "text/plain"}, {"Cache-Control", "no-store"}}, token->ToString()};
}

// For the callback forms of a guard's calls.
Callback<Outcome> Reporting(std::shared_ptr<const Policy> policy, const Gate& gate,
                            Failure::Step step, Callback<Outcome> done) {
  return [policy = std::move(policy), about = gate.if_failed, step,
          done = std::move(done)](Outcome outcome) mutable {
    done(Reported(*policy, about.get(), step, std::move(outcome)));
  };
}

}  // namespace

Response TooLarge() {
  return Problem(413, "too_large", "The request is too large", "The request was not run.");
}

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
  Key key = KeyOf(request, *policy_);
  if (key.refusal != nullptr) return {.response = key.refusal()};
  const Request translated = Translate(request, key.text, *policy_);
  // Running out of memory after the begin would leave the request unknown.
  std::shared_ptr<const Failure> if_failed = Describe(translated, *policy_);
  return GateFor(store_.requests().Begin(translated), std::move(key.text), std::move(if_failed),
                 *policy_);
}

void Idempotency::Begin(const Incoming& request, Callback<Gate> done) const {
  Key key = KeyOf(request, *policy_);
  if (key.refusal != nullptr) return done({.response = key.refusal()});
  const Request translated = Translate(request, key.text, *policy_);
  store_.requests().Begin(translated, [policy = policy_, key = std::move(key.text),
                                       if_failed = Describe(translated, *policy_),
                                       done = std::move(done)](Admission begun) mutable {
    done(GateFor(std::move(begun), std::move(key), std::move(if_failed), *policy));
  });
}

Outcome Idempotency::Finish(Gate& gate, const Response& response) const {
  return FinishRequest(*policy_, gate, response);
}

void Idempotency::Finish(Gate& gate, const Response& response, Callback<Outcome> done) const {
  const Failure::Step ending = EndingOf(response, *policy_);
  if (!gate.guard || ending == Failure::kRelease) return Release(gate, std::move(done));
  Callback<Outcome> reporting = Reporting(policy_, gate, ending, std::move(done));
  if (ending == Failure::kAbandon) return gate.guard->Abandon(std::move(reporting));
  gate.guard->Complete(Encode(response), std::move(reporting));
}

Outcome Idempotency::Release(Gate& gate) const { return ReleaseRequest(*policy_, gate); }

void Idempotency::Release(Gate& gate, Callback<Outcome> done) const {
  if (!gate.guard) return done(NotAdmitted());
  gate.guard->Release(Reporting(policy_, gate, Failure::kRelease, std::move(done)));
}

std::string Idempotency::Encode(const Response& response) const {
  if (!IsStored(response.status, *policy_)) {
    throw std::invalid_argument("a webhook's failure must not be stored; call Finish instead");
  }
  internal::Scratch scratch;
  return std::string(EncodeResponse(response.status, response.headers, response.body,
                                    response.streamed, *policy_, scratch));
}

Response Idempotency::Issue(string_view caller) const {
  if (!Identifies(caller)) return AnonymousCaller();
  return TokenResponse(store_.tokens().Issue(caller, policy_->token_ttl), caller, *policy_);
}

void Idempotency::Issue(string_view caller, Callback<Response> done) const {
  if (!Identifies(caller)) return done(AnonymousCaller());
  store_.tokens().Issue(caller, policy_->token_ttl,
                        [policy = policy_, caller = std::string(caller),
                         done = std::move(done)](const absl::StatusOr<Token>& token) mutable {
                          done(TokenResponse(token, caller, *policy));
                        });
}

}  // namespace once::http
