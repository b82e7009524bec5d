// Commands on hashes.

#include <cmath>
#include <optional>
#include <string>

#include "resp/command.h"
#include "resp/commands/collections.h"
#include "resp/floats.h"

namespace once::resp {
namespace {

using internal::Digits;

// Gives the number of new fields, or writes the error.
std::optional<int64_t> SetPairs(Call& call, std::string_view command_name) {
  if (call.args.size() % 2 != 0) {
    call.reply.Error(WrongArity(command_name));
    return std::nullopt;
  }
  if (!FindCollection(call, Type::kHash)) return std::nullopt;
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

void HSetNx(Call& call, const Collection& hash) {
  call.reply.Integer(!hash.Contains(call.args[2]) &&
                     call.transaction.SetField(call.keys[0], call.args[2], call.args[3]));
}

void HIncrBy(Call& call) {
  const std::optional<int64_t> change = ParseInteger(call.args[3]);
  if (!change) return call.reply.Error(kNotAnInteger);
  const std::optional<Collection> hash = FindCollection(call, Type::kHash);
  if (!hash) return;
  Digits digits;
  const std::optional<std::string_view> value = hash->Find(call.args[2], digits);
  const std::optional<int64_t> number = value ? ParseInteger(*value) : 0;
  if (!number) return call.reply.Error("ERR hash value is not an integer");
  if (const std::optional<int64_t> sum = ReplyWithSum(call, *number, *change)) {
    call.transaction.SetField(call.keys[0], call.args[2], std::to_string(*sum));
  }
}

void HIncrByFloat(Call& call) {
  const std::optional<long double> change = ParseLongDouble(call.args[3]);
  if (!change) return call.reply.Error(kNotAFloat);
  if (std::isinf(*change)) return call.reply.Error("ERR value is NaN or Infinity");
  const std::optional<Collection> hash = FindCollection(call, Type::kHash);
  if (!hash) return;
  Digits digits;
  const std::optional<long double> number =
      ParseLongDouble(hash->Find(call.args[2], digits).value_or("0"));
  if (!number) return call.reply.Error("ERR hash value is not a float");
  if (const std::optional<std::string> sum = ReplyWithFloatSum(call, *number, *change)) {
    call.transaction.SetField(call.keys[0], call.args[2], *sum);
  }
}

void HGet(Call& call, const Collection& hash) {
  Digits digits;
  call.reply.BulkOrNull(hash.Find(call.args[2], digits));
}

void HStrLen(Call& call, const Collection& hash) {
  Digits digits;
  call.reply.Integer(std::ssize(hash.Find(call.args[2], digits).value_or("")));
}

void HMGet(Call& call, const Collection& hash) {
  call.reply.Array(call.args.size() - 2);
  Digits digits;
  for (const std::string_view name : call.args.subspan(2)) {
    call.reply.BulkOrNull(hash.Find(name, digits));
    if (!call.unit.CheckSize(call.reply)) return;
  }
}

void HGetAll(Call& call, const Collection& hash) {
  call.reply.Map(hash.size());
  WriteMembers(call, hash, AllOf(hash), End::kFront, [&](const Member& field) {
    call.reply.Bulk(field.name);
    call.reply.Bulk(field.value);
  });
}

void HKeys(Call& call, const Collection& hash) {
  call.reply.Array(hash.size());
  WriteNames(call, hash, AllOf(hash));
}

void HVals(Call& call, const Collection& hash) {
  call.reply.Array(hash.size());
  WriteValues(call, hash, AllOf(hash));
}

template <void (*Handler)(Call&, const Collection&)>
constexpr auto kWithHash = With<Type::kHash, Handler>;

constexpr Command kCommands[] = {
    {"hdel", -3, kWrite, kOneKey, kWithHash<EraseMembers>,
     "Deletes fields, and the hash with its last one."},
    {"hexists", 3, kReadOnly, kOneKey, kWithHash<HasMember>, "Says whether a field exists."},
    {"hget", 3, kReadOnly, kOneKey, kWithHash<HGet>, "Gives a field's value."},
    {"hgetall", 2, kReadOnly, kOneKey, kWithHash<HGetAll>, "Gives every field and its value."},
    {"hincrby", 4, kWrite, kOneKey, HIncrBy, "Adds to the number in a field."},
    {"hincrbyfloat", 4, kWrite, kOneKey, HIncrByFloat, "Adds a fraction to the number in a field."},
    {"hkeys", 2, kReadOnly, kOneKey, kWithHash<HKeys>, "Gives the names of the fields."},
    {"hlen", 2, kReadOnly, kOneKey, kWithHash<CountMembers>, "Counts the fields."},
    {"hmget", -3, kReadOnly, kOneKey, kWithHash<HMGet>, "Gives the values of several fields."},
    {"hmset", -4, kWrite, kOneKey, HMSet, "Sets fields."},
    {"hset", -4, kWrite, kOneKey, HSet, "Sets fields and counts the new ones."},
    {"hsetnx", 4, kWrite, kOneKey, kWithHash<HSetNx>, "Sets a field if it is absent."},
    {"hstrlen", 3, kReadOnly, kOneKey, kWithHash<HStrLen>, "Gives the length of a field's value."},
    {"hvals", 2, kReadOnly, kOneKey, kWithHash<HVals>, "Gives the values of the fields."},
};

}  // namespace

std::span<const Command> HashCommands() { return kCommands; }

}  // namespace once::resp
