#include "once/requests.h"

#include <atomic>

#include "api/call.h"
#include "api/forwarder.h"
#include "engine/engine.h"
#include "engine/shortcuts.h"
#include "rules/request_name.h"
#include "rules/requests.h"

namespace once {
namespace {

using internal::Await;
using internal::AwaitAs;
using internal::Backend;
using internal::Change;
using internal::Current;
using internal::Defer;
using internal::DeferAs;
using internal::Forwarder;
using internal::Holding;
using internal::IssuedToken;
using internal::Millis;
using internal::Opening;
using internal::Position;
using internal::RequestName;
using internal::RequestRules;
using std::string_view;
using std::chrono::milliseconds;

// One update of a request, which takes the shortcut if it can. Making it starts to load the
// request's bucket, so other work should come between that and `Run`. It views its arguments.
class Update {
 public:
  Update(Backend& backend, string_view name, const std::optional<IssuedToken>& token)
      : backend_(backend),
        token_(token ? &*token : nullptr),
        engine_(token || backend.in_memory() == nullptr || backend.in_memory()->forked()
                    ? nullptr
                    : backend.in_memory()),
        key_(engine_ != nullptr ? engine_->MakeKey(internal::kRequestSpace, name)
                                : internal::Key{.text = name, .spelling = {}}) {
    if (engine_ != nullptr) engine_->Prefetch(key_);
  }

  absl::Status Run(const auto& rule, Position& position) const {
    if (engine_ != nullptr && TryUpdateRequest(*engine_, key_, rule)) return absl::OkStatus();
    return backend_.UpdateRequest(key_.text, token_, rule, position);
  }

 private:
  Backend& backend_;
  const IssuedToken* token_;
  internal::Engine* engine_;
  internal::Key key_;
};

// Runs one of the rules that win or are refused. `token` is the one that the rule may put back.
template <auto kRule, typename... Arguments>
Outcome DecideWith(const std::optional<IssuedToken>& token, Backend& backend, Position& position,
                   string_view name, const Arguments&... arguments) {
  RequestRules rules(backend);
  const auto rule = [&](const Current& current) { return (rules.*kRule)(current, arguments...); };
  const Update update(backend, name, token);
  absl::Status status;
  do {
    status = update.Run(rule, position);
  } while (!status.ok() && rules.RetryWithoutResponse(status));
  return status.ok() ? Outcome::WonIf(rules.won()) : Outcome(std::move(status));
}

template <auto kRule, typename... Arguments>
Outcome Decide(Backend& backend, Position& position, string_view name,
               const Arguments&... arguments) {
  return DecideWith<kRule>(std::nullopt, backend, position, name, arguments...);
}

// Only a local store must lock the token beforehand. For a remote one, naming it costs a read.
std::optional<IssuedToken> TokenToLock(Backend& backend, string_view name) {
  if (backend.engine() == nullptr) return std::nullopt;
  const auto [scope, key] = internal::SplitRequestName(name);
  return internal::IssuedTokenOf(scope, key);
}

Outcome CompleteOnce(Backend& backend, Position& position, string_view name, string_view attempt,
                     const std::optional<string_view>& response) {
  if (Forwarder* server = backend.forwarder())
    return server->CompleteRequest(name, attempt, response);
  return Decide<&RequestRules::Complete>(backend, position, name, attempt, response);
}

// A copy of a response that waits for the server to come back. A long outage must not use up the
// process's memory, so there is no copy while the others fill the budget.
class WaitingResponse {
 public:
  explicit WaitingResponse(const std::optional<string_view>& response) {
    if (!response || bytes_ + response->size() > kBudgetBytes) return;
    bytes_ += text_.emplace(*response).size();
  }
  WaitingResponse(const WaitingResponse&) = delete;
  WaitingResponse& operator=(const WaitingResponse&) = delete;
  ~WaitingResponse() { bytes_ -= text_ ? text_->size() : 0; }

  [[nodiscard]] std::optional<string_view> text() const { return text_; }

 private:
  static constexpr std::size_t kBudgetBytes = std::size_t{64} << 20;
  static inline std::atomic<std::size_t> bytes_ = 0;

  std::optional<std::string> text_;
};

// A completion that never reached the server would leave work that did happen unknown.
Outcome CompleteRequest(Backend& backend, Position& position, string_view name, string_view attempt,
                        const std::optional<string_view>& response) {
  Outcome outcome = CompleteOnce(backend, position, name, attempt, response);
  if (outcome.error() && backend.engine() == nullptr) {
    backend.KeepTrying([&backend, name = std::string(name), attempt = std::string(attempt),
                        response = std::make_unique<WaitingResponse>(response)] {
      Position unused = 0;
      return CompleteOnce(backend, unused, name, attempt, response->text()).status();
    });
  }
  return outcome;
}

Outcome ReleaseOnce(Backend& backend, Position& position, string_view name, string_view attempt) {
  if (Forwarder* server = backend.forwarder()) return server->ReleaseRequest(name, attempt);
  return DecideWith<&RequestRules::Release>(TokenToLock(backend, name), backend, position, name,
                                            attempt);
}

// A release that never reached the server would leave work that did not happen unknown.
Outcome ReleaseRequest(Backend& backend, Position& position, string_view name,
                       string_view attempt) {
  Outcome outcome = ReleaseOnce(backend, position, name, attempt);
  if (outcome.error()) {
    backend.KeepTrying([&backend, name = std::string(name), attempt = std::string(attempt)] {
      Position unused = 0;
      return ReleaseOnce(backend, unused, name, attempt).status();
    });
  }
  return outcome;
}

Outcome RenewRequest(Backend& backend, Position& position, string_view name, string_view attempt,
                     milliseconds lease) {
  if (absl::Status status = internal::CheckTtl("lease", lease.count()); !status.ok()) {
    return Outcome(std::move(status));
  }
  if (Forwarder* server = backend.forwarder())
    return server->RenewRequest(name, attempt, lease.count());
  return Decide<&RequestRules::Renew>(backend, position, name, attempt, lease.count());
}

Outcome AbandonRequest(Backend& backend, Position& position, string_view name,
                       string_view attempt) {
  if (Forwarder* server = backend.forwarder()) return server->AbandonRequest(name, attempt);
  return Decide<&RequestRules::Abandon>(backend, position, name, attempt);
}

// For a caller that may not run the request.
Answer::Kind KindOf(Opening::Kind kind) {
  switch (kind) {
    case Opening::Kind::kRunning:
      return Answer::Kind::kRunning;
    case Opening::Kind::kDone:
      return Answer::Kind::kReplayed;
    case Opening::Kind::kMismatch:
      return Answer::Kind::kMismatch;
    case Opening::Kind::kInvalid:
      return Answer::Kind::kInvalid;
    default:
      return Answer::Kind::kUnknown;
  }
}

// A guard that stays within `Run` cannot outlive its store, so it is spared the cost of a tether.
enum class Reach : bool { kThisCall, kAnywhere };

Admission BeginRequest(Backend& backend, Position& position, const Request& request, Reach reach) {
  RequestRules rules(backend);
  absl::Status status = rules.CheckBegin(request);
  if (status.ok()) status = internal::CheckWait(request.wait);
  if (!status.ok()) return Admission(std::move(status));

  const RequestName name(request.scope, request.key);
  const auto issued = internal::IssuedTokenOf(request);
  const Update update(backend, name.text(), issued);
  const Token attempt = backend.NewSecret();
  // Counting a reference would wait for the update's writes, so it comes before them.
  std::shared_ptr<void> tether = reach == Reach::kAnywhere ? backend.tether() : nullptr;
  Opening opening;
  std::optional<std::string> response;
  const auto rule = [&](const Current& current) {
    Change change = rules.Begin(current, request, Holding::BytesOf(attempt), opening);
    response = opening.response;
    return change;
  };
  if (Forwarder* server = backend.forwarder()) {
    status = server->BeginRequest(request, Holding::BytesOf(attempt), opening, response);
  } else {
    status = update.Run(rule, position);
  }
  if (!status.ok()) return Admission(std::move(status));
  if (opening.kind == Opening::Kind::kStarted || opening.kind == Opening::Kind::kResumed) {
    Holding holding(backend, std::move(tether), name.text(), attempt, opening.fence,
                    internal::PostAs<AbandonRequest>);
    if (!request.renew) return Admission(RequestGuard(std::move(holding)));
    constexpr auto kRenew = internal::Post<RenewRequest, string_view, string_view, milliseconds>;
    return Admission(RequestGuard(
        std::move(holding), backend.renewer().Add(kRenew, name.text(), attempt, request.lease)));
  }
  return Admission(Answer{.kind = KindOf(opening.kind),
                          .response = std::move(response),
                          .lease_left = milliseconds(opening.lease_left)});
}

bool IsRunningElsewhere(const Admission& admission) {
  return !admission.guard && admission.answer.kind == Answer::Kind::kRunning;
}

Admission Admit(Backend& backend, const Request& request, Reach reach) {
  return internal::AwaitWhile<BeginRequest, IsRunningElsewhere>(backend, request.wait, request,
                                                                reach);
}

// A remote store's time is Unix time already.
Millis WallOffset(Backend& backend) {
  return backend.engine() != nullptr ? backend.engine()->clock().WallOffset() : 0;
}

absl::StatusOr<std::optional<RequestInfo>> InspectRequest(Backend& backend, Position& position,
                                                          string_view scope, string_view key) {
  absl::Status status = internal::CheckRequestName(scope, key);
  if (!status.ok()) return status;
  if (Forwarder* server = backend.forwarder()) return server->InspectRequest(scope, key);
  const RequestName name(scope, key);
  std::optional<RequestInfo> info;
  const auto rule = [&](const Current& current) {
    info = internal::DescribeRequest(name.text(), current, WallOffset(backend));
    return Change::Keep();
  };
  status = backend.UpdateRequest(name.text(), nullptr, rule, position);
  if (!status.ok()) return status;
  return info;
}

absl::StatusOr<UnknownRequests> ListPage(Backend& backend, Position& position, string_view cursor) {
  if (Forwarder* server = backend.forwarder()) return server->ListUnknown(cursor);
  UnknownRequests page;
  const auto visit = [&](string_view name, const Current& current) {
    if (!internal::RequestEntry::Decode(current.value).UnknownAt(current.now)) return;
    if (auto info = internal::DescribeRequest(name, current, WallOffset(backend))) {
      page.requests.push_back(*std::move(info));
    }
  };
  absl::StatusOr<std::string> next = backend.ScanRequests(cursor, visit, position);
  if (!next.ok()) return next.status();
  page.cursor = *std::move(next);
  return page;
}

Outcome ResolveRequest(Backend& backend, Position& position, string_view scope, string_view key,
                       std::uint64_t fence, std::optional<string_view> response) {
  absl::Status status = internal::CheckRequestName(scope, key);
  if (response) status.Update(internal::CheckResolution(*response));
  if (!status.ok()) return Outcome(std::move(status));
  if (Forwarder* server = backend.forwarder())
    return server->ResolveRequest(scope, key, fence, response);
  const RequestName name(scope, key);
  return DecideWith<&RequestRules::Resolve>(TokenToLock(backend, name.text()), backend, position,
                                            name.text(), fence, response);
}

}  // namespace

void RequestGuard::Settle() {
  holding_.Settle();
  renewal_.reset();
}

Outcome RequestGuard::Complete(std::optional<string_view> response) {
  Settle();
  return AwaitAs<CompleteRequest>(holding_, response);
}
void RequestGuard::Complete(std::optional<string_view> response, Callback<Outcome> done) {
  Settle();
  DeferAs<CompleteRequest>(holding_, std::move(done), std::optional<std::string>(response));
}

Outcome RequestGuard::Release() {
  Settle();
  return AwaitAs<ReleaseRequest>(holding_);
}
void RequestGuard::Release(Callback<Outcome> done) {
  Settle();
  DeferAs<ReleaseRequest>(holding_, std::move(done));
}

Outcome RequestGuard::Abandon() {
  Settle();
  return AwaitAs<AbandonRequest>(holding_);
}
void RequestGuard::Abandon(Callback<Outcome> done) {
  Settle();
  DeferAs<AbandonRequest>(holding_, std::move(done));
}

Outcome RequestGuard::Renew(milliseconds lease) { return AwaitAs<RenewRequest>(holding_, lease); }
void RequestGuard::Renew(milliseconds lease, Callback<Outcome> done) {
  DeferAs<RenewRequest>(holding_, std::move(done), lease);
}

Answer Requests::Run(const Request& request, absl::FunctionRef<Report()> work) const {
  return Run(request, [work](std::uint64_t) { return work(); });
}

Answer Requests::Run(const Request& request, absl::FunctionRef<Report(std::uint64_t)> work) const {
  Admission admission = Admit(backend(), request, Reach::kThisCall);
  if (!admission.guard) return std::move(admission.answer);
  RequestGuard& guard = *admission.guard;
  Report report = work(guard.fence());
  const Outcome outcome = report.done_ ? guard.Complete(report.response_) : guard.Release();
  Answer answer{.kind = Answer::Kind::kNothingHappened, .response = std::move(report.response_)};
  if (report.done_) answer.kind = outcome.won() ? Answer::Kind::kRan : Answer::Kind::kRanUnrecorded;
  answer.status = outcome.refused()
                      ? absl::AbortedError("the request was taken over, resolved or forgotten")
                      : outcome.status();
  return answer;
}

Admission Requests::Begin(const Request& request) const {
  return Admit(backend(), request, Reach::kAnywhere);
}
void Requests::Begin(const Request& request, Callback<Admission> done) const {
  internal::DeferWhile<BeginRequest, IsRunningElsewhere>(backend(), request.wait, std::move(done),
                                                         request, Reach::kAnywhere);
}

absl::StatusOr<std::optional<RequestInfo>> Requests::Inspect(string_view scope,
                                                             string_view key) const {
  return Await<InspectRequest>(backend(), scope, key);
}
void Requests::Inspect(string_view scope, string_view key,
                       Callback<absl::StatusOr<std::optional<RequestInfo>>> done) const {
  Defer<InspectRequest>(backend(), std::move(done), scope, key);
}

absl::StatusOr<UnknownRequests> Requests::ListUnknown(string_view cursor) const {
  return Await<ListPage>(backend(), cursor);
}
void Requests::ListUnknown(string_view cursor,
                           Callback<absl::StatusOr<UnknownRequests>> done) const {
  Defer<ListPage>(backend(), std::move(done), cursor);
}

Outcome Requests::ResolveAsRetry(string_view scope, string_view key, std::uint64_t fence) const {
  return Await<ResolveRequest>(backend(), scope, key, fence, std::nullopt);
}
void Requests::ResolveAsRetry(string_view scope, string_view key, std::uint64_t fence,
                              Callback<Outcome> done) const {
  Defer<ResolveRequest>(backend(), std::move(done), scope, key, fence, std::nullopt);
}

Outcome Requests::ResolveAsDone(string_view scope, string_view key, std::uint64_t fence,
                                string_view response) const {
  return Await<ResolveRequest>(backend(), scope, key, fence, response);
}
void Requests::ResolveAsDone(string_view scope, string_view key, std::uint64_t fence,
                             string_view response, Callback<Outcome> done) const {
  Defer<ResolveRequest>(backend(), std::move(done), scope, key, fence, response);
}

}  // namespace once
