// Idempotency for the handlers of any HTTP server. For cpp-httplib, once/httplib.h is shorter.
//
//   const once::http::Idempotency idempotency(store);
//   ...
//   once::http::Gate gate = idempotency.Begin({user, "POST", target, key_headers, {&body, 1}});
//   if (!gate.guard) return Send(gate.response);
//   once::http::Response response = Pay(body);
//   LogUnlessWon(idempotency.Finish(gate, response));
//   return Send(response);
//
// A request that does not run gets the stored response, marked `Idempotent-Replayed: true`, or an
// `application/problem+json` whose member `code` is one of these:
//
//   400 missing, malformed   There is not exactly one well-formed key.
//   403 anonymous            The caller's identity is empty or too long.
//   409 running              The first is under way. Comes with `Retry-After`.
//   409 unknown              The first may or may not have taken effect.
//   409 invalid              The issued token is forged, expired or someone else's.
//   410 done                 The first is done, and nothing of its response could be kept.
//   413 too_large            The body is longer than the server reads; see `TooLarge`.
//   422 mismatch             The key was used with another method, path, query or body.
//   500 misconfigured        The `Policy` has a duration that the store refuses.
//   503 unavailable          The store failed or is full. Comes with `Retry-After`.

#ifndef ONCE_HTTP_H_
#define ONCE_HTTP_H_

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "once/store.h"
#include "once/text.h"

namespace once::http {

// A call to the store that failed. See `Policy::on_failure`.
struct Failure {
  enum Step : std::uint8_t {
    kIssue,     // The client got no token.
    kBegin,     // The handler did not run.
    kComplete,  // The handler ran, and its response may not be recorded.
    kRelease,   // The handler ran, and the key may not be free again.
    kAbandon,   // The handler threw, and the request may seem to run until its lease ends.
  };

  Step step = kBegin;
  // `kAborted` means that the request was taken over, resolved or forgotten while the handler ran.
  absl::Status cause{};
  std::string caller{};
  std::string key{};    // Empty if the key is an issued token, which must not reach a log.
  std::string route{};  // The method and the path, without the query. Empty for `kIssue`.

  // One line for a log. The client's texts are quoted and escaped.
  [[nodiscard]] std::string ToString() const;
};

struct Policy {
  // A policy in which the server issues a token with the form, and the client returns it in the
  // header or the form field `name`. By default, the client chooses its own key.
  static Policy IssuedTokens(std::string name = "idempotentToken") {
    return {.header = name, .issued = true, .field = std::move(name)};
  }

  // A policy for a sender that delivers an event again until it sees a 2xx, with the event's id in
  // `header`. A recorded success does not run again within `keep`. A failure does, and so does the
  // event of a worker that died or outlasted its lease, so the handler must be safe to repeat.
  static Policy Webhooks(std::string header = "webhook-id") {
    return {.header = std::move(header), .keep = std::chrono::days(30), .redelivered = true};
  }

  // The header that carries the key. A key is 1 to 255 printable ASCII characters, in double quotes
  // as in the IETF draft, or bare if it has no space, quote or comma. Parameters after the quotes,
  // such as `;x=1`, are ignored.
  std::string header = "Idempotency-Key";
  bool issued = false;
  std::chrono::milliseconds token_ttl = std::chrono::minutes(5);

  // As in `once::Request`.
  std::chrono::milliseconds lease = Request().lease;
  std::chrono::milliseconds keep = Request().keep;
  std::chrono::milliseconds wait{0};

  // A longer body is not kept. Its replay has the status and `Idempotent-Body-Omitted: true`.
  std::size_t max_body_bytes = std::size_t{1} << 20;
  // A replay repeats only these headers. `Set-Cookie` would bring back an old session.
  std::vector<std::string> replayed_headers = {
      // What the body is, and how it may be used.
      "Content-Type", "Content-Encoding", "Content-Language", "Content-Disposition",
      "Content-Location", "Content-Range", "Content-Security-Policy", "X-Content-Type-Options",
      // Which resource it is, and how it may be cached.
      "Location", "ETag", "Last-Modified", "Cache-Control", "Expires", "Vary",
      // What a client needs in order to act on a 401, 405, 407, 415, 426, 429 or 503.
      "WWW-Authenticate", "Allow", "Proxy-Authenticate", "Accept", "Accept-Encoding",
      "Accept-Patch", "Upgrade", "Retry-After"};

  // The form field that carries the key when the request has no `header`, or empty for none. The
  // form may be URL-encoded or multipart. The query is never searched, since URLs get logged.
  std::string field{};

  // The rules of `Webhooks`. Only a 2xx is stored, an unknown request runs again, and the query and
  // the body are not compared, since senders change them between deliveries.
  bool redelivered = false;

  // Called when the store fails, which the client sees only as a 503, or not at all. It runs on the
  // thread that has the result (see `Callback`), so several calls may overlap. It must not throw.
  std::function<void(const Failure& failure)> on_failure{};

  // As in `once::Request`: the lease is renewed for as long as the handler runs.
  bool renew = false;
};

// A list of texts. A body may be large, so a named container, a span, or a pointer and a size are
// only viewed, and must outlive the list. A temporary container is copied, with its texts.
class Pieces : public std::span<const std::string_view> {
 public:
  using Span = std::span<const std::string_view>;

  Pieces() = default;
  template <typename First, typename Second>
    requires std::constructible_from<Span, First, Second>
  Pieces(First first, Second second) : Span(first, second) {}
  template <std::convertible_to<Span> Range>
    requires(!std::same_as<std::remove_cvref_t<Range>, Pieces>)
  Pieces(Range&& range) : Span(range) {  // NOLINT(google-explicit-constructor)
    if constexpr (!std::ranges::borrowed_range<Range>) Own();
  }
  template <std::size_t kSize>
  Pieces(const std::string_view (&&braced)[kSize])  // NOLINT(google-explicit-constructor)
      : Span(braced) {
    Own();
  }

 private:
  void Own();

  std::shared_ptr<const void> copy_;
};

// A field or a file of a form. Its texts are only viewed.
struct Part {
  std::string_view name;
  std::string_view content{};
  std::string_view filename{};  // Empty for a field.
  std::string_view content_type{};
};

// A request as it arrived.
struct Incoming {
  // The authenticated user or tenant. Never pass an identity that the client merely claims.
  Text caller;
  Text method;
  Text target;  // The path and the query.
  Pieces keys;  // The value of each `Policy::header` line.
  Pieces body;  // The body in one piece, or the parts of a parsed body.

  // A form needs one of these two. With the value of `Content-Type`, a `body` in one piece is read
  // as a form where it is one. If the framework has consumed the body, give its `parts`, in the
  // order of arrival. Either way, a retry of a multipart form may have another boundary.
  Text content_type{};
  std::vector<Part> parts{};

  // The application's own key, such as an id from the body, in place of the header and the field.
  // It may be any 1 to 4,096 bytes.
  std::optional<std::string> key{};
  // The application's own account of the payload, of any length, in place of the query and the
  // body. The method and the path still count. Only a hash of it is stored.
  std::optional<std::string> fingerprint{};
};

struct Response {
  int status = 200;
  std::vector<std::pair<std::string, std::string>> headers{};
  std::string body{};
  bool streamed = false;  // The real body is not in `body`, so it cannot be kept.
  // The handler threw, and the server made this response of the exception. A 4xx is then the
  // application's considered answer, and is stored. Any other status makes the request unknown.
  bool threw = false;
};

// The refusal for a request whose body is longer than the server is willing to read.
Response TooLarge();

struct [[nodiscard]] Gate {
  std::optional<RequestGuard> guard{};  // Set if the handler may run.
  std::string key{};                    // Unquoted, for the handler to pass downstream.
  Response response{};                  // What to send if `guard` is not set.
  // What `Policy::on_failure` is told of this request if `Finish` or `Release` fails.
  std::shared_ptr<const Failure> if_failed{};
  // The request was refused as unknown, and `key` is set. An application that can tell what became
  // of it may resolve it, and then call `Begin` again.
  bool unknown = false;
};

// Safe from any thread. It keeps its store open.
class Idempotency {
 public:
  explicit Idempotency(const Store& store, Policy policy = {})
      : store_(store), policy_(std::make_shared<const Policy>(std::move(policy))) {}

  // Moving copies, so a moved-from object still works.
  Idempotency(const Idempotency&) = default;
  Idempotency& operator=(const Idempotency&) = default;
  ~Idempotency() = default;

  [[nodiscard]] const Policy& policy() const& { return *policy_; }
  [[nodiscard]] Policy policy() const&& { return *policy_; }

  Gate Begin(const Incoming& request) const;

  // Ends a request whose handler has run. Call it before sending `response`, so that an immediate
  // retry finds the record, and send `response` whatever the outcome. It stores the response, or
  // frees the key if the policy lets a failure run again; see also `Response::threw`. A gate that
  // is destroyed with neither `Finish` nor `Release` makes its request unknown.
  //
  // The outcome is that of the guard's call, and goes to `Policy::on_failure` unless it is a win.
  // You may repeat the call after an error.
  Outcome Finish(Gate& gate, const Response& response) const;

  // The same for a handler that turned the request down before it did anything. The key is free
  // again, for a corrected form.
  Outcome Release(Gate& gate) const;

  // Returns the text that `Finish` stores, for `Requests::ResolveAsDone` or
  // `RequestGuard::Complete`: the status, a line for each replayed header, an empty line and the
  // body, as in "201\r\nLocation: /orders/7\r\n\r\nPaid". Under `Policy::Webhooks` it throws
  // `std::invalid_argument` for any status but a 2xx, since storing that would lose the event.
  [[nodiscard]] std::string Encode(const Response& response) const;

  // Issues a token to `caller`, and returns a response that has it as plain text and forbids
  // caching.
  [[nodiscard]] Response Issue(std::string_view caller) const;

  // The same operations for event loops; see `Callback`. You may destroy this object and the
  // gate while they are under way.
  void Begin(const Incoming& request, Callback<Gate> done) const;
  void Finish(Gate& gate, const Response& response, Callback<Outcome> done) const;
  void Release(Gate& gate, Callback<Outcome> done) const;
  void Issue(std::string_view caller, Callback<Response> done) const;

 private:
  Store store_;
  std::shared_ptr<const Policy> policy_;
};

}  // namespace once::http

#endif  // ONCE_HTTP_H_
