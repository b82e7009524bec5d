// What the commands on hashes, sets, sorted sets and lists share.

#ifndef ONCE_RESP_COMMANDS_COLLECTIONS_H_
#define ONCE_RESP_COMMANDS_COLLECTIONS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "resp/command.h"
#include "resp/commands/lookup.h"
#include "resp/unit.h"

namespace once::resp {

using internal::Collection;
using internal::End;
using internal::Member;
using internal::Type;

// Returns the collection at the command's key, which is empty if the key is absent. If the key has
// another type, writes the error and returns nothing. A write to the key ends the view.
inline std::optional<Collection> FindCollection(Call& call, Type type) {
  const MaybeEntry entry = call.transaction.Get(call.keys[0]);
  if (!CheckType(call, entry, type)) return std::nullopt;
  return entry ? entry->collection() : Collection();
}

// Makes a handler of a function that is given the key's collection.
template <Type kType, void (*Handler)(Call&, const Collection&)>
void With(Call& call) {
  if (const std::optional<Collection> found = FindCollection(call, kType)) Handler(call, *found);
}

// Members that are next to each other in a collection's order.
struct Ranks {
  // Up to `most` of these, starting `skip` members in from one end.
  Ranks Take(End from, size_t most, size_t skip = 0) const {
    skip = std::min(skip, count);
    most = std::min(most, count - skip);
    return {first + (from == End::kFront ? skip : count - skip - most), most};
  }

  size_t first = 0;
  size_t count = 0;
};

inline Ranks AllOf(const Collection& collection) { return {0, collection.size()}; }

// A range as LRANGE takes it. Both ends are included, and a negative one counts from the back.
struct IndexRange {
  // Reads the two words after the key. On a bad one, writes the error and returns nothing.
  static std::optional<IndexRange> Read(Call& call) {
    const std::optional<int64_t> start = ParseInteger(call.args[2]);
    const std::optional<int64_t> stop = ParseInteger(call.args[3]);
    if (start && stop) return IndexRange{*start, *stop};
    call.reply.Error(kNotAnInteger);
    return std::nullopt;
  }

  Ranks In(const Collection& collection) const {
    const int64_t size = std::ssize(collection);
    const int64_t first = start < 0 ? std::max<int64_t>(start + size, 0) : start;
    const int64_t last = stop < 0 ? stop + size : std::min(stop, size - 1);
    if (first > last) return {};
    return {static_cast<size_t>(first), static_cast<size_t>(last - first + 1)};
  }

  int64_t start;
  int64_t stop;
};

// How many members a pop asks for: the word after the key, or else 1. On a bad count, writes the
// error and returns nothing.
inline std::optional<size_t> ReadPopCount(Call& call) {
  const int64_t count = call.args.size() > 2 ? ParseInteger(call.args[2]).value_or(-1) : 1;
  if (count >= 0) return static_cast<size_t>(count);
  call.reply.Error("ERR value is out of range, must be positive");
  return std::nullopt;
}

// Calls `write` for each of these members, and aborts the unit if the reply grows too large.
void WriteMembers(Call& call, const Collection& collection, Ranks ranks, End from, auto write) {
  collection.Visit(ranks.first, ranks.count, from, [&](const Member& member) {
    write(member);
    return call.unit.CheckSize(call.reply);
  });
}

inline void WriteNames(Call& call, const Collection& collection, Ranks ranks) {
  WriteMembers(call, collection, ranks, End::kFront,
               [&](const Member& member) { call.reply.Bulk(member.name); });
}

inline void WriteValues(Call& call, const Collection& collection, Ranks ranks,
                        End from = End::kFront) {
  WriteMembers(call, collection, ranks, from,
               [&](const Member& member) { call.reply.Bulk(member.value); });
}

inline void EraseRanks(Call& call, Ranks ranks) {
  if (ranks.count > 0) call.transaction.EraseRanks(call.keys[0], ranks.first, ranks.count);
}

// HLEN, SCARD, ZCARD and LLEN.
inline void CountMembers(Call& call, const Collection& collection) {
  call.reply.Integer(std::ssize(collection));
}

// HEXISTS and SISMEMBER.
inline void HasMember(Call& call, const Collection& collection) {
  call.reply.Integer(collection.Contains(call.args[2]));
}

// HDEL, SREM and ZREM.
inline void EraseMembers(Call& call, const Collection& /*collection*/) {
  int64_t erased = 0;
  for (const std::string_view name : call.args.subspan(2)) {
    erased += call.transaction.EraseMember(call.keys[0], name);
  }
  call.reply.Integer(erased);
}

}  // namespace once::resp

#endif  // ONCE_RESP_COMMANDS_COLLECTIONS_H_
