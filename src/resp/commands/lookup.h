// What the commands on keys of every type share.

#ifndef ONCE_RESP_COMMANDS_LOOKUP_H_
#define ONCE_RESP_COMMANDS_LOOKUP_H_

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "resp/command.h"
#include "resp/floats.h"

namespace once::resp {

using MaybeEntry = std::optional<internal::Entry>;

inline constexpr std::string_view kNoSuchKey = "ERR no such key";

constexpr std::string_view TypeName(internal::Type type) {
  switch (type) {
    case internal::Type::kString:
      return "string";
    case internal::Type::kHash:
      return "hash";
    case internal::Type::kSet:
      return "set";
    case internal::Type::kSortedSet:
      return "zset";
    case internal::Type::kList:
      return "list";
  }
  return {};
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

// Each writes and returns the sum. On overflow, it writes the error and returns nothing.
inline std::optional<int64_t> ReplyWithSum(Call& call, int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    call.reply.Error(kOverflow);
    return std::nullopt;
  }
  call.reply.Integer(sum);
  return sum;
}

inline std::optional<std::string> ReplyWithFloatSum(Call& call, long double a, long double b) {
  if (!std::isfinite(a + b)) {
    call.reply.Error("ERR increment would produce NaN or Infinity");
    return std::nullopt;
  }
  std::string sum = FormatLongDouble(a + b);
  call.reply.Bulk(sum);
  return sum;
}

}  // namespace once::resp

#endif  // ONCE_RESP_COMMANDS_LOOKUP_H_
