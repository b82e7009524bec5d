#include "remote/entries.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "remote/snapshot.h"
#include "remote/text.h"
#include "store/checks.h"

namespace once::remote {
namespace {

using internal::Change;
using internal::Current;

// How many of an update's writes may go unanswered before it gives up.
constexpr int kMaxDoubts = 3;
constexpr std::int64_t kKeysPerScan = 1000;
constexpr std::size_t kReadsAtOnce = 32;  // Few, since each may bring a large response.

// Changes nothing, but is a write, so the replicas must catch up with the entry.
Change Rewrite(const Current& current) {
  Change change = Change::Put(current.value, current.deadline);
  change.ignores_memory_limit = true;
  change.repeatable = true;
  return change;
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

absl::StatusOr<std::optional<internal::Event>> RemoteEntries::Update(
    internal::Space space, std::string_view name, const internal::IssuedToken* issued,
    internal::Rule rule) const {
  const RemoteKey entry = layout_.EntryKey(space, name);
  Target target = {.slot = entry.slot, .keys = {entry.text}};
  // Plain keys take no fencing numbers, and a command with one key never waits for a moving slot.
  if (space != internal::Database(0)) target.keys.push_back(layout_.FenceKey(entry));
  if (issued != nullptr) {
    target.keys.push_back(layout_.TokenKey(issued->token).text);
    target.owner = issued->owner;
  }

  absl::StatusOr<Reply> seen = router_.Run(MakeRead(target));
  Clock::time_point deadline = Clock::now() + router_.options().timeout;
  absl::Status doubt;  // Why a write of this update may have happened unseen.
  for (int doubts = 0;;) {
    const absl::StatusOr<Current> current = ParseRead(target, seen);
    if (!current.ok()) return doubt.ok() ? current.status() : doubt;
    Change change = rule(*current);
    const std::optional<internal::Event> event = change.event;
    if (change.kind == Change::Kind::kKeep) {
      if (!current->exists || (doubt.ok() && !change.repeatable)) return event;
      change = Rewrite(*current);  // The rule may have found its own write, not yet replicated.
    }

    Command swap = MakeSwap(target, *current, change);
    router_.Run({&swap, 1});
    if (swap.reply.ok() && swap.reply->integer() == 1) return event;
    if (swap.in_doubt && change.repeatable && ++doubts < kMaxDoubts) {
      doubt = swap.reply.status();
      seen = router_.Run(MakeRead(target));
      deadline = Clock::now() + router_.options().timeout;
    } else if (!swap.reply.ok() || Clock::now() < deadline) {
      seen = std::move(swap.reply);
    } else {
      seen = absl::UnavailableError("other callers kept changing the entry until the timeout");
    }
  }
}

// A cursor is "<slot>-<that slot's primary's own cursor>".
absl::StatusOr<std::string> RemoteEntries::ScanRequests(std::string_view cursor,
                                                        internal::RequestVisitor visit) const {
  if (cursor == "0") cursor = "0-0";
  const std::size_t dash = std::min(cursor.find('-'), cursor.size());
  const std::optional<Slot> slot = ParseNumber<Slot>(cursor.substr(0, dash));
  const std::string_view inner = cursor.substr(std::min(dash + 1, cursor.size()));
  if (!slot || *slot >= kSlots || !ParseNumber<std::uint64_t>(inner)) {
    return internal::BadArgument("cursor", "must be 0 or come from the page before");
  }
  // SCAN names no key, so no redirect would correct an old map.
  if (cursor == "0-0") router_.topology().Doubt();

  Command scan(Access::kRead, *slot, "SCAN");
  scan.Add(inner).Add("MATCH").Add(layout_.RequestPattern()).Add("COUNT").Add(kKeysPerScan);
  const absl::StatusOr<Reply> page = router_.Run(std::move(scan));
  if (!page.ok()) return page.status();
  const std::optional<std::string_view> next = (*page)[0].text();
  if (!next) return page->Unexpected();
  if (absl::Status status = VisitRequests((*page)[1], visit); !status.ok()) return status;

  if (*next != "0") return absl::StrCat(*slot, "-", Piece(*next));
  const std::optional<Slot> next_slot = router_.topology().NextPrimaryAfter(*slot);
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
      const absl::StatusOr<Current> current = ParseRead({}, reads[i].reply);
      if (!current.ok()) return current.status();
      if (current->exists) visit(name_at(first + i), *current);
    }
  }
  return absl::OkStatus();
}

}  // namespace once::remote
