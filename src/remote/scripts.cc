#include "remote/scripts.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "remote/text.h"

namespace once::remote {
namespace {

constexpr char kGet[] = "local value = redis.call('GET', KEYS[1])\n";

// The keys are an entry, then perhaps its fence counter, then perhaps a token. It answers an array:
// seconds and microseconds; the entry's value and PEXPIRETIME; the counter; the token's owner and
// PEXPIRETIME.
constexpr char kTell[] = R"(local time = redis.call('TIME')
local seen = {time[1], time[2], value, value and redis.call('PEXPIRETIME', KEYS[1]) or -2}
if KEYS[2] then seen[5] = redis.call('GET', KEYS[2]) end
if KEYS[3] then
  seen[6], seen[7] = redis.call('GET', KEYS[3]), redis.call('PEXPIRETIME', KEYS[3])
end
return seen
)";

// Takes the keys of `kTell`. Its arguments are:
//   1, 2  the value and the PEXPIRETIME that were read
//   3     put, expire, erase, or return (which erases the entry and stores the token)
//   4, 5  the new value, and the new deadline or -1
//   6     the fencing number to take, or 0
//   7     the owner whose token to spend, or nothing
//   8     1 to write even if the server is full
//   9     only for a guess: the guessed time, in µs
//   10    only with 9: how a final value starts
// It answers 1, or as `kTell` does if anything differs from the reading. A final value comes alone,
// in an array of one.
//
// - The counter is compared, because another entry may have come and gone since the read, and taken
//   a higher fencing number. That is rare, so one call sets and reads it, and a second may undo
//   that.
// - A guessed time must lie in the last 5 ms. A future time would give a fencing number that is
//   ahead of the clock, and if the counter were then lost, the next number could be lower.
// - A full Valkey refuses only a script's first write, and never refuses PERSIST. So a PERSIST that
//   changes nothing lets the later writes through.
// - The token is deleted last, so that a refused write does not spend it.
constexpr char kSwap[] = R"(
if value and ARGV[10] and string.sub(value, 1, #ARGV[10]) == ARGV[10] then return {value} end
local call, fence, owner = redis.call, ARGV[6], ARGV[7]
local same = (value or '') == ARGV[1]
  and (value and call('PEXPIRETIME', KEYS[1]) or -2) == ARGV[2] + 0
  and (owner == '' or call('GET', KEYS[3]) == owner)
if same and ARGV[9] then
  local time = call('TIME')
  local lag = time[1] * 1000000 + time[2] - ARGV[9]
  same = lag >= 0 and lag < 5000
end
if same and ARGV[8] == '1' then call('PERSIST', KEYS[2]) end
if same and fence ~= '0' then
  local last = call('SET', KEYS[2], fence, 'GET')
  same = not last or last + 0 < fence + 0
  if not same then call('SET', KEYS[2], last) end
end
if same then
  local action, forever = ARGV[3], ARGV[5] == '-1'
  if action == 'erase' then call('DEL', KEYS[1])
  elseif action == 'return' then
    call('DEL', KEYS[1])
    call('SET', KEYS[3], ARGV[4], 'PXAT', ARGV[5])
  elseif action == 'put' and forever then call('SET', KEYS[1], ARGV[4])
  elseif action == 'put' then call('SET', KEYS[1], ARGV[4], 'PXAT', ARGV[5])
  elseif forever then call('PERSIST', KEYS[1])
  else call('PEXPIREAT', KEYS[1], ARGV[5]) end
  if owner ~= '' then call('DEL', KEYS[3]) end
  return 1
end
)";

// Never freed, since the store's threads may outlive the destruction of statics.
const Script& Keep(std::string source) { return *new Script(std::move(source)); }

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

Command MakeSwapFor(std::string_view action, const Target& target, const Reading& reading,
                    const Change& change) {
  static const Script& script = Keep(absl::StrCat(kGet, kSwap, kTell));
  const Current& current = reading.current;
  Command swap = MakeScript(Access::kWrite, script, target);
  swap.Add(current.value).Add(current.exists ? ToWire(current.deadline) : kNoKey);
  swap.Add(action);
  swap.Add(change.value).Add(ToWire(change.deadline));
  swap.Add(static_cast<std::int64_t>(change.takes_fence ? current.fence : 0));
  swap.Add(change.spends_token ? target.owner : "");
  swap.Add(change.ignores_memory_limit && target.keys.size() > 1 ? "1" : "0");
  if (reading.source == Reading::Source::kGuess) {
    swap.Add(static_cast<std::int64_t>(reading.now_us));
    if (!target.final_head.empty()) swap.Add(target.final_head);
  }
  return swap;
}

}  // namespace

const Script& ConsumeScript() {
  static const Script& script = Keep(
      "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end "
      "return 0");
  return script;
}

// Calls into the server are most of a script's cost, so this script makes two for any number of
// tokens. For one token, `ConsumeScript` makes the same two calls and builds no tables.
const Script& ConsumeManyScript() {
  static const Script& script = Keep(R"(local keys, owners = KEYS, ARGV
local stored = redis.call('MGET', unpack(keys))
local marks, won, spent, count = {}, {}, {}, 0
for i = 1, #keys do
  local key = keys[i]
  if stored[i] == (owners[i] or owners[1]) and not spent[key] then
    count = count + 1
    marks[i], won[count], spent[key] = '1', key, true
  else
    marks[i] = '0'
  end
end
if count == 0 then return 0 end
redis.call('DEL', unpack(won))
return table.concat(marks))");
  return script;
}

// The script writes only to the caller's key, since any other key may be on another node while the
// cluster slot moves. PERSIST comes first so that a full server accepts the SET. Setting a deadline
// to the present millisecond would erase the key early, so the caller is told to try again.
const Script& TouchScript() {
  static const Script& script = Keep(R"(local key = KEYS[1]
local deadline = redis.call('PEXPIRETIME', key)
if deadline == -2 then
  redis.call('PERSIST', key)
  redis.call('SET', key, '')
  redis.call('DEL', key)
elseif deadline == -1 then
  redis.call('PEXPIREAT', key, '9000000000000000')
  redis.call('PERSIST', key)
else
  local time = redis.call('TIME')
  if deadline <= time[1] * 1000 + time[2] / 1000 + 1 then return {err = 'TRYAGAIN expiring'} end
  redis.call('PEXPIREAT', key, string.format('%.0f', deadline))
end
return 1)");
  return script;
}

Command MakeRead(const Target& target) {
  static const Script& script = Keep(absl::StrCat(kGet, kTell));
  return MakeScript(Access::kRead, script, target);
}

absl::StatusOr<Reading> ParseRead(const Target& target, const absl::StatusOr<Reply>& reply) {
  if (!reply.ok()) return reply.status();
  const ReplyView seen = *reply;
  if (const std::string_view value = seen[0].text().value_or("");
      seen.size() == 1 && target.IsFinal(value)) {
    return Reading{.current = {.exists = true, .value = value},
                   .source = Reading::Source::kFinalValue};
  }

  const std::optional<std::int64_t> seconds = NumberIn(seen[0]);
  const std::optional<std::int64_t> micros = NumberIn(seen[1]);
  const std::optional<std::int64_t> deadline = seen[3].integer();
  const std::optional<std::int64_t> counter = seen[4].text() ? NumberIn(seen[4]) : 0;
  if (!seconds || !micros || !deadline || !counter) return seen.Unexpected();

  Current current;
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
  // The number must rise even if the clock steps back or the counter is lost, so it heeds both.
  current.fence = std::max(static_cast<std::uint64_t>(*counter) + 1, now_us);
  return Reading{.current = current, .now_us = now_us};
}

Command MakeSwap(const Target& target, const Reading& reading, const Change& change) {
  if (change.kind == Change::Kind::kPut) return MakeSwapFor("put", target, reading, change);
  const bool erases = change.kind == Change::Kind::kErase;
  return MakeSwapFor(erases ? "erase" : "expire", target, reading, change);
}

Command MakeReturn(const Target& target, const Reading& reading, std::string_view owner,
                   Millis deadline) {
  Change change = Change::Put(owner, deadline);
  change.ignores_memory_limit = true;
  return MakeSwapFor("return", target, reading, change);
}

}  // namespace once::remote
