// Idempotency for the handlers of any HTTP server. For cpp-httplib, once/httplib.h is shorter.
//
//   const once::http::Idempotency idempotency(store);
//   ...
//   once::http::Gate gate = idempotency.Begin({user, "POST", target, key_headers, {&body, 1}});
//   if (!gate.guard) return Send(gate.response);
//   once::http::Response response = Pay(body);
//   LogUnlessWon(gate.guard->Complete(idempotency.Encode(response)));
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
//   422 mismatch             The key was used with another method, path, query or body.
//   500 misconfigured        The `Policy` has a duration that the store refuses.
//   503 unavailable          The store failed or is full. Comes with `Retry-After`.

#ifndef ONCE_HTTP_H_
#define ONCE_HTTP_H_

#include <chrono>
#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "once/store.h"
#include "once/text.h"

namespace once::http {

struct Policy {
  // A policy in which the server issues a token with the form, and the client returns it in
  // `header`. By default, the client chooses its own key.
  static Policy IssuedTokens(std::string header = "idempotentToken") {
    return {.header = std::move(header), .issued = true};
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
  // A replay repeats only these headers, so it never repeats an old `Set-Cookie`.
  std::vector<std::string> replayed_headers = {
      // What the body is, and how it may be used.
      "Content-Type", "Content-Encoding", "Content-Language", "Content-Disposition",
      "Content-Location", "Content-Range", "Content-Security-Policy", "X-Content-Type-Options",
      // Which resource it is, and how it may be cached.
      "Location", "ETag", "Last-Modified", "Cache-Control", "Expires", "Vary",
      // What a client needs in order to act on a 401, 405, 407, 415, 426, 429 or 503.
      "WWW-Authenticate", "Allow", "Proxy-Authenticate", "Accept", "Accept-Encoding",
      "Accept-Patch", "Upgrade", "Retry-After"};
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

// A request as it arrived.
struct Incoming {
  // The authenticated user or tenant. Never pass an identity that the client merely claims.
  Text caller;
  Text method;
  Text target;  // The path and the query.
  Pieces keys;  // The value of each `Policy::header` line.
  Pieces body;  // The body in one piece, or the parts of a parsed body.
};

struct Response {
  int status = 200;
  std::vector<std::pair<std::string, std::string>> headers{};
  std::string body{};
  bool streamed = false;  // The real body is not in `body`, so it cannot be kept.
};

struct [[nodiscard]] Gate {
  std::optional<RequestGuard> guard{};  // Set if the handler may run.
  std::string key{};                    // Unquoted, for the handler to pass downstream.
  Response response{};                  // What to send if `guard` is not set.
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

  // Returns the text to pass to `RequestGuard::Complete`: the status, a line for each replayed
  // header, an empty line and the body, as in "201\r\nLocation: /orders/7\r\n\r\nPaid".
  [[nodiscard]] std::string Encode(const Response& response) const;

  // Issues a token to `caller`, and returns a response that has it as plain text and forbids
  // caching.
  [[nodiscard]] Response Issue(std::string_view caller) const;

  // The same operations for event loops; see `Callback`. You may destroy this object while they
  // are under way.
  void Begin(const Incoming& request, Callback<Gate> done) const;
  void Issue(std::string_view caller, Callback<Response> done) const;

 private:
  Store store_;
  std::shared_ptr<const Policy> policy_;
};

}  // namespace once::http

#endif  // ONCE_HTTP_H_
