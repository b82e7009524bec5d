// Commands on sets.

#include <algorithm>
#include <optional>

#include "base/random.h"
#include "resp/command.h"
#include "resp/commands/collections.h"

namespace once::resp {
namespace {

void SAdd(Call& call, const Collection& /*set*/) {
  int64_t added = 0;
  for (const std::string_view name : call.args.subspan(2)) {
    added += call.transaction.AddToSet(call.keys[0], name);
  }
  call.reply.Integer(added);
}

void SMIsMember(Call& call, const Collection& set) {
  call.reply.Array(call.args.size() - 2);
  for (const std::string_view name : call.args.subspan(2)) call.reply.Integer(set.Contains(name));
}

void SMembers(Call& call, const Collection& set) {
  call.reply.Set(set.size());
  WriteNames(call, set, AllOf(set));
}

void Pop(Call& call, const Collection& set, Ranks ranks) {
  WriteNames(call, set, ranks);
  EraseRanks(call, ranks);
}

void SPop(Call& call) {
  if (call.args.size() > 3) return call.reply.Error(kSyntaxError);
  const std::optional<size_t> count = ReadPopCount(call);
  if (!count) return;
  std::optional<Collection> set = FindCollection(call, Type::kSet);
  if (!set) return;
  if (call.args.size() == 3) {
    call.reply.Set(std::min(*count, set->size()));
  } else if (set->size() == 0) {
    return call.reply.Null();
  }
  if (*count >= set->size()) return Pop(call, *set, AllOf(*set));
  for (size_t i = 0; i < *count && !call.unit.interrupted(); ++i) {
    if (i > 0) set = FindCollection(call, Type::kSet);
    Pop(call, *set, {internal::RandomBits().lo % set->size(), 1});
  }
}

template <void (*Handler)(Call&, const Collection&)>
constexpr auto kWithSet = With<Type::kSet, Handler>;

constexpr Command kCommands[] = {
    {"sadd", -3, kWrite, kOneKey, kWithSet<SAdd>, "Adds members and counts the new ones."},
    {"scard", 2, kReadOnly, kOneKey, kWithSet<CountMembers>, "Counts the members."},
    {"sismember", 3, kReadOnly, kOneKey, kWithSet<HasMember>, "Says whether a member exists."},
    {"smembers", 2, kReadOnly, kOneKey, kWithSet<SMembers>, "Gives every member."},
    {"smismember", -3, kReadOnly, kOneKey, kWithSet<SMIsMember>,
     "Says whether each of several members exists."},
    {"spop", -2, kWrite, kOneKey, SPop, "Removes random members and gives them."},
    {"srem", -3, kWrite, kOneKey, kWithSet<EraseMembers>,
     "Removes members, and the set with its last one."},
};

}  // namespace

std::span<const Command> SetCommands() { return kCommands; }

}  // namespace once::resp
