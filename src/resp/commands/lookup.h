// What the commands on strings and hashes share.

#ifndef ONCE_RESP_COMMANDS_LOOKUP_H_
#define ONCE_RESP_COMMANDS_LOOKUP_H_

#include <cstdint>
#include <optional>

#include "resp/command.h"

namespace once::resp {

using MaybeEntry = std::optional<internal::Entry>;

constexpr std::string_view TypeName(internal::Type type) {
  constexpr std::string_view kNames[] = {"string", "hash", "set", "zset", "list"};
  return kNames[static_cast<int>(type)];
}

// If the entry exists and has another type, writes the error and returns false.
inline bool CheckType(Call& call, const MaybeEntry& entry, internal::Type type) {
  if (!entry || entry->type() == type) return true;
  call.reply.Error(kWrongType);
  return false;
}

// Writes the value of the command's key, or a null. Gives nothing if the key is not a string.
inline MaybeEntry ReplyWithString(Call& call) {
  const MaybeEntry entry = call.transaction.Get(call.keys[0]);
  if (!CheckType(call, entry, internal::Type::kString)) return std::nullopt;
  entry ? call.reply.Bulk(entry->value(), entry->Share()) : call.reply.Null();
  return entry;
}

// Writes and returns the sum. On overflow, writes the error and returns nothing.
inline std::optional<int64_t> ReplyWithSum(Call& call, int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    call.reply.Error(kOverflow);
    return std::nullopt;
  }
  call.reply.Integer(sum);
  return sum;
}

}  // namespace once::resp

#endif  // ONCE_RESP_COMMANDS_LOOKUP_H_
