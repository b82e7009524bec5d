#include "remote/snapshot.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "remote/scripts.h"
#include "remote/text.h"

namespace once::remote {
namespace {

using internal::Change;
using internal::Current;
using internal::kNever;
using internal::Millis;

// What PEXPIRETIME answers in place of a time.
constexpr std::int64_t kNoDeadline = -1;
constexpr std::int64_t kNoKey = -2;

std::int64_t ToWire(Millis deadline) { return deadline == kNever ? kNoDeadline : deadline; }
Millis FromWire(std::int64_t deadline) { return deadline < 0 ? kNever : deadline; }

std::optional<std::int64_t> NumberIn(ReplyView part) {
  return ParseNumber<std::int64_t>(part.text().value_or(""));
}

Command MakeScript(Access access, const Script& script, const Target& target) {
  Command command(access, target.slot, script, target.keys.size());
  for (const std::string& key : target.keys) command.Add(key);
  return command;
}

Command MakeSwapFor(std::string_view action, const Target& target, const Snapshot& snapshot,
                    const Change& change) {
  const Current& current = snapshot.current;
  Command swap = MakeScript(Access::kWrite, SwapScript(), target);
  swap.Add(current.value).Add(current.exists ? ToWire(current.deadline) : kNoKey);
  swap.Add(action);
  swap.Add(change.value).Add(ToWire(change.deadline));
  swap.Add(static_cast<std::int64_t>(change.takes_fence ? current.fence : 0));
  swap.Add(change.spends_token ? target.owner : "");
  swap.Add(change.ignores_memory_limit && target.keys.size() > 1 ? "1" : "0");
  if (snapshot.source == Snapshot::Source::kGuess) {
    swap.Add(static_cast<std::int64_t>(snapshot.now_us));
    if (!target.final_head.empty()) swap.Add(target.final_head);
  }
  return swap;
}

}  // namespace

Command MakeRead(const Target& target) { return MakeScript(Access::kRead, ReadScript(), target); }

absl::StatusOr<Snapshot> ParseRead(const Target& target, const absl::StatusOr<Reply>& reply) {
  if (!reply.ok()) return reply.status();
  const ReplyView seen = *reply;
  Current current;
  if (const std::optional<std::string_view> value = seen[0].text(); value && seen.size() == 1) {
    current.exists = true;
    current.value = *value;
    return Snapshot{.current = current, .source = Snapshot::Source::kFinalValue};
  }

  const std::optional<std::int64_t> seconds = NumberIn(seen[0]);
  const std::optional<std::int64_t> micros = NumberIn(seen[1]);
  const std::optional<std::int64_t> deadline = seen[3].integer();
  const std::optional<std::int64_t> counter = seen[4].text() ? NumberIn(seen[4]) : 0;
  if (!seconds || !micros || !deadline || !counter) return seen.Unexpected();

  current.exists = seen[2].text().has_value();
  current.value = seen[2].text().value_or("");
  current.deadline = FromWire(*deadline);
  if (seen[5].text() == target.owner) {
    current.token_deadline = FromWire(seen[6].integer().value_or(0));
  }
  const std::uint64_t now_us = *seconds * std::uint64_t{1'000'000} + *micros;
  // The server judges expiry by when the script began, which may be a tick before TIME.
  current.now = std::min({static_cast<Millis>(now_us / 1000), current.deadline,
                          current.token_deadline.value_or(kNever)});
  // The counter covers a clock that steps back, and the clock a counter that was lost.
  current.fence = std::max(static_cast<std::uint64_t>(*counter) + 1, now_us);
  return Snapshot{.current = current, .now_us = now_us};
}

Command MakeSwap(const Target& target, const Snapshot& snapshot, const Change& change) {
  if (change.kind == Change::Kind::kPut) return MakeSwapFor("put", target, snapshot, change);
  const bool erases = change.kind == Change::Kind::kErase;
  return MakeSwapFor(erases ? "erase" : "expire", target, snapshot, change);
}

Command MakeReturn(const Target& target, const Snapshot& snapshot, std::string_view owner,
                   Millis deadline) {
  Change change = Change::Put(owner, deadline);
  change.ignores_memory_limit = true;
  return MakeSwapFor("return", target, snapshot, change);
}

}  // namespace once::remote
