#include "remote/entries.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "remote/scripts.h"
#include "remote/text.h"
#include "rules/checks.h"
#include "rules/request_entry.h"
#include "rules/request_name.h"

namespace once::remote {
namespace {

using internal::Change;
using internal::Current;

// How many of an update's writes may go unanswered before it gives up.
constexpr int kMaxDoubts = 3;
constexpr std::int64_t kKeysPerScan = 1000;
constexpr std::size_t kReadsAtOnce = 32;  // Few, since each may bring a large response.

// How the entry of a request starts once it has its response.
constexpr auto kDone = std::bit_cast<std::array<char, 2>>(internal::RequestEntry::Stage::kDone);

// Whether a change decided on a reading from `source` may be used. If not, the entry must be read.
bool Suffices(Reading::Source source, const Change& change) {
  constexpr std::size_t kLargeBytes = 16 << 10;
  const bool keeps = change.kind == Change::Kind::kKeep;
  // Only a swap checks a guess, so a rule that keeps the entry needs a read. So does a large value,
  // which a wrong guess would send twice.
  if (source == Reading::Source::kGuess) return !keeps && change.value.size() < kLargeBytes;
  return source == Reading::Source::kRead || keeps;
}

// PERSIST sends the replicas nothing when there is no deadline, so WAIT would cover nothing.
bool ChangesNothing(const Current& current, const Change& change) {
  return change.kind == Change::Kind::kSetDeadline && !change.takes_fence &&
         change.deadline == internal::kNever && current.deadline == internal::kNever;
}

// Releasing a request that spent a token stores the token again, so that it can also be revoked.
bool ReturnsToken(internal::Space space, const Change& change) {
  return space == internal::kRequestSpace && change.kind == Change::Kind::kPut &&
         internal::RequestEntry::Decode(change.value).released();
}

}  // namespace

Outcome RemoteEntries::Claim(std::string_view key, std::string_view value,
                             internal::Millis ttl) const {
  const RemoteKey entry = layout_.EntryKey(internal::Database(0), key);
  Command set(Access::kWrite, entry.slot, "SET");
  set.Add(entry.text).Add(value).Add("NX");
  if (ttl != internal::kNever) set.Add("PX").Add(ttl);
  const absl::StatusOr<Reply> reply = router_.Run(std::move(set));
  if (!reply.ok()) return Outcome(reply.status());
  if (reply->nil()) return Outcome::Refused();
  return reply->text() == "OK" ? Outcome::Won() : Outcome(reply->Unexpected());
}

Outcome RemoteEntries::EraseIfEqual(internal::Space space, std::string_view name,
                                    std::string_view expected) {
  const RemoteKey entry = layout_.EntryKey(space, name);
  recent_.Forget(entry.text);
  Command erase(Access::kWrite, entry.slot, ConsumeScript(), 1);
  // One byte past the limit is enough to match no value.
  erase.Add(entry.text).Add(expected.substr(0, internal::kMaxValueBytes + 1));
  const absl::StatusOr<Reply> reply = router_.Run(std::move(erase));
  if (!reply.ok()) return Outcome(reply.status());
  return reply->integer() ? Outcome::WonIf(reply->integer() == 1) : Outcome(reply->Unexpected());
}

Target RemoteEntries::TargetOf(internal::Space space, std::string_view name,
                               const internal::IssuedToken* issued) const {
  const RemoteKey entry = layout_.EntryKey(space, name);
  Target target = {.slot = entry.slot, .keys = {entry.text}};
  // Plain keys take no fencing numbers, and a command with one key never waits for a moving slot.
  if (space != internal::Database(0)) target.keys.push_back(layout_.FenceKey(entry));
  if (space == internal::kRequestSpace) target.final_head = {kDone.data(), kDone.size()};
  if (issued != nullptr) {
    target.keys.push_back(layout_.TokenKey(issued->token).text);
    target.owner = issued->owner;
  }
  return target;
}

std::optional<Reading> RemoteEntries::Guess(const Target& target, std::string& value) {
  const std::optional<std::uint64_t> now_us =
      router_.topology().OwnerOf(target.slot).clock().Guess();
  if (!now_us || !target.owner.empty()) return std::nullopt;  // A token's deadline must be read.
  const auto now = static_cast<internal::Millis>(*now_us / 1000);
  Current current = recent_.Recall(target.keys.front(), now, value);
  // To fetch a final value, guess that the entry is absent. The failed swap returns just the value.
  if (target.IsFinal(current.value)) current = {};
  current.now = now;
  current.fence = *now_us;
  return Reading{.current = current, .now_us = *now_us, .source = Reading::Source::kGuess};
}

absl::StatusOr<Reading> RemoteEntries::Learn(const Target& target, const Command& answered) {
  absl::StatusOr<Reading> seen = ParseRead(target, answered.reply);
  if (!seen.ok()) return seen;
  if (seen->now_us != 0) answered.node->clock().Note(seen->now_us, answered.sent);
  recent_.Note(target.keys.front(), seen->current, Change::Keep());
  return seen;
}

absl::StatusOr<std::optional<internal::Event>> RemoteEntries::Update(
    internal::Space space, std::string_view name, const internal::IssuedToken* issued,
    internal::Rule rule) {
  const Target target = TargetOf(space, name, issued);
  std::string guessed_value;
  std::optional<Command> answered;            // `seen` views its reply, or else `guessed_value`.
  std::optional<Clock::time_point> deadline;  // Retries end here. The first failed swap sets it.
  const auto read = [&] {
    deadline.reset();
    router_.Run({&answered.emplace(MakeRead(target)), 1});
    return Learn(target, *answered);
  };

  const std::optional<Reading> guess = Guess(target, guessed_value);
  absl::StatusOr<Reading> seen = guess ? *guess : read();
  absl::Status doubt;  // Why a write of this update may have happened unseen.
  std::optional<Undo> undo;
  for (int doubts = 0; seen.ok();) {
    const Current& current = seen->current;
    if (undo && undo->Lapsed(current)) break;
    Change change = rule(current);
    if (ChangesNothing(current, change)) change.kind = Change::Kind::kKeep;
    if (!Suffices(seen->source, change)) {
      seen = read();
      continue;
    }
    if (change.kind == Change::Kind::kKeep) return change.event;

    const bool returns_token = ReturnsToken(space, change);
    Command swap = returns_token ? ReturnToken(target, name, *seen, change.deadline)
                                 : MakeSwap(target, *seen, change);
    router_.Run({&swap, 1});
    if (swap.reply.ok() && swap.reply->integer() == 1) {
      recent_.Note(target.keys.front(), current, returns_token ? Change::Erase() : change);
      return change.event;
    }
    if (swap.in_doubt) undo = Undo::Of(space, current, change);
    if (!deadline) deadline = Clock::now() + router_.options().timeout;
    if (swap.in_doubt && change.repeatable && ++doubts < kMaxDoubts) {
      doubt = swap.reply.status();
      seen = read();
    } else if (!swap.reply.ok() || Clock::now() < *deadline) {
      seen = Learn(target, answered.emplace(std::move(swap)));
    } else {
      seen = absl::UnavailableError("other callers kept changing the entry until the timeout");
    }
  }
  if (undo) repairs_.Add(RepairOf(space, name, *std::move(undo)));
  return doubt.ok() ? seen.status() : doubt;
}

Command RemoteEntries::ReturnToken(const Target& target, std::string_view name, const Reading& seen,
                                   internal::Millis deadline) const {
  Target with_token = {.slot = target.slot, .keys = {target.keys[0], target.keys[1]}};
  with_token.keys.push_back(
      layout_.TokenKey(internal::TokenOfRequest(name).value_or(Token())).text);
  return MakeReturn(with_token, seen, internal::SplitRequestName(name).scope, deadline);
}

Repairs::Repair RemoteEntries::RepairOf(internal::Space space, std::string_view name, Undo undo) {
  return [this, space, name = std::string(name), undo = std::move(undo)] {
    internal::RequestRules rules(internal::kNever);
    const auto rule = [&](const Current& current) { return undo.Apply(current, rules); };
    return Update(space, name, nullptr, rule).status();
  };
}

// A cursor is "<slot>-<that slot's primary's own cursor>".
absl::StatusOr<std::string> RemoteEntries::ScanRequests(std::string_view cursor,
                                                        internal::RequestVisitor visit) const {
  if (cursor == "0") cursor = "0-0";
  const std::size_t dash = std::min(cursor.find('-'), cursor.size());
  const std::optional<ClusterSlot> slot = ParseNumber<ClusterSlot>(cursor.substr(0, dash));
  const std::string_view inner = cursor.substr(std::min(dash + 1, cursor.size()));
  if (!slot || *slot >= kSlots || !ParseNumber<std::uint64_t>(inner)) {
    return internal::BadArgument("cursor", "must be 0 or come from the page before");
  }
  // SCAN names no key, so no redirect would correct an old map.
  if (cursor == "0-0") router_.topology().Doubt();

  Command scan(Access::kScan, *slot, "SCAN");
  scan.Add(inner).Add("MATCH").Add(layout_.RequestPattern()).Add("COUNT").Add(kKeysPerScan);
  const absl::StatusOr<Reply> page = router_.Run(std::move(scan));
  if (!page.ok()) return page.status();
  const std::optional<std::string_view> next = (*page)[0].text();
  if (!next) return page->Unexpected();
  if (absl::Status status = VisitRequests((*page)[1], visit); !status.ok()) return status;

  if (*next != "0") return absl::StrCat(*slot, "-", Piece(*next));
  const std::optional<ClusterSlot> next_slot = router_.topology().NextPrimaryAfter(*slot);
  return next_slot ? absl::StrCat(*next_slot, "-0") : "0";
}

absl::Status RemoteEntries::VisitRequests(ReplyView keys, internal::RequestVisitor visit) const {
  const auto name_at = [&](std::size_t i) { return layout_.NameIn(keys[i].text().value_or("")); };
  for (std::size_t first = 0; first < keys.size(); first += kReadsAtOnce) {
    std::vector<Command> reads;
    for (std::size_t i = first; i < std::min(first + kReadsAtOnce, keys.size()); ++i) {
      const RemoteKey entry = layout_.EntryKey(internal::kRequestSpace, name_at(i));
      reads.push_back(MakeRead({.slot = entry.slot, .keys = {entry.text}}));
    }
    router_.Run(reads);
    for (std::size_t i = 0; i < reads.size(); ++i) {
      const absl::StatusOr<Reading> seen = ParseRead({}, reads[i].reply);
      if (!seen.ok()) return seen.status();
      if (seen->current.exists) visit(name_at(first + i), seen->current);
    }
  }
  return absl::OkStatus();
}

}  // namespace once::remote
