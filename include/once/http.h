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
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "once/store.h"

namespace once::http {

struct Policy {
  // The other style: the server issues a token with the form, and the client sends it in `header`.
  static Policy IssuedTokens(std::string header = "idempotentToken") {
    return {.header = std::move(header), .issued = true};
  }

  // Its value is 1 to 255 printable ASCII characters, in double quotes as in the IETF draft, or
  // bare if it has no space, quote or comma.
  std::string header = "Idempotency-Key";
  bool issued = false;
  std::chrono::milliseconds token_ttl = std::chrono::minutes(5);

  // As in `once::Request`.
  std::chrono::milliseconds lease = Request().lease;
  std::chrono::milliseconds keep = Request().keep;
  std::chrono::milliseconds wait{0};

  // A longer body is not kept. Its replay has the status and `Idempotent-Body-Omitted: true`.
  std::size_t max_body_bytes = std::size_t{1} << 20;
  // No other header is replayed, so an old `Set-Cookie` never is.
  std::vector<std::string> replayed_headers = {"Content-Type",
                                               "Content-Encoding",
                                               "Content-Language",
                                               "Content-Disposition",
                                               "Content-Location",
                                               "Location",
                                               "ETag",
                                               "Last-Modified"};
};

// A request as it arrived.
struct Incoming {
  // The authenticated user or tenant. Never what the client merely claims.
  std::string_view caller;
  std::string_view method;
  std::string_view target;                 // The path and the query.
  std::span<const std::string_view> keys;  // The value of each `Policy::header` line.
  std::span<const std::string_view> body;  // In one piece, or the parts of a parsed one.
};

struct Response {
  int status = 200;
  std::vector<std::pair<std::string, std::string>> headers{};
  std::string body{};
  bool streamed = false;  // The real body is not in `body`, so it cannot be kept.
};

struct [[nodiscard]] Gate {
  std::optional<RequestGuard> guard{};  // There if the handler may run.
  std::string key{};                    // Unquoted, for the handler to pass downstream.
  Response response{};                  // What to send if it may not.
};

// Safe from any thread. It keeps its store open.
class Idempotency {
 public:
  explicit Idempotency(const Store& store, Policy policy = {})
      : store_(store), policy_(std::move(policy)) {}

  [[nodiscard]] const Policy& policy() const { return policy_; }

  Gate Begin(const Incoming& request) const;

  // What to give `RequestGuard::Complete`: the status, a line for each replayed header, an empty
  // line and the body, as in "201\r\nLocation: /orders/7\r\n\r\nPaid".
  [[nodiscard]] std::string Encode(const Response& response) const;

  // The response of a route that issues tokens: a new one as plain text, never to be cached.
  [[nodiscard]] Response Issue(std::string_view caller) const;

  // The same operations for event loops; see `Callback`. This object must outlive them.
  void Begin(const Incoming& request, Callback<Gate> done) const;
  void Issue(std::string_view caller, Callback<Response> done) const;

 private:
  Store store_;
  Policy policy_;
};

}  // namespace once::http

#endif  // ONCE_HTTP_H_
