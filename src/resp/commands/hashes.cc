#include <optional>
#include <string>

#include "resp/command.h"
#include "resp/commands/lookup.h"
#include "resp/unit.h"

namespace once::resp {
namespace {

using internal::Collection;
using internal::Member;

// Returns the fields of the command's key, which are empty if the key is absent. If the key is not
// a hash, writes the error and returns nothing.
std::optional<Collection> FindFields(Call& call) {
  const MaybeEntry entry = call.transaction.Get(call.keys[0]);
  if (!CheckType(call, entry, internal::Type::kHash)) return std::nullopt;
  return entry ? entry->collection() : Collection();
}

// Makes a handler of a function that is given the key's fields.
template <void (*Handler)(Call&, const Collection&)>
void WithFields(Call& call) {
  if (const std::optional<Collection> fields = FindFields(call)) Handler(call, *fields);
}

// Gives the number of new fields, or writes the error.
std::optional<int64_t> SetPairs(Call& call, std::string_view command_name) {
  if (call.args.size() % 2 != 0) {
    call.reply.Error(WrongArity(command_name));
    return std::nullopt;
  }
  if (!FindFields(call)) return std::nullopt;
  int64_t added = 0;
  for (size_t i = 2; i < call.args.size(); i += 2) {
    added += call.transaction.SetField(call.keys[0], call.args[i], call.args[i + 1]);
  }
  return added;
}

void HSet(Call& call) {
  if (const std::optional<int64_t> added = SetPairs(call, "hset")) call.reply.Integer(*added);
}

void HMSet(Call& call) {
  if (SetPairs(call, "hmset")) call.reply.Ok();
}

void HSetNx(Call& call, const Collection& fields) {
  call.reply.Integer(!fields.Contains(call.args[2]) &&
                     call.transaction.SetField(call.keys[0], call.args[2], call.args[3]));
}

void HIncrBy(Call& call) {
  const std::optional<int64_t> change = ParseInteger(call.args[3]);
  if (!change) return call.reply.Error(kNotAnInteger);
  const std::optional<Collection> fields = FindFields(call);
  if (!fields) return;
  internal::Digits digits;
  const std::optional<std::string_view> value = fields->Find(call.args[2], digits);
  const std::optional<int64_t> number = value ? ParseInteger(*value) : 0;
  if (!number) return call.reply.Error("ERR hash value is not an integer");
  if (const std::optional<int64_t> sum = ReplyWithSum(call, *number, *change)) {
    call.transaction.SetField(call.keys[0], call.args[2], std::to_string(*sum));
  }
}

void HDel(Call& call) {
  if (!FindFields(call)) return;
  int64_t erased = 0;
  for (const std::string_view name : call.args.subspan(2)) {
    erased += call.transaction.EraseMember(call.keys[0], name);
  }
  call.reply.Integer(erased);
}

void HGet(Call& call, const Collection& fields) {
  internal::Digits digits;
  call.reply.BulkOrNull(fields.Find(call.args[2], digits));
}

void HMGet(Call& call, const Collection& fields) {
  call.reply.Array(call.args.size() - 2);
  for (const std::string_view name : call.args.subspan(2)) {
    internal::Digits digits;
    call.reply.BulkOrNull(fields.Find(name, digits));
    if (!call.unit.CheckSize(call.reply)) return;
  }
}

void HGetAll(Call& call, const Collection& fields) {
  call.reply.Map(fields.size());
  fields.VisitAll([&call](const Member& field) {
    call.reply.Bulk(field.name);
    call.reply.Bulk(field.value);
    return call.unit.CheckSize(call.reply);
  });
}

void HKeys(Call& call, const Collection& fields) {
  call.reply.Array(fields.size());
  fields.VisitAll([&call](const Member& field) {
    call.reply.Bulk(field.name);
    return call.unit.CheckSize(call.reply);
  });
}

void HLen(Call& call, const Collection& fields) { call.reply.Integer(std::ssize(fields)); }

void HExists(Call& call, const Collection& fields) {
  call.reply.Integer(fields.Contains(call.args[2]));
}

constexpr Command kCommands[] = {
    {"hdel", -3, kWrite, kOneKey, HDel, "Deletes fields, and the hash with its last one."},
    {"hexists", 3, kReadOnly, kOneKey, WithFields<HExists>, "Says whether a field exists."},
    {"hget", 3, kReadOnly, kOneKey, WithFields<HGet>, "Gives a field's value."},
    {"hgetall", 2, kReadOnly, kOneKey, WithFields<HGetAll>, "Gives every field and its value."},
    {"hincrby", 4, kWrite, kOneKey, HIncrBy, "Adds to the number in a field."},
    {"hkeys", 2, kReadOnly, kOneKey, WithFields<HKeys>, "Gives the names of the fields."},
    {"hlen", 2, kReadOnly, kOneKey, WithFields<HLen>, "Counts the fields."},
    {"hmget", -3, kReadOnly, kOneKey, WithFields<HMGet>, "Gives the values of several fields."},
    {"hmset", -4, kWrite, kOneKey, HMSet, "Sets fields."},
    {"hset", -4, kWrite, kOneKey, HSet, "Sets fields and counts the new ones."},
    {"hsetnx", 4, kWrite, kOneKey, WithFields<HSetNx>, "Sets a field if it is absent."},
};

}  // namespace

std::span<const Command> HashCommands() { return kCommands; }

}  // namespace once::resp
