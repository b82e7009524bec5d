// Reading strings, counting in them, appending to them, and setting several at once.

#include <algorithm>
#include <limits>
#include <optional>
#include <string>

#include "resp/command.h"
#include "resp/commands/deadline.h"
#include "resp/commands/lookup.h"
#include "resp/floats.h"
#include "resp/unit.h"

namespace once::resp {
namespace {

using internal::kNever;
using internal::Type;

void Get(Call& call) { ReplyWithString(call); }

void GetDel(Call& call) {
  if (ReplyWithString(call)) call.transaction.Erase(call.keys[0]);
}

void GetEx(Call& call) {
  bool persist = false;
  std::optional<TimeUnit> unit;
  std::string_view time;
  for (size_t i = 2; i < call.args.size(); ++i) {
    const std::optional<TimeUnit> named = UnitOfOption(call.args[i]);
    if (named && i + 1 < call.args.size() && !persist && unit.value_or(*named) == named) {
      unit = named;
      time = call.args[++i];
    } else if (Is(call.args[i], "persist") && !unit) {
      persist = true;
    } else {
      return call.reply.Error(kSyntaxError);
    }
  }
  const MaybeEntry entry = call.transaction.Get(call.keys[0]);
  if (!entry) return call.reply.Null();
  if (!CheckType(call, entry, Type::kString)) return;
  internal::Millis deadline = kNever;
  if (unit && !ReadDeadline(call, time, *unit, Sign::kPositive, deadline)) return;
  call.reply.Bulk(entry->value(), entry->Share());
  if (unit || (persist && entry->deadline() != kNever)) {
    call.transaction.SetDeadline(call.keys[0], deadline);
  }
}

// Both ends are included, and a negative one counts from the end.
std::string_view Range(std::string_view value, int64_t first, int64_t last) {
  if (first < 0 && last < 0 && first > last) return {};
  const int64_t size = std::ssize(value);
  if (first < 0) first = std::max<int64_t>(first + size, 0);
  if (last < 0) last = std::max<int64_t>(last + size, 0);
  last = std::min(last, size - 1);
  if (first > last) return {};
  return value.substr(static_cast<size_t>(first), static_cast<size_t>(last - first + 1));
}

void GetRange(Call& call) {
  const std::optional<int64_t> first = ParseInteger(call.args[2]);
  const std::optional<int64_t> last = ParseInteger(call.args[3]);
  if (!first || !last) return call.reply.Error(kNotAnInteger);
  const MaybeEntry entry = call.transaction.Get(call.keys[0]);
  if (!CheckType(call, entry, Type::kString)) return;
  call.reply.Bulk(entry ? Range(entry->value(), *first, *last) : "");
}

void StrLen(Call& call) {
  const MaybeEntry entry = call.transaction.Get(call.keys[0]);
  if (!CheckType(call, entry, Type::kString)) return;
  call.reply.Integer(entry ? std::ssize(entry->value()) : 0);
}

void MGet(Call& call) {
  call.reply.Array(call.keys.size());
  for (const internal::Key& key : call.keys) {
    const MaybeEntry entry = call.transaction.Get(key);
    entry && entry->type() == Type::kString ? call.reply.Bulk(entry->value()) : call.reply.Null();
    if (!call.unit.CheckSize(call.reply)) return;
  }
}

void PutPairs(Call& call) {
  for (size_t i = 0; i < call.keys.size(); ++i) {
    call.transaction.Put(call.keys[i], call.args[2 + 2 * i]);
  }
}

void MSet(Call& call) {
  if (call.args.size() % 2 == 0) return call.reply.Error(WrongArity("mset"));
  PutPairs(call);
  call.reply.Ok();
}

void MSetNx(Call& call) {
  if (call.args.size() % 2 == 0) return call.reply.Error(WrongArity("msetnx"));
  const bool all_absent = std::ranges::none_of(
      call.keys, [&](const internal::Key& key) { return call.transaction.Contains(key); });
  if (all_absent) PutPairs(call);
  call.reply.Integer(all_absent);
}

void Add(Call& call, int64_t change) {
  const MaybeEntry entry = call.transaction.Get(call.keys[0]);
  if (!CheckType(call, entry, Type::kString)) return;
  const std::optional<int64_t> number = entry ? ParseInteger(entry->value()) : 0;
  if (!number) return call.reply.Error(kNotAnInteger);
  if (const std::optional<int64_t> sum = ReplyWithSum(call, *number, change)) {
    call.transaction.Put(call.keys[0], std::to_string(*sum), entry ? entry->deadline() : kNever);
  }
}

void Incr(Call& call) { Add(call, 1); }

void Decr(Call& call) { Add(call, -1); }

void IncrBy(Call& call) {
  const std::optional<int64_t> change = ParseInteger(call.args[2]);
  change ? Add(call, *change) : call.reply.Error(kNotAnInteger);
}

void DecrBy(Call& call) {
  const std::optional<int64_t> change = ParseInteger(call.args[2]);
  if (change == std::numeric_limits<int64_t>::min()) {
    return call.reply.Error("ERR decrement would overflow");
  }
  change ? Add(call, -*change) : call.reply.Error(kNotAnInteger);
}

void IncrByFloat(Call& call) {
  const MaybeEntry entry = call.transaction.Get(call.keys[0]);
  if (!CheckType(call, entry, Type::kString)) return;
  const std::optional<long double> number = ParseLongDouble(entry ? entry->value() : "0");
  const std::optional<long double> change = ParseLongDouble(call.args[2]);
  if (!number || !change) return call.reply.Error(kNotAFloat);
  if (const std::optional<std::string> sum = ReplyWithFloatSum(call, *number, *change)) {
    call.transaction.Put(call.keys[0], *sum, entry ? entry->deadline() : kNever);
  }
}

void Append(Call& call) {
  if (!CheckType(call, call.transaction.Get(call.keys[0]), Type::kString)) return;
  call.reply.Integer(static_cast<int64_t>(call.transaction.Append(call.keys[0], call.args[2])));
}

constexpr KeyRange kEveryOtherKey{1, -1, 2};

constexpr Command kCommands[] = {
    {"append", 3, kWrite, kOneKey, Append, "Adds bytes to the end of a value."},
    {"decr", 2, kWrite, kOneKey, Decr, "Subtracts one from a number."},
    {"decrby", 3, kWrite, kOneKey, DecrBy, "Subtracts from a number."},
    {"get", 2, kReadOnly, kOneKey, Get, "Gives a value."},
    {"getdel", 2, kWrite, kOneKey, GetDel, "Gives a value and deletes its key."},
    {"getex", -2, kWrite, kOneKey, GetEx, "Gives a value and changes its deadline."},
    {"getrange", 4, kReadOnly, kOneKey, GetRange, "Gives a part of a value."},
    {"incr", 2, kWrite, kOneKey, Incr, "Adds one to a number."},
    {"incrby", 3, kWrite, kOneKey, IncrBy, "Adds to a number."},
    {"incrbyfloat", 3, kWrite, kOneKey, IncrByFloat, "Adds a fraction to a number."},
    {"mget", -2, kReadOnly, kAllKeys, MGet, "Gives several values."},
    {"mset", -3, kWrite, kEveryOtherKey, MSet, "Sets several values."},
    {"msetnx", -3, kWrite, kEveryOtherKey, MSetNx, "Sets several values if all are absent."},
    {"strlen", 2, kReadOnly, kOneKey, StrLen, "Gives the length of a value."},
};

}  // namespace

std::span<const Command> StringCommands() { return kCommands; }

}  // namespace once::resp
