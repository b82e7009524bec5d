// The ONCE.LOCK.* commands. Their rules are in rules/locks.h.

#include "rules/locks.h"

#include <optional>

#include "resp/command.h"
#include "resp/commands/rules.h"
#include "rules/checks.h"

namespace once::resp {
namespace {

using internal::Current;
using internal::Decision;
using internal::kLockSpace;
using internal::Millis;

bool NamesPass(Call& call) {
  return Passes(call, internal::CheckName("name", call.args[1])) &&
         Passes(call, internal::CheckName("holder", call.args[2]));
}

std::optional<Millis> ReadLease(Call& call) {
  return NamesPass(call) ? ReadTtl(call, "lease", call.args[3]) : std::nullopt;
}

void Acquire(Call& call) {
  const std::optional<Millis> lease = ReadLease(call);
  if (!lease) return;
  DecideOn(call, kLockSpace, [&](const Current& current) {
    Decision decision = AcquireRule(current, call.args[2], *lease);
    WriteFence(call.reply, current, decision);
    return decision;
  });
}

void Renew(Call& call) {
  const std::optional<Millis> lease = ReadLease(call);
  if (!lease) return;
  DecideOn(call, kLockSpace, [&](const Current& current) {
    Decision decision = RenewRule(current, call.args[2], *lease);
    call.reply.Integer(decision ? 1 : 0);
    return decision;
  });
}

void Release(Call& call) {
  if (!NamesPass(call)) return;
  DecideOn(call, kLockSpace, [&](const Current& current) {
    Decision decision = IfEqual(current, call.args[2], internal::Change::Erase());
    call.reply.Integer(decision ? 1 : 0);
    return decision;
  });
}

constexpr Command kCommands[] = {
    {"once.lock.acquire", 4, kWrite, kNoKeys, Acquire,
     "Takes a free lock for some milliseconds, and gives its fencing number."},
    {"once.lock.release", 3, kWrite, kNoKeys, Release, "Frees a lock, if this holder has it."},
    {"once.lock.renew", 4, kWrite, kNoKeys, Renew,
     "Extends a lock's lease, if this holder has it."},
};

}  // namespace

std::span<const Command> LockCommands() { return kCommands; }

}  // namespace once::resp
