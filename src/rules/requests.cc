#include "rules/requests.h"

#include <algorithm>
#include <utility>

#include "rules/checks.h"
#include "rules/request_name.h"

namespace once::internal {
namespace {

using Stage = RequestEntry::Stage;
using std::string_view;

bool Fits(string_view text) { return text.size() <= Request::kMaxTextBytes; }
bool Names(string_view text) { return !text.empty() && Fits(text); }

[[gnu::cold]] absl::Status BadText(string_view name, string_view text) {
  return BadArgument(name, text.empty() ? "must not be empty" : "exceeds the limit of 4 KiB");
}

Change Counting(Event event) { return {.event = event}; }

}  // namespace

// A store that cannot be measured gives the reserve only to small writes. Those are bounded, since
// each uses up a token or an unknown request, and a full store makes no more of either.
std::optional<bool> RequestLimits::HasRoom(std::size_t bytes, Reserve reserve) const {
  constexpr std::size_t kSmallBytes = 512;
  if (reserve == Reserve::kUse && bytes <= kSmallBytes) return true;
  return std::nullopt;
}

absl::Status CheckRequestName(string_view scope, string_view key) {
  if (!Names(scope)) return BadText("scope", scope);
  if (!Names(key)) return BadText("key", key);
  return absl::OkStatus();
}

absl::Status CheckAttempt(string_view attempt) {
  return Names(attempt) ? absl::OkStatus() : BadText("attempt", attempt);
}

absl::Status RequestRules::CheckBegin(const Request& request) const {
  if (!Fits(request.fingerprint)) return BadText("fingerprint", request.fingerprint);
  if (!Fits(request.note)) return BadText("note", request.note);
  if (absl::Status status = CheckTtl("lease", request.lease.count()); !status.ok()) return status;
  if (absl::Status status = CheckTtl("keep", request.keep.count()); !status.ok()) return status;
  if (unknown_lifetime_ != kNever) {
    absl::Status status = CheckTtl("the store's unknown_request_lifetime", unknown_lifetime_);
    if (!status.ok()) return status;
  }
  return CheckRequestName(request.scope, request.key);
}

absl::Status CheckResolution(string_view response) {
  if (response.size() <= Request::kMaxResponseBytes) return absl::OkStatus();
  return BadArgument("response", "exceeds the limit of 16 MiB");
}

Change RequestRules::Begin(const Current& current, const Request& request, string_view attempt,
                           Opening& opening) {
  using Kind = Opening::Kind;
  const RequestEntry old = RequestEntry::Decode(current.value);
  const bool spends_token = request.issued && !current.exists;
  const Millis token_deadline =
      spends_token ? current.token_deadline.value_or(0) : old.header.token_deadline;
  const auto tell = [&opening](const Opening& told, const Change& change = Change::Keep()) {
    opening = told;
    return change;
  };

  if (current.exists && old.header.stage == Stage::kUnreadable) return tell({Kind::kUnknown});
  if (request.issued && token_deadline == 0) {
    return tell({Kind::kInvalid}, Counting(Event::kRefused));
  }
  if (current.exists && !old.released()) {
    if (old.fingerprint != request.fingerprint) {
      return tell({Kind::kMismatch}, Counting(Event::kMismatched));
    }
    if (old.done()) {
      return tell({.kind = Kind::kDone, .response = old.response}, Counting(Event::kReplayed));
    }
    if (old.RunningAt(current.now)) {
      if (old.attempt == attempt) return tell({Kind::kResumed, old.header.fence});
      return tell({.kind = Kind::kRunning,
                   .lease_left = std::max<Millis>(old.header.lease_end - current.now, 1)});
    }
    if (!request.takeover) return tell({Kind::kUnknown});
  }

  RequestEntry entry{.header = {.stage = Stage::kOpen,
                                .fence = current.fence,
                                .started = current.now,
                                .keep = request.keep.count(),
                                .token_deadline = token_deadline},
                     .fingerprint = request.fingerprint,
                     .attempt = attempt,
                     .note = request.note};
  opening = {Kind::kStarted, current.fence};
  Change change = Lease(entry, current.now + request.lease.count());
  change.takes_fence = true;
  change.spends_token = spends_token;
  if (spends_token || (request.issued && old.released())) {
    change.ignores_memory_limit = HasRoom(change.value.size(), Reserve::kUse).value_or(false);
  }
  return change;
}

Change RequestRules::Complete(const Current& current, string_view attempt,
                              const std::optional<string_view>& response) {
  RequestEntry entry = RequestEntry::Decode(current.value);
  won_ = entry.attempt == attempt;
  if (!won_) return Counting(Event::kStaleCompletion);
  if (entry.done()) return {.repeatable = true};
  if (response && response->size() <= Request::kMaxResponseBytes) entry.response = *response;
  Change change = Finish(entry, current.now, Reserve::kSpare);
  change.repeatable = true;
  return change;
}

Change RequestRules::Release(const Current& current, string_view attempt) {
  const RequestEntry entry = RequestEntry::Decode(current.value);
  won_ = entry.open() && entry.attempt == attempt;
  return won_ ? Free(entry, current.now) : Change::Keep();
}

Change RequestRules::Renew(const Current& current, string_view attempt, Millis lease) {
  RequestEntry entry = RequestEntry::Decode(current.value);
  won_ = entry.RunningAt(current.now) && entry.attempt == attempt;
  if (!won_) return Change::Keep();
  Change change = Lease(entry, current.now + lease);
  change.ignores_memory_limit = true;
  return change;
}

Change RequestRules::Resolve(const Current& current, std::uint64_t fence,
                             std::optional<string_view> response) {
  RequestEntry entry = RequestEntry::Decode(current.value);
  won_ = entry.UnknownAt(current.now) && entry.header.fence == fence;
  if (!won_) return Change::Keep();
  entry.attempt = {};
  entry.response = response;
  return response ? Finish(entry, current.now, Reserve::kUse) : Free(entry, current.now);
}

bool RequestRules::RetryWithoutResponse(const absl::Status& failure) {
  response_refused_ = std::exchange(wrote_response_, false) && absl::IsResourceExhausted(failure);
  return response_refused_;
}

std::optional<bool> RequestRules::HasRoom(std::size_t bytes, Reserve reserve) const {
  return store_ != nullptr ? store_->HasRoom(bytes, reserve) : std::nullopt;
}

Change RequestRules::Lease(RequestEntry& entry, Millis lease_end) {
  entry.header.lease_end = lease_end;
  Change change = Change::Put(entry.Encode(scratch_), DeadlineAfter(lease_end, unknown_lifetime_));
  change.repeatable = true;
  return change;
}

Change RequestRules::Finish(RequestEntry& entry, Millis now, Reserve reserve) {
  const std::optional<bool> room =
      entry.response && !response_refused_ ? HasRoom(entry.response->size(), reserve) : false;
  if (room == false) entry.response.reset();
  wrote_response_ = entry.response.has_value();
  entry.header.stage = entry.response ? Stage::kDone : Stage::kDoneWithoutResponse;
  Change change = Change::Put(entry.Encode(scratch_), now + entry.header.keep);
  // Near the limit another thread may take the room meanwhile, and the store then goes over by this
  // one response. The ONCE.* commands could not try again after a refusal.
  change.ignores_memory_limit = room.has_value();
  return change;
}

Change RequestRules::Free(const RequestEntry& entry, Millis now) {
  const Millis token_deadline = entry.header.token_deadline;
  if (token_deadline < now) return Change::Erase();
  RequestEntry token{.header = {.stage = Stage::kReleased, .token_deadline = token_deadline}};
  Change change = Change::Put(token.Encode(scratch_), token_deadline);
  change.ignores_memory_limit = true;
  return change;
}

std::optional<RequestInfo> DescribeRequest(string_view name, const Current& current,
                                           Millis wall_offset) {
  const RequestEntry entry = RequestEntry::Decode(current.value);
  if (!current.exists || entry.released()) return std::nullopt;
  const ScopeAndKey parts = SplitRequestName(name);
  RequestInfo info;
  info.scope = parts.scope;
  info.key = parts.key;
  if (entry.done()) info.state = RequestInfo::State::kDone;
  if (entry.RunningAt(current.now)) info.state = RequestInfo::State::kRunning;
  info.fence = entry.header.fence;
  info.started += std::chrono::milliseconds(entry.header.started + wall_offset);
  info.note = entry.note;
  info.response = entry.response;
  return info;
}

}  // namespace once::internal
