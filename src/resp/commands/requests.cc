// The ONCE.* commands that run a request once. Their rules are in rules/requests.h.

#include <optional>
#include <vector>

#include "api/backend.h"
#include "api/protocol.h"
#include "engine/requests.h"
#include "resp/command.h"
#include "resp/commands/rules.h"
#include "resp/unit.h"
#include "resp/worker.h"
#include "rules/checks.h"
#include "rules/request_name.h"
#include "rules/requests.h"

namespace once::resp {
namespace {

using internal::Change;
using internal::Current;
using internal::IssuedToken;
using internal::Opening;
using internal::RequestRules;
using std::string_view;

const Store& StoreOf(const Call& call) { return call.worker.service().store(); }

// Runs `rule`, which writes the reply, on the request that the first two arguments name.
void Update(Call& call, internal::Rule rule,
            const std::optional<IssuedToken>& issued = std::nullopt) {
  internal::Engine& engine = call.transaction.engine();
  const auto apply = [&](const internal::Key& key) {
    const internal::RequestKeys keys(engine, key, issued ? &*issued : nullptr);
    if (call.unit.Lock(keys.all())) keys.Apply(call.transaction, rule);
  };
  if (call.request != nullptr) return apply(*call.request);
  if (!Passes(call, internal::CheckRequestName(call.args[1], call.args[2]))) return;
  const internal::RequestName name(call.args[1], call.args[2]);
  apply(engine.MakeKey(internal::kRequestSpace, name.text()));
}

// Runs one of the rules that win or are refused, and replies 1 or 0.
template <auto kRule>
void Decide(Call& call, const std::optional<IssuedToken>& token, const auto&... arguments) {
  RequestRules rules(StoreOf(call).backend());
  const auto rule = [&](const Current& current) {
    Change change = (rules.*kRule)(current, arguments...);
    call.reply.Integer(rules.won() ? 1 : 0);
    return change;
  };
  Update(call, rule, token);
}

// The token that freeing the request may put back.
std::optional<IssuedToken> TokenOf(const Call& call) {
  return internal::IssuedTokenOf(call.args[1], call.args[2]);
}

// Returns the error, or nothing.
std::optional<string_view> ReadOptions(Args words, Request& request) {
  for (size_t i = 0; i < words.size(); ++i) {
    const string_view word = words[i];
    const bool has_value = i + 1 < words.size();
    if (Is(word, "issued")) {
      request.issued = true;
    } else if (Is(word, "takeover")) {
      request.takeover = true;
    } else if (has_value && Is(word, "note")) {
      request.note = words[++i];
    } else if (has_value && (Is(word, "lease") || Is(word, "keep"))) {
      const std::optional<int64_t> ms = ParseInteger(words[++i]);
      if (!ms) return kNotAnInteger;
      (Is(word, "lease") ? request.lease : request.keep) = std::chrono::milliseconds(*ms);
    } else {
      return kSyntaxError;
    }
  }
  return std::nullopt;
}

void WriteOpening(Reply& reply, const Opening& opening) {
  const auto start = [&reply](string_view word, size_t elements) {
    reply.Array(elements);
    reply.Bulk(word);
  };
  switch (opening.kind) {
    case Opening::Kind::kStarted:
    case Opening::Kind::kResumed:
      start(opening.kind == Opening::Kind::kStarted ? "started" : "resumed", 2);
      return reply.Integer(static_cast<int64_t>(opening.fence));
    case Opening::Kind::kRunning:
      start("running", 2);
      return reply.Integer(opening.lease_left);
    case Opening::Kind::kDone:
      start("done", 2);
      return reply.BulkOrNull(opening.response);
    case Opening::Kind::kMismatch:
      return start("mismatch", 1);
    case Opening::Kind::kUnknown:
      return start("unknown", 1);
    case Opening::Kind::kInvalid:
      return start("invalid", 1);
  }
}

void WriteInfo(Reply& reply, const RequestInfo& info) {
  const auto field = [&reply](string_view name) -> Reply& {
    reply.Bulk(name);
    return reply;
  };
  reply.Map(7);
  field("scope").Bulk(info.scope);
  field("key").Bulk(info.key);
  field("state").Bulk(internal::kRequestStates.at(static_cast<size_t>(info.state)));
  field("fence").Integer(static_cast<int64_t>(info.fence));
  field("started").Integer(info.started.time_since_epoch().count());
  field("note").Bulk(info.note);
  field("response").BulkOrNull(info.response);
}

std::optional<RequestInfo> Describe(Call& call, string_view name, const Current& current) {
  return internal::DescribeRequest(name, current, call.transaction.engine().clock().WallOffset());
}

void Begin(Call& call) {
  Request request{.scope = call.args[1], .key = call.args[2], .fingerprint = call.args[3]};
  const string_view attempt = call.args[4];
  if (const auto error = ReadOptions(call.args.subspan(5), request)) {
    return call.reply.Error(*error);
  }
  RequestRules rules(StoreOf(call).backend());
  if (!Passes(call, rules.CheckBegin(request)) || !Passes(call, internal::CheckAttempt(attempt))) {
    return;
  }
  const auto rule = [&](const Current& current) {
    Opening opening;
    Change change = rules.Begin(current, request, attempt, opening);
    WriteOpening(call.reply, opening);
    return change;
  };
  Update(call, rule, internal::IssuedTokenOf(request));
}

void Complete(Call& call) {
  if (call.args.size() > 5) return call.reply.Error(WrongArity("once.complete"));
  if (!Passes(call, internal::CheckAttempt(call.args[3]))) return;
  const auto response = call.args.size() == 5 ? std::optional(call.args[4]) : std::nullopt;
  Decide<&RequestRules::Complete>(call, std::nullopt, call.args[3], response);
}

void Abandon(Call& call) {
  if (!Passes(call, internal::CheckAttempt(call.args[3]))) return;
  Decide<&RequestRules::Abandon>(call, std::nullopt, call.args[3]);
}

void Release(Call& call) {
  if (!Passes(call, internal::CheckAttempt(call.args[3]))) return;
  Decide<&RequestRules::Release>(call, TokenOf(call), call.args[3]);
}

void Renew(Call& call) {
  const std::optional<int64_t> lease = ParseInteger(call.args[4]);
  if (!lease) return call.reply.Error(kNotAnInteger);
  if (Passes(call, internal::CheckAttempt(call.args[3])) &&
      Passes(call, internal::CheckTtl("lease", *lease))) {
    Decide<&RequestRules::Renew>(call, std::nullopt, call.args[3], *lease);
  }
}

void Resolve(Call& call) {
  const std::optional<int64_t> fence = ParseInteger(call.args[3]);
  if (!fence || *fence < 0) return call.reply.Error(kNotAnInteger);
  std::optional<string_view> response;
  if (call.args.size() == 6 && Is(call.args[4], "done")) {
    response = call.args[5];
    if (!Passes(call, internal::CheckResolution(*response))) return;
  } else if (call.args.size() != 5 || !Is(call.args[4], "retry")) {
    return call.reply.Error(kSyntaxError);
  }
  Decide<&RequestRules::Resolve>(call, TokenOf(call), static_cast<uint64_t>(*fence), response);
}

void Inspect(Call& call) {
  Update(call, [&](const Current& current) {
    const internal::RequestName name(call.args[1], call.args[2]);
    const std::optional<RequestInfo> info = Describe(call, name.text(), current);
    info ? WriteInfo(call.reply, *info) : call.reply.Null();
    return Change::Keep();
  });
}

void ListUnknown(Call& call) {
  if (!call.unit.LockAll()) return;
  std::vector<RequestInfo> page;
  const auto visit = [&](string_view name, const Current& current) {
    if (auto info = Describe(call, name, current)) page.push_back(*std::move(info));
  };
  const absl::StatusOr<std::string> next =
      call.transaction.ScanUnknownRequests(call.args[1], visit);
  if (!Passes(call, next.status())) return;
  call.reply.Array(2);
  call.reply.Bulk(*next);
  call.reply.Array(page.size());
  for (const RequestInfo& info : page) WriteInfo(call.reply, info);
}

constexpr Command kCommands[] = {
    {"once.abandon", 4, kWrite, kNoKeys, Abandon,
     "Ends a running attempt's lease now, which makes the request unknown."},
    {"once.begin", -5, kWrite | kNamesRequest, kNoKeys, Begin,
     "Starts a request, or says why not: it is running, done, unknown, a mismatch or invalid."},
    {"once.complete", -4, kWrite | kNamesRequest, kNoKeys, Complete,
     "Records an attempt's response, for every retry to be given."},
    {"once.inspect", 3, kReadOnly, kNoKeys, Inspect, "Shows a request's state and response."},
    {"once.release", 4, kWrite, kNoKeys, Release,
     "States that an attempt had no effect, and frees its key."},
    {"once.renew", 5, kWrite, kNoKeys, Renew, "Extends a running attempt's lease."},
    {"once.resolve", -5, kWrite, kNoKeys, Resolve,
     "Settles an unknown request as done, or as safe to retry."},
    {"once.unknown", 2, kReadOnly, kNoKeys, ListUnknown,
     "Lists a page of the requests that may or may not have taken effect."},
};

}  // namespace

std::span<const Command> RequestCommands() { return kCommands; }

}  // namespace once::resp
