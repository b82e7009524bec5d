// Commands on keys of any type.

#include <algorithm>
#include <optional>

#include "resp/command.h"
#include "resp/commands/deadline.h"
#include "resp/commands/lookup.h"
#include "resp/unit.h"

namespace once::resp {
namespace {

using internal::kNever;
using internal::Millis;

void Del(Call& call) {
  int64_t erased = 0;
  for (const internal::Key& key : call.keys) erased += call.transaction.Erase(key);
  call.reply.Integer(erased);
}

void Exists(Call& call) {
  call.reply.Integer(std::ranges::count_if(
      call.keys, [&](const internal::Key& key) { return call.transaction.Contains(key); }));
}

void TypeOf(Call& call) {
  const MaybeEntry entry = call.transaction.Get(call.keys[0]);
  call.reply.Status(entry ? TypeName(entry->type()) : "none");
}

struct ExpireConditions {
  bool nx = false;
  bool xx = false;
  bool gt = false;
  bool lt = false;

  // No deadline counts as the latest of all.
  bool Allow(Millis old, Millis wanted) const {
    return (!nx || old == kNever) && (!xx || old != kNever) && (!gt || wanted > old) &&
           (!lt || wanted < old);
  }
};

// On bad options, writes the error and returns nothing.
std::optional<ExpireConditions> ReadExpireConditions(Call& call) {
  const auto refuse = [&](std::string_view error) {
    call.reply.Error(error);
    return std::nullopt;
  };
  ExpireConditions is;
  for (const std::string_view word : call.args.subspan(3)) {
    if (Is(word, "nx")) {
      is.nx = true;
    } else if (Is(word, "xx")) {
      is.xx = true;
    } else if (Is(word, "gt")) {
      is.gt = true;
    } else if (Is(word, "lt")) {
      is.lt = true;
    } else {
      return refuse(Join({"ERR Unsupported option ", Excerpt(word)}));
    }
  }
  if (is.nx && (is.xx || is.gt || is.lt)) {
    return refuse("ERR NX and XX, GT or LT options at the same time are not compatible");
  }
  if (is.gt && is.lt) return refuse("ERR GT and LT options at the same time are not compatible");
  return is;
}

template <TimeUnit kUnit>
void Expire(Call& call) {
  const std::optional<ExpireConditions> conditions = ReadExpireConditions(call);
  if (!conditions) return;
  Millis deadline = kNever;
  if (!ReadDeadline(call, call.args[2], kUnit, Sign::kAny, deadline)) return;
  const MaybeEntry entry = call.transaction.Get(call.keys[0]);
  call.reply.Integer(entry && conditions->Allow(entry->deadline(), deadline) &&
                     call.transaction.SetDeadline(call.keys[0], deadline));
}

template <TimeUnit kUnit>
void TellDeadline(Call& call) {
  const MaybeEntry entry = call.transaction.Get(call.keys[0]);
  if (!entry) return call.reply.Integer(-2);
  call.reply.Integer(entry->deadline() == kNever ? -1 : ToUnit(call, entry->deadline(), kUnit));
}

void Persist(Call& call) {
  const MaybeEntry entry = call.transaction.Get(call.keys[0]);
  call.reply.Integer(entry && entry->deadline() != kNever &&
                     call.transaction.SetDeadline(call.keys[0], kNever));
}

template <bool kOnlyIfAbsent>
void Rename(Call& call) {
  const internal::Key& from = call.keys[0];
  const internal::Key& to = call.keys[1];
  if (!call.transaction.Contains(from)) return call.reply.Error(kNoSuchKey);
  if (kOnlyIfAbsent && call.transaction.Contains(to)) return call.reply.Integer(0);
  if (from.text != to.text) call.transaction.Rename(from, to);
  call.unit.NotePush(to);
  kOnlyIfAbsent ? call.reply.Integer(1) : call.reply.Ok();
}

constexpr KeyRange kTwoKeys{1, 2, 1};

constexpr Command kCommands[] = {
    {"del", -2, kWrite, kAllKeys, Del, "Deletes keys."},
    {"exists", -2, kReadOnly, kAllKeys, Exists, "Counts the keys that exist."},
    {"expire", -3, kWrite, kOneKey, Expire<kSeconds>, "Sets the seconds left."},
    {"expireat", -3, kWrite, kOneKey, Expire<kUnixSeconds>, "Sets the deadline in Unix seconds."},
    {"expiretime", 2, kReadOnly, kOneKey, TellDeadline<kUnixSeconds>,
     "Gives the deadline in Unix seconds."},
    {"persist", 2, kWrite, kOneKey, Persist, "Removes the deadline."},
    {"pexpire", -3, kWrite, kOneKey, Expire<kMillis>, "Sets the milliseconds left."},
    {"pexpireat", -3, kWrite, kOneKey, Expire<kUnixMillis>,
     "Sets the deadline in Unix milliseconds."},
    {"pexpiretime", 2, kReadOnly, kOneKey, TellDeadline<kUnixMillis>,
     "Gives the deadline in Unix milliseconds."},
    {"pttl", 2, kReadOnly, kOneKey, TellDeadline<kMillis>, "Gives the milliseconds left."},
    {"rename", 3, kWrite, kTwoKeys, Rename<false>, "Gives a key another name."},
    {"renamenx", 3, kWrite, kTwoKeys, Rename<true>, "Gives a key a name that is not in use."},
    {"touch", -2, kReadOnly, kAllKeys, Exists, "Counts the keys that exist, as EXISTS does."},
    {"ttl", 2, kReadOnly, kOneKey, TellDeadline<kSeconds>, "Gives the seconds left."},
    {"type", 2, kReadOnly, kOneKey, TypeOf, "Gives the type of a key's value."},
    {"unlink", -2, kWrite, kAllKeys, Del, "Deletes keys, as DEL does."},
};

}  // namespace

std::span<const Command> KeyCommands() { return kCommands; }

}  // namespace once::resp
