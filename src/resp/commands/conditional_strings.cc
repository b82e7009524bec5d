// SET with its options and its older spellings, and the other commands that compare a value.

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "resp/command.h"
#include "resp/commands/deadline.h"
#include "resp/commands/lookup.h"

namespace once::resp {
namespace {

using internal::kNever;
using internal::Millis;
using internal::Type;

constexpr size_t kDigestSize = 16;

std::string DigestOf(std::string_view value) {
  return absl::StrCat(absl::Hex(XXH3_64bits(value.data(), value.size()), absl::kZeroPad16));
}

// IFEQ, IFNE, IFDEQ or IFDNE.
struct Comparison {
  bool equal;
  bool digest;

  friend bool operator==(Comparison, Comparison) = default;
};

std::optional<Comparison> ComparisonOfOption(std::string_view word) {
  if (Is(word, "ifeq")) return Comparison{.equal = true, .digest = false};
  if (Is(word, "ifne")) return Comparison{.equal = false, .digest = false};
  if (Is(word, "ifdeq")) return Comparison{.equal = true, .digest = true};
  if (Is(word, "ifdne")) return Comparison{.equal = false, .digest = true};
  return std::nullopt;
}

// On a malformed digest, writes the error and returns nothing.
std::optional<bool> Compare(Call& call, Comparison comparison, std::string_view operand,
                            std::string_view value) {
  if (!comparison.digest) return (operand == value) == comparison.equal;
  if (operand.size() == kDigestSize) return Is(operand, DigestOf(value)) == comparison.equal;
  call.reply.Error("ERR must be exactly 16 hexadecimal characters");
  return std::nullopt;
}

struct SetOptions {
  bool if_absent = false;
  bool if_present = false;
  bool get = false;
  bool keep_ttl = false;
  std::optional<TimeUnit> unit = {};
  std::string_view time = {};
  std::optional<Comparison> comparison = {};
  std::string_view operand = {};

  bool reads() const { return if_absent || if_present || get || keep_ttl || comparison; }
};

// An option may be repeated, and the last one counts. Like Redis, this lets NX or XX follow a
// comparison but not precede it.
bool ReadSetOptions(Args words, SetOptions& options) {
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const bool has_operand = i + 1 < words.size();
    if (const std::optional<TimeUnit> unit = UnitOfOption(word)) {
      if (!has_operand || options.keep_ttl || options.unit.value_or(*unit) != unit) return false;
      options.unit = unit;
      options.time = words[++i];
    } else if (Is(word, "nx") && !options.if_present) {
      options.if_absent = true;
    } else if (Is(word, "xx") && !options.if_absent) {
      options.if_present = true;
    } else if (Is(word, "get")) {
      options.get = true;
    } else if (Is(word, "keepttl") && !options.unit) {
      options.keep_ttl = true;
    } else if (const std::optional<Comparison> comparison = ComparisonOfOption(word)) {
      if (!has_operand || options.if_absent || options.if_present ||
          options.comparison.value_or(*comparison) != comparison) {
        return false;
      }
      options.comparison = comparison;
      options.operand = words[++i];
    } else {
      return false;
    }
  }
  return true;
}

void SetWith(Call& call, std::string_view value, const SetOptions& options) {
  const internal::Key& key = call.keys[0];
  Millis deadline = kNever;
  if (options.unit && !ReadDeadline(call, options.time, *options.unit, Sign::kPositive, deadline)) {
    return;
  }
  if (!options.reads()) {
    call.transaction.Put(key, value, deadline);
    return call.reply.Ok();
  }

  const MaybeEntry old = call.transaction.Get(key);
  if (options.get && !CheckType(call, old, Type::kString)) return;
  bool writes = old ? !options.if_absent : !options.if_present;
  if (writes && options.comparison) {
    if (!CheckType(call, old, Type::kString)) return;
    const std::optional<bool> holds =
        old ? Compare(call, *options.comparison, options.operand, old->value())
            : !options.comparison->equal;
    if (!holds) return;
    writes = *holds;
  }
  if (options.get) {
    old ? call.reply.Bulk(old->value()) : call.reply.Null();
  } else {
    writes ? call.reply.Ok() : call.reply.Null();
  }
  if (!writes) return;
  call.transaction.Put(key, value, options.keep_ttl && old ? old->deadline() : deadline);
}

void Set(Call& call) {
  SetOptions options;
  if (!ReadSetOptions(call.args.subspan(3), options)) return call.reply.Error(kSyntaxError);
  SetWith(call, call.args[2], options);
}

template <TimeUnit kUnit>
void SetEx(Call& call) {
  SetWith(call, call.args[3], {.unit = kUnit, .time = call.args[2]});
}

void GetSet(Call& call) { SetWith(call, call.args[2], {.get = true}); }

void SetNx(Call& call) {
  const bool absent = !call.transaction.Contains(call.keys[0]);
  if (absent) call.transaction.Put(call.keys[0], call.args[2]);
  call.reply.Integer(absent);
}

void DelEx(Call& call) {
  const internal::Key& key = call.keys[0];
  if (call.args.size() == 2) return call.reply.Integer(call.transaction.Erase(key));
  if (call.args.size() != 4) return call.reply.Error(WrongArity("delex"));
  const MaybeEntry entry = call.transaction.Get(key);
  if (!entry) return call.reply.Integer(0);
  if (entry->type() != Type::kString) {
    return call.reply.Error("ERR Key should be of string type if conditions are specified");
  }
  const std::optional<Comparison> comparison = ComparisonOfOption(call.args[2]);
  if (!comparison) {
    return call.reply.Error("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
  }
  if (const std::optional<bool> holds = Compare(call, *comparison, call.args[3], entry->value())) {
    call.reply.Integer(*holds && call.transaction.Erase(key));
  }
}

void DelIfEq(Call& call) {
  const MaybeEntry entry = call.transaction.Get(call.keys[0]);
  if (!CheckType(call, entry, Type::kString)) return;
  call.reply.Integer(entry && entry->value() == call.args[2] &&
                     call.transaction.Erase(call.keys[0]));
}

void Digest(Call& call) {
  const MaybeEntry entry = call.transaction.Get(call.keys[0]);
  if (!CheckType(call, entry, Type::kString)) return;
  entry ? call.reply.Bulk(DigestOf(entry->value())) : call.reply.Null();
}

constexpr Command kCommands[] = {
    {"delex", -2, kWrite, kOneKey, DelEx, "Deletes a key if its value or digest compares as told."},
    {"delifeq", 3, kWrite, kOneKey, DelIfEq, "Deletes a key if it has this value."},
    {"digest", 2, kReadOnly, kOneKey, Digest, "Gives the XXH3 digest of a value."},
    {"getset", 3, kWrite, kOneKey, GetSet, "Sets a value and gives the old one."},
    {"psetex", 4, kWrite, kOneKey, SetEx<kMillis>, "Sets a value for some milliseconds."},
    {"set", -3, kWrite, kOneKey, Set, "Sets a value, with an optional condition and deadline."},
    {"setex", 4, kWrite, kOneKey, SetEx<kSeconds>, "Sets a value for some seconds."},
    {"setnx", 3, kWrite, kOneKey, SetNx, "Sets a value if the key is absent."},
};

}  // namespace

std::span<const Command> ConditionalStringCommands() { return kCommands; }

}  // namespace once::resp
