#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>

#include "http/key_header.h"
#include "http/stored_response.h"
#include "once/http.h"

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

Response Failure(const absl::Status& status) {
  if (absl::IsInvalidArgument(status)) {
    return Problem(500, "misconfigured", "The idempotency policy is not valid",
                   "The request was not run.");
  }
  return RetrySoon(Problem(503, "unavailable", "The idempotency store is unavailable",
                           "This call ran nothing. Send it again with the same key."));
}

std::optional<Response> RefuseCaller(string_view caller) {
  if (!caller.empty() && caller.size() <= Request::kMaxTextBytes) return std::nullopt;
  return Problem(403, "anonymous", "The caller is not identified", "Sign in and try again.");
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

Response TokenResponse(const absl::StatusOr<Token>& token) {
  if (!token.ok()) return Failure(token.status());
  return {200, {{"Content-Type", "text/plain"}, {"Cache-Control", "no-store"}}, token->ToString()};
}

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

// Stored with the request, so it must stay the same from one version to the next. Each piece comes
// after its size, so that no bytes can move from one piece to another.
bool Fingerprint(const Incoming& request, Digest& digest) {
  // Fetching the algorithm costs more than hashing a small request.
  static const EVP_MD* const kSha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  const auto add = [&context](string_view piece) {
    const std::uint64_t size = piece.size();
    return EVP_DigestUpdate(context.get(), &size, sizeof size) == 1 &&
           EVP_DigestUpdate(context.get(), piece.data(), piece.size()) == 1;
  };
  return context != nullptr && EVP_DigestInit_ex(context.get(), kSha256, nullptr) == 1 &&
         add(request.method) && add(request.target) && std::ranges::all_of(request.body, add) &&
         EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) == 1;
}

// An HTTP request in the store's terms, unless it is refused on sight.
class Translation {
 public:
  Translation(const Incoming& incoming, const Policy& policy)
      : caller_(incoming.caller), policy_(policy), refusal_(Read(incoming)) {}

  std::optional<Response>& refusal() { return refusal_; }
  std::string& key() { return key_; }

  // Views this object.
  [[nodiscard]] Request request() const {
    return {.scope = caller_,
            .key = key_,
            .fingerprint = {reinterpret_cast<const char*>(digest_.data()), digest_.size()},
            .note = note_,
            .lease = policy_.lease,
            .keep = policy_.keep,
            .wait = policy_.wait,
            .issued = policy_.issued};
  }

 private:
  std::optional<Response> Read(const Incoming& incoming) {
    constexpr std::size_t kMaxNoteSize = 256;
    if (auto refusal = RefuseCaller(incoming.caller)) return refusal;
    if (incoming.keys.empty()) {
      return Problem(400, "missing", "The idempotency key is missing",
                     "This operation needs a header with a key that is the same in each retry.");
    }
    std::optional<std::string> key = ParseKeyHeader(incoming.keys.front());
    if (!key || incoming.keys.size() > 1) {
      return Problem(400, "malformed", "The idempotency key is malformed",
                     "Send one key of 1 to 255 printable ASCII characters, such as a UUID.");
    }
    key_ = *std::move(key);
    // Without the query, which may hold secrets.
    note_.append(incoming.method).append(" ");
    note_.append(incoming.target.substr(0, incoming.target.find('?')));
    note_.resize(std::min(note_.size(), kMaxNoteSize));
    if (!Fingerprint(incoming, digest_)) return Failure(absl::InternalError("no SHA-256"));
    return std::nullopt;
  }

  string_view caller_;
  const Policy& policy_;
  std::string key_;
  std::string note_;
  Digest digest_{};
  std::optional<Response> refusal_;  // Last, since `Read` fills in the others.
};

Gate GateFor(Admission admission, std::string key, const Policy& policy) {
  if (!admission.guard) return {.response = Refusal(admission.answer, policy)};
  return {.guard = std::move(admission.guard), .key = std::move(key)};
}

}  // namespace

Gate Idempotency::Begin(const Incoming& request) const {
  Translation translation(request, policy_);
  if (auto& refusal = translation.refusal()) return {.response = *std::move(refusal)};
  Admission admission = store_.requests().Begin(translation.request());
  return GateFor(std::move(admission), std::move(translation.key()), policy_);
}

void Idempotency::Begin(const Incoming& request, Callback<Gate> done) const {
  Translation translation(request, policy_);
  if (auto& refusal = translation.refusal()) return done({.response = *std::move(refusal)});
  store_.requests().Begin(translation.request(), [this, key = translation.key(),
                                                  done = std::move(done)](Admission begun) mutable {
    done(GateFor(std::move(begun), std::move(key), policy_));
  });
}

std::string Idempotency::Encode(const Response& response) const {
  return EncodeResponse(response, policy_);
}

Response Idempotency::Issue(string_view caller) const {
  if (auto refusal = RefuseCaller(caller)) return *std::move(refusal);
  return TokenResponse(store_.tokens().Issue(caller, policy_.token_ttl));
}

void Idempotency::Issue(string_view caller, Callback<Response> done) const {
  if (auto refusal = RefuseCaller(caller)) return done(*std::move(refusal));
  store_.tokens().Issue(caller, policy_.token_ttl,
                        [done = std::move(done)](const absl::StatusOr<Token>& token) mutable {
                          done(TokenResponse(token));
                        });
}

}  // namespace once::http
