#include "remote/scripts.h"

#include <string>

namespace once::remote {
namespace {

constexpr char kGet[] = "local value = redis.call('GET', KEYS[1])\n";

constexpr char kTell[] = R"(local time = redis.call('TIME')
local seen = {time[1], time[2], value, value and redis.call('PEXPIRETIME', KEYS[1]) or -2}
if KEYS[2] then seen[5] = redis.call('GET', KEYS[2]) end
if KEYS[3] then
  seen[6], seen[7] = redis.call('GET', KEYS[3]), redis.call('PEXPIRETIME', KEYS[3])
end
return seen
)";

// The counter is compared because an entry may have come and gone since the read, taking a higher
// number. A guessed time is as good as a read's if the clock showed it in the last few ms. One that
// is yet to come would make a fencing number that the clock could not cover for a lost counter. A
// full Valkey refuses only a script's first write, and never PERSIST, which here changes nothing.
// The token goes last, so that a refused write does not cost it.
constexpr char kSwap[] = R"(
if value and ARGV[10] and string.sub(value, 1, #ARGV[10]) == ARGV[10] then return {value} end
local fence, owner = tonumber(ARGV[6]), ARGV[7]
local same = (value or '') == ARGV[1]
  and (value and redis.call('PEXPIRETIME', KEYS[1]) or -2) == tonumber(ARGV[2])
  and (fence == 0 or fence > tonumber(redis.call('GET', KEYS[2]) or 0))
  and (owner == '' or redis.call('GET', KEYS[3]) == owner)
if same and ARGV[9] then
  local time = redis.call('TIME')
  local lag = time[1] * 1000000 + time[2] - ARGV[9]
  same = lag >= 0 and lag < 5000
end
if same then
  if ARGV[8] == '1' then redis.call('PERSIST', KEYS[2]) end
  if fence > 0 then redis.call('SET', KEYS[2], ARGV[6]) end
  local action, forever = ARGV[3], ARGV[5] == '-1'
  if action == 'erase' then redis.call('DEL', KEYS[1])
  elseif action == 'return' then
    redis.call('DEL', KEYS[1])
    redis.call('SET', KEYS[3], ARGV[4], 'PXAT', ARGV[5])
  elseif action == 'put' and forever then redis.call('SET', KEYS[1], ARGV[4])
  elseif action == 'put' then redis.call('SET', KEYS[1], ARGV[4], 'PXAT', ARGV[5])
  elseif forever then redis.call('PERSIST', KEYS[1])
  else redis.call('PEXPIREAT', KEYS[1], ARGV[5]) end
  if owner ~= '' then redis.call('DEL', KEYS[3]) end
  return 1
end
)";

// Never freed, since the store's threads may outlive the destruction of statics.
const Script& Keep(std::string source) { return *new Script(std::move(source)); }

}  // namespace

const Script& ConsumeScript() {
  static const Script& script = Keep(
      "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end "
      "return 0");
  return script;
}

// Calls into the server are most of a script's cost, so this makes two however many tokens it has.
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

const Script& ReadScript() {
  static const Script& script = Keep(std::string(kGet) + kTell);
  return script;
}

const Script& SwapScript() {
  static const Script& script = Keep(std::string(kGet) + kSwap + kTell);
  return script;
}

// It writes only to the caller's key, since any other may belong to another node while the slot
// moves. PERSIST comes first for a full server. A deadline that is set to the present millisecond
// erases its key at once, so that millisecond is waited out.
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

}  // namespace once::remote
