// Idempotency for HTTP handlers, as the Java package `once.http` calls it.

#include "once/http.h"

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "http/finish.h"
#include "jni/operation.h"
#include "jni/wire.h"
#include "once/store.h"

namespace once::jni {

using http::Gate;
using http::Idempotency;
using http::Policy;
using http::Response;
using std::string_view;

static void Read(Arguments& in, Policy& policy) {
  in.Override(policy.header, policy.field, policy.token_ttl, policy.lease, policy.keep, policy.wait,
              policy.max_body_bytes, policy.on_failure, policy.replayed_headers);
  in(policy.renew);
  for (std::string& name : in.Next<std::vector<std::string>>()) {
    policy.replayed_headers.push_back(std::move(name));
  }
}

// A policy that starts from one of the three in once/http.h.
struct ChosenPolicy {
  enum class Kind { kKeys, kIssuedTokens, kWebhooks };

  Policy policy;
};

static void Read(Arguments& in, ChosenPolicy& chosen) {
  const auto kind = in.Next<ChosenPolicy::Kind>();
  if (kind == ChosenPolicy::Kind::kIssuedTokens) chosen.policy = Policy::IssuedTokens();
  if (kind == ChosenPolicy::Kind::kWebhooks) chosen.policy = Policy::Webhooks();
  in(chosen.policy);
}

static void Write(Reply& out, const http::Failure& failure) {
  out(failure.step, Cause{failure.cause}, failure.caller, failure.key, failure.route,
      failure.ToString());
}

static void Read(Arguments& in, http::Part& part) {
  in(part.name, part.content, part.filename, part.content_type);
}

// An `Incoming`, with the lists that it is to view.
struct Arrival {
  const http::Incoming& View() {
    request.keys = keys;
    request.body = {&body, 1};
    return request;
  }

  http::Incoming request;
  std::vector<string_view> keys;
  string_view body;
};

static void Read(Arguments& in, Arrival& arrival) {
  http::Incoming& request = arrival.request;
  in(request.caller, request.method, request.target, arrival.keys, arrival.body,
     request.content_type, request.parts, request.key, request.fingerprint);
}

// A response whose texts are only viewed, since its body may be large.
struct Departure {
  [[nodiscard]] Response Copy() const {
    return {status, {headers.begin(), headers.end()}, std::string(body), streamed, threw};
  }

  int status = 0;
  std::vector<std::pair<string_view, string_view>> headers;
  string_view body;
  bool streamed = false;
  bool threw = false;
};

static void Read(Arguments& in, Departure& response) {
  in(response.status, response.headers, response.body, response.streamed, response.threw);
}

static void Write(Reply& out, Response response) {
  out(response.status, response.headers, std::move(response.body));
}

static void Write(Reply& out, Gate gate) {
  out(gate.key, gate.guard.has_value());
  if (!gate.guard) return out(gate.unknown, std::move(gate.response));
  out(gate.guard->fence());
  out(Hold<Gate>(std::move(gate)));
}

namespace {

// NOLINTBEGIN(performance-unnecessary-value-param): a reference would stand for a handle.
const Operation kOperations[] = {
    Direct("http.create",
           [](Store& store, ChosenPolicy chosen) {
             return Hold<Idempotency>(store, std::move(chosen.policy));
           }),
    Direct("http.header", [](Idempotency& rules) { return rules.policy().header; }),
    Direct("http.encode",
           [](Idempotency& rules, Departure response) { return rules.Encode(response.Copy()); }),
    Direct("http.tooLarge", [] { return http::TooLarge(); }),

    Deferrable("http.issue", [](Idempotency& rules, string_view caller,
                                auto... done) { return rules.Issue(caller, std::move(done)...); }),
    Deferrable("http.begin",
               [](Idempotency& rules, Arrival arrival, auto... done) {
                 return rules.Begin(arrival.View(), std::move(done)...);
               }),
    Deferrable("http.finish",
               [](Idempotency& rules, Gate& gate, Departure response, auto... done) {
                 if constexpr (sizeof...(done) == 0) {
                   return http::FinishRequest(rules.policy(), gate, response);
                 } else {
                   return rules.Finish(gate, response.Copy(), std::move(done)...);
                 }
               }),
    Deferrable("http.release",
               [](Idempotency& rules, Gate& gate, auto... done) {
                 return rules.Release(gate, std::move(done)...);
               }),
};
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace
}  // namespace once::jni
