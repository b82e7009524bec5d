#include "http/problem.h"

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "http/stored_response.h"

namespace once::http {
namespace {

using std::string_view;

// No text of the client's or the store's goes in, so there is nothing to escape or to leak.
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

// Most work ends long before its lease does, so the lease is no guide to when.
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

}  // namespace

Response AnonymousCaller() {
  return Problem(403, "anonymous", "The caller is not identified", "Sign in and try again.");
}

Response MissingKey() {
  return Problem(400, "missing", "The idempotency key is missing",
                 "This operation needs a header with a key that is the same in each retry.");
}

Response MalformedKey() {
  return Problem(400, "malformed", "The idempotency key is malformed",
                 "Send one key of 1 to 255 printable ASCII characters, such as a UUID.");
}

Response Failure(const absl::Status& status) {
  if (absl::IsInvalidArgument(status)) {
    return Problem(500, "misconfigured", "The idempotency policy is not valid",
                   "The request was not run.");
  }
  return RetrySoon(Problem(503, "unavailable", "The idempotency store is unavailable",
                           "This call ran nothing. Send it again with the same key."));
}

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

}  // namespace once::http
