#include "remote/forwarding.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <limits>
#include <utility>

#include "api/protocol.h"
#include "remote/pipeline.h"
#include "rules/request_name.h"

namespace once::remote {
namespace {

using internal::kNever;
using internal::Opening;
using std::string_view;
using Answered = absl::StatusOr<Reply>;
using enum Access;

// A command with its first words, each a text or a number.
Command Make(Access access, string_view name, const auto&... words) {
  Command command(access, name);
  (command.Add(words), ...);
  return command;
}

// A command on one attempt at the request that `name` names.
Command MakeFor(string_view name, string_view attempt, string_view verb) {
  const auto [scope, key] = internal::SplitRequestName(name);
  return Make(kRepeatable, verb, scope, key, attempt);
}

Command MakeConsume(const Token& token, string_view owner) {
  // One byte past the limit is enough to match no token.
  return Make(kWrite, "ONCE.CONSUME", token.ToString(),
              owner.substr(0, internal::kMaxKeyBytes + 1));
}

Command MakeBegin(const Request& request, string_view attempt) {
  Command begin = Make(kRepeatable, "ONCE.BEGIN", request.scope, request.key, request.fingerprint,
                       attempt, "LEASE", request.lease.count(), "KEEP", request.keep.count());
  if (!request.note.empty()) begin.Add("NOTE").Add(request.note);
  if (request.issued) begin.Add("ISSUED");
  return begin;
}

// RESP's numbers are signed. No version or fencing number is as high as the largest.
std::int64_t Signed(std::uint64_t number) {
  return static_cast<std::int64_t>(
      std::min<std::uint64_t>(number, std::numeric_limits<std::int64_t>::max()));
}

// A win is 1 or OK, and a refusal 0 or nil.
Outcome ToOutcome(const Answered& reply) {
  if (!reply.ok()) return Outcome(reply.status());
  if (reply->integer() == 1 || reply->text() == "OK") return Outcome::Won();
  return reply->integer() == 0 || reply->nil() ? Outcome::Refused() : Outcome(reply->Unexpected());
}

OutcomeOf<std::uint64_t> ToFence(const Answered& reply) {
  using Result = OutcomeOf<std::uint64_t>;
  if (!reply.ok()) return Result(reply.status());
  if (const std::optional<std::int64_t> fence = reply->integer()) return Result::Won(*fence);
  return reply->nil() ? Result::Refused() : Result(reply->Unexpected());
}

OutcomeOf<std::string> ToValue(const Answered& reply) {
  using Result = OutcomeOf<std::string>;
  if (!reply.ok()) return Result(reply.status());
  if (const auto value = reply->text()) return Result::Won(std::string(*value));
  return reply->nil() ? Result::Refused() : Result(reply->Unexpected());
}

absl::Status ReadOpening(const Answered& reply, Opening& opening) {
  using Kind = Opening::Kind;
  constexpr std::array<std::pair<string_view, Kind>, 7> kWords = {{{"started", Kind::kStarted},
                                                                   {"resumed", Kind::kResumed},
                                                                   {"running", Kind::kRunning},
                                                                   {"done", Kind::kDone},
                                                                   {"mismatch", Kind::kMismatch},
                                                                   {"unknown", Kind::kUnknown},
                                                                   {"invalid", Kind::kInvalid}}};
  if (!reply.ok()) return reply.status();
  const auto* const word = std::ranges::find(kWords, (*reply)[0].text().value_or(""),
                                             &std::pair<string_view, Kind>::first);
  if (word == kWords.end()) return reply->Unexpected();
  opening = {.kind = word->second};
  const std::optional<std::int64_t> number = (*reply)[1].integer();
  if (opening.kind > Kind::kRunning) return absl::OkStatus();
  if (!number) return reply->Unexpected();
  if (opening.kind == Kind::kRunning) {
    opening.lease_left = *number;
  } else {
    opening.fence = *number;
  }
  return absl::OkStatus();
}

absl::StatusOr<RequestInfo> ToInfo(ReplyView map) {
  const auto text = [&](string_view name) { return map.Field(name).text().value_or(""); };
  const auto* const state = std::ranges::find(internal::kRequestStates, text("state"));
  if (state == internal::kRequestStates.end()) return map.Unexpected();
  RequestInfo info;
  info.scope = text("scope");
  info.key = text("key");
  info.state = static_cast<RequestInfo::State>(state - internal::kRequestStates.begin());
  info.fence = map.Field("fence").integer().value_or(0);
  info.started += std::chrono::milliseconds(map.Field("started").integer().value_or(0));
  info.note = text("note");
  info.response = map.Field("response").text();
  return info;
}

// For a number, a flag or a duration.
template <typename Value>
void ReadStat(ReplyView field, Value& value) {
  value = static_cast<Value>(field.integer().value_or(0));
}

template <std::size_t kSize>
void ReadStat(ReplyView field, std::array<std::uint64_t, kSize>& numbers) {
  for (std::size_t i = 0; i < kSize; ++i) ReadStat(field[i], numbers[i]);
}

void ReadStat(ReplyView field, absl::Status& status) {
  status = absl::Status(static_cast<absl::StatusCode>(field[0].integer().value_or(0)),
                        std::string(field[1].text().value_or("")));
}

// A release that is sent again is refused, whether the first one won or the holder had lost its
// hold.
Outcome ReleaseInDoubt() {
  return Outcome(InDoubt(absl::UnavailableError("the reply to the release was lost")));
}

}  // namespace

const Answered& Forwarding::Run(Command& command) {
  channel_.Run({&command, 1});
  return command.reply;
}

const Answered& Forwarding::Take(Command& command, absl::FunctionRef<Command()> undo) {
  channel_.Run({&command, 1}, undo);
  if (!command.reply.ok() && command.in_doubt) KeepSending(undo());
  return command.reply;
}

void Forwarding::KeepSending(Command command) {
  repairs_.Add([this, command = std::move(command)]() mutable { return Run(command).status(); });
}

absl::Status Forwarding::Issue(Text owner, Millis ttl, std::span<Token> tokens) {
  for (auto token = tokens.begin(); token != tokens.end();) {
    Pipeline pipeline;
    for (auto next = token; next != tokens.end() && !pipeline.full(); ++next) {
      // A token whose reply was lost is known to nobody, and expires.
      pipeline.Add(Make(kRepeatable, "ONCE.ISSUE", owner, ttl));
    }
    channel_.Run(pipeline.commands);
    for (const Command& issue : pipeline.commands) {
      if (!issue.reply.ok()) return issue.reply.status();
      const std::optional<Token> issued = Token::Parse(issue.reply->text().value_or(""));
      if (!issued) return issue.reply->Unexpected();
      *token++ = *issued;
    }
  }
  return absl::OkStatus();
}

Outcome Forwarding::Consume(const Token& token, Text owner) {
  Command consume = MakeConsume(token, owner);
  return ToOutcome(Run(consume));
}

std::vector<Outcome> Forwarding::ConsumeMany(std::span<const Token> tokens,
                                             std::span<const Text> owners) {
  std::vector<Outcome> outcomes;
  outcomes.reserve(tokens.size());
  while (outcomes.size() < tokens.size()) {
    Pipeline pipeline;
    for (std::size_t i = outcomes.size(); i < tokens.size() && !pipeline.full(); ++i) {
      pipeline.Add(MakeConsume(tokens[i], owners[owners.size() == 1 ? 0 : i]));
    }
    channel_.Run(pipeline.commands);
    absl::Status failure;
    for (const Command& consume : pipeline.commands) {
      outcomes.push_back(ToOutcome(consume.reply));
      failure.Update(consume.reply.status());
    }
    // Going on would cost a timeout, and perhaps more tokens, for every pipeline left.
    if (!failure.ok()) outcomes.resize(tokens.size(), Outcome(failure));
  }
  return outcomes;
}

Outcome Forwarding::Revoke(const Token& token) {
  Command revoke = Make(kWrite, "ONCE.REVOKE", token.ToString());
  return ToOutcome(Run(revoke));
}

Stats Forwarding::stats() {
  Command ask(kRead, "ONCE.STATS");
  Stats stats;
  stats.write_status = Run(ask).status();
  if (!ask.reply.ok()) return stats;
  internal::ForEachStat(
      stats, [&](string_view name, auto& value) { ReadStat(ask.reply->Field(name), value); });
  return stats;
}

Outcome Forwarding::Claim(Text key, Text value, Millis ttl) {
  Command set = Make(kWrite, "SET", key, value, "NX");
  if (ttl != kNever) set.Add("PX").Add(ttl);
  return ToOutcome(Run(set));
}

Outcome Forwarding::EraseIfEqual(Text key, Text expected) {
  if (expected.size() > internal::kMaxValueBytes) return Outcome::Refused();
  Command erase = Make(kWrite, "DELIFEQ", key, expected);
  return ToOutcome(Run(erase));
}

OutcomeOf<std::string> Forwarding::GetKey(Text key) {
  Command get = Make(kRead, "GET", key);
  return ToValue(Run(get));
}

OutcomeOf<std::string> Forwarding::TakeKey(Text key) {
  Command take = Make(kWrite, "GETDEL", key);
  return ToValue(Run(take));
}

absl::Status Forwarding::PutKey(Text key, Text value, Millis ttl) {
  Command set = Make(kWrite, "SET", key, value);
  if (ttl != kNever) set.Add("PX").Add(ttl);
  return ToOutcome(Run(set)).status();
}

Outcome Forwarding::EraseKey(Text key) {
  Command erase = Make(kWrite, "DEL", key);
  return ToOutcome(Run(erase));
}

Outcome Forwarding::SwapKey(Text key, Text expected, Text desired) {
  if (expected.size() > internal::kMaxValueBytes) return Outcome::Refused();
  Command swap = Make(kWrite, "SET", key, desired, "IFEQ", expected, "KEEPTTL");
  return ToOutcome(Run(swap));
}

Outcome Forwarding::ExpireKey(Text key, Millis ttl) {
  if (ttl != kNever) {
    Command expire = Make(kWrite, "PEXPIRE", key, ttl);
    return ToOutcome(Run(expire));
  }
  // PERSIST answers 0 both for an absent key and for one with no deadline. PTTL tells which it is,
  // unless another caller has set a deadline in between.
  constexpr std::int64_t kNoDeadline = -1;
  while (true) {
    Command persist = Make(kWrite, "PERSIST", key);
    if (Outcome outcome = ToOutcome(Run(persist)); !outcome.refused()) return outcome;
    Command ask = Make(kRead, "PTTL", key);
    if (!Run(ask).ok()) return Outcome(ask.reply.status());
    const std::optional<std::int64_t> left = ask.reply->integer();
    if (!left) return Outcome(ask.reply->Unexpected());
    if (*left < 0) return Outcome::WonIf(*left == kNoDeadline);
  }
}

OutcomeOf<Version> Forwarding::CreateRecord(Text key, Text state, Text value, Millis ttl) {
  Command create = Make(kWrite, "ONCE.RECORD.CREATE", key, value, "STATE", state);
  if (ttl != kNever) create.Add("TTL").Add(ttl);
  return ToFence(Run(create));
}

absl::StatusOr<std::optional<Record>> Forwarding::GetRecord(Text key) {
  Command get = Make(kRead, "ONCE.RECORD.GET", key);
  const Answered& reply = Run(get);
  if (!reply.ok()) return reply.status();
  if (reply->nil()) return std::nullopt;
  const std::optional<string_view> value = reply->Field("value").text();
  const std::optional<string_view> state = reply->Field("state").text();
  const std::optional<std::int64_t> version = reply->Field("version").integer();
  if (!value || !state || !version) return reply->Unexpected();
  return Record{std::string(*value), std::string(*state), static_cast<Version>(*version)};
}

OutcomeOf<Version> Forwarding::UpdateRecord(Text key, Version expected, Text value) {
  Command update = Make(kWrite, "ONCE.RECORD.UPDATE", key, Signed(expected), value);
  return ToFence(Run(update));
}

OutcomeOf<Version> Forwarding::MoveRecord(Text key, std::span<const Text> from, Text to) {
  Command move = Make(kWrite, "ONCE.RECORD.MOVE", key, to, "FROM");
  for (const Text state : from) move.Add(state);
  return ToFence(Run(move));
}

Outcome Forwarding::EraseRecord(Text key, Version expected) {
  Command erase = Make(kWrite, "ONCE.RECORD.ERASE", key, Signed(expected));
  return ToOutcome(Run(erase));
}

OutcomeOf<std::uint64_t> Forwarding::AcquireLock(Text name, Text holder, Millis lease) {
  Command acquire = Make(kRepeatable, "ONCE.LOCK.ACQUIRE", name, holder, lease);
  return ToFence(
      Take(acquire, [&] { return Make(kRepeatable, "ONCE.LOCK.RELEASE", name, holder); }));
}

Outcome Forwarding::RenewLock(Text name, Text holder, Millis lease) {
  Command renew = Make(kRepeatable, "ONCE.LOCK.RENEW", name, holder, lease);
  return ToOutcome(Run(renew));
}

Outcome Forwarding::ReleaseLock(Text name, Text holder) {
  Command release = Make(kRepeatable, "ONCE.LOCK.RELEASE", name, holder);
  const Outcome outcome = ToOutcome(Run(release));
  return outcome.refused() && release.in_doubt ? ReleaseInDoubt() : outcome;
}

absl::Status Forwarding::BeginRequest(const Request& request, Text attempt, Opening& opening,
                                      std::optional<std::string>& response) {
  // A begin that fails is taken back. That frees the key, unless the begin replaced an attempt that
  // may have done its work. So a takeover is asked for only once there is something to take over.
  bool takeover = false;
  const auto make_undo = [&] {
    return Make(kRepeatable, takeover ? "ONCE.ABANDON" : "ONCE.RELEASE", request.scope, request.key,
                attempt);
  };
  while (true) {
    Command begin = MakeBegin(request, attempt);
    if (takeover) begin.Add("TAKEOVER");
    if (absl::Status status = ReadOpening(Take(begin, make_undo), opening); !status.ok()) {
      return status;
    }
    if (opening.kind == Opening::Kind::kDone) response = (*begin.reply)[1].text();
    if (opening.kind != Opening::Kind::kUnknown) return absl::OkStatus();
    if (begin.in_doubt) {
      // The unknown attempt may be this one, whose lease ended while the server was away.
      Command undo = make_undo();
      if (Run(undo).ok()) continue;
      KeepSending(make_undo());
      return undo.reply.status();
    }
    if (takeover || !request.takeover) return absl::OkStatus();
    takeover = true;
  }
}

Outcome Forwarding::CompleteRequest(Text name, Text attempt, std::optional<Text> response) {
  Command complete = MakeFor(name, attempt, "ONCE.COMPLETE");
  if (response && response->size() <= Request::kMaxResponseBytes) complete.Add(*response);
  return ToOutcome(Run(complete));
}

Outcome Forwarding::ReleaseRequest(Text name, Text attempt) {
  Command release = MakeFor(name, attempt, "ONCE.RELEASE");
  Outcome outcome = ToOutcome(Run(release));
  if (!outcome.refused() || !release.in_doubt) return outcome;
  const auto [scope, key] = internal::SplitRequestName(name);
  const absl::StatusOr<std::optional<RequestInfo>> now = InspectRequest(scope, key);
  return now.ok() && !now->has_value() ? Outcome::Won() : ReleaseInDoubt();
}

Outcome Forwarding::RenewRequest(Text name, Text attempt, Millis lease) {
  Command renew = MakeFor(name, attempt, "ONCE.RENEW");
  return ToOutcome(Run(renew.Add(lease)));
}

Outcome Forwarding::AbandonRequest(Text name, Text attempt) {
  Command abandon = MakeFor(name, attempt, "ONCE.ABANDON");
  return ToOutcome(Run(abandon));
}

absl::StatusOr<std::optional<RequestInfo>> Forwarding::InspectRequest(Text scope, Text key) {
  Command inspect = Make(kRead, "ONCE.INSPECT", scope, key);
  const Answered& reply = Run(inspect);
  if (!reply.ok()) return reply.status();
  if (reply->nil()) return std::nullopt;
  absl::StatusOr<RequestInfo> info = ToInfo(*reply);
  if (!info.ok()) return info.status();
  return *std::move(info);
}

absl::StatusOr<UnknownRequests> Forwarding::ListUnknown(Text cursor) {
  // No cursor is this long, and the server would hang up on a huge one.
  Command list = Make(kRead, "ONCE.UNKNOWN", cursor.substr(0, internal::kMaxKeyBytes));
  const Answered& reply = Run(list);
  if (!reply.ok()) return reply.status();
  const std::optional<string_view> next = (*reply)[0].text();
  if (!next) return reply->Unexpected();
  UnknownRequests page = {.requests = {}, .cursor = std::string(*next)};
  for (std::size_t i = 0; i < (*reply)[1].size(); ++i) {
    absl::StatusOr<RequestInfo> info = ToInfo((*reply)[1][i]);
    if (!info.ok()) return info.status();
    page.requests.push_back(*std::move(info));
  }
  return page;
}

Outcome Forwarding::ResolveRequest(Text scope, Text key, std::uint64_t fence,
                                   std::optional<Text> response) {
  Command resolve = Make(kWrite, "ONCE.RESOLVE", scope, key, Signed(fence));
  response ? resolve.Add("DONE").Add(*response) : resolve.Add("RETRY");
  return ToOutcome(Run(resolve));
}

}  // namespace once::remote
