// The commands on lists that never wait.

#include <cstdlib>
#include <limits>
#include <optional>

#include "resp/command.h"
#include "resp/commands/collections.h"

namespace once::resp {
namespace {

template <End kEnd>
void Push(Call& call, const Collection& /*list*/) {
  size_t length = 0;
  for (const std::string_view element : call.args.subspan(2)) {
    length = call.transaction.Push(call.keys[0], kEnd, element);
  }
  call.unit.NotePush(call.keys[0]);
  call.reply.Integer(static_cast<int64_t>(length));
}

template <End kEnd>
void Pop(Call& call) {
  if (call.args.size() > 3) {
    return call.reply.Error(WrongArity(kEnd == End::kFront ? "lpop" : "rpop"));
  }
  const std::optional<size_t> count = ReadPopCount(call);
  if (!count) return;
  const std::optional<Collection> list = FindCollection(call, Type::kList);
  if (!list) return;
  const bool counted = call.args.size() == 3;
  if (list->size() == 0) return counted ? call.reply.NullArray() : call.reply.Null();
  const Ranks ranks = AllOf(*list).Take(kEnd, *count);
  if (counted) call.reply.Array(ranks.count);
  WriteValues(call, *list, ranks, kEnd);
  EraseRanks(call, ranks);
}

std::optional<size_t> RankOf(int64_t index, const Collection& list) {
  if (index < 0) index += std::ssize(list);
  if (index < 0 || index >= std::ssize(list)) return std::nullopt;
  return static_cast<size_t>(index);
}

void LIndex(Call& call, const Collection& list) {
  if (list.size() == 0) return call.reply.Null();
  const std::optional<int64_t> index = ParseInteger(call.args[2]);
  if (!index) return call.reply.Error(kNotAnInteger);
  const std::optional<size_t> rank = RankOf(*index, list);
  rank ? WriteValues(call, list, {*rank, 1}) : call.reply.Null();
}

void LSet(Call& call, const Collection& list) {
  if (list.size() == 0) return call.reply.Error(kNoSuchKey);
  const std::optional<int64_t> index = ParseInteger(call.args[2]);
  if (!index) return call.reply.Error(kNotAnInteger);
  const std::optional<size_t> rank = RankOf(*index, list);
  if (!rank) return call.reply.Error("ERR index out of range");
  call.transaction.SetElement(call.keys[0], *rank, call.args[3]);
  call.reply.Ok();
}

void LRange(Call& call) {
  const std::optional<IndexRange> range = IndexRange::Read(call);
  if (!range) return;
  const std::optional<Collection> list = FindCollection(call, Type::kList);
  if (!list) return;
  const Ranks ranks = range->In(*list);
  call.reply.Array(ranks.count);
  WriteValues(call, *list, ranks);
}

void LTrim(Call& call) {
  const std::optional<IndexRange> range = IndexRange::Read(call);
  if (!range) return;
  const MaybeEntry entry = call.transaction.Get(call.keys[0]);
  if (!CheckType(call, entry, Type::kList)) return;
  call.reply.Ok();
  if (!entry) return;
  const size_t size = entry->collection().size();
  const Ranks kept = range->In(entry->collection());
  // As in Redis, a trim that removes nothing still counts as a change for WATCH.
  if (kept.count == size) call.transaction.SetDeadline(call.keys[0], entry->deadline());
  EraseRanks(call, {kept.first + kept.count, size - kept.first - kept.count});
  EraseRanks(call, {0, kept.first});
}

void LRem(Call& call) {
  const std::optional<int64_t> count = ParseInteger(call.args[2]);
  if (!count) return call.reply.Error(kNotAnInteger);
  if (count == std::numeric_limits<int64_t>::min()) {
    return call.reply.Error(
        "ERR value is out of range, value must between -9223372036854775807 and "
        "9223372036854775807");
  }
  const std::optional<Collection> list = FindCollection(call, Type::kList);
  if (!list) return;
  if (list->size() == 0) return call.reply.Integer(0);
  const End from = *count < 0 ? End::kBack : End::kFront;
  const size_t most = *count == 0 ? list->size() : static_cast<size_t>(std::abs(*count));
  call.reply.Integer(
      static_cast<int64_t>(call.transaction.EraseElements(call.keys[0], call.args[3], from, most)));
}

template <void (*Handler)(Call&, const Collection&)>
constexpr auto kWithList = With<Type::kList, Handler>;

constexpr Command kCommands[] = {
    {"lindex", 3, kReadOnly, kOneKey, kWithList<LIndex>, "Gives the element at an index."},
    {"llen", 2, kReadOnly, kOneKey, kWithList<CountMembers>, "Counts the elements."},
    {"lpop", -2, kWrite, kOneKey, Pop<End::kFront>, "Removes the first elements and gives them."},
    {"lpush", -3, kWrite, kOneKey, kWithList<Push<End::kFront>>, "Adds elements at the front."},
    {"lrange", 4, kReadOnly, kOneKey, LRange, "Gives the elements between two indexes."},
    {"lrem", 4, kWrite, kOneKey, LRem, "Removes the elements that equal a value."},
    {"lset", 4, kWrite, kOneKey, kWithList<LSet>, "Replaces the element at an index."},
    {"ltrim", 4, kWrite, kOneKey, LTrim, "Keeps only the elements between two indexes."},
    {"rpop", -2, kWrite, kOneKey, Pop<End::kBack>, "Removes the last elements and gives them."},
    {"rpush", -3, kWrite, kOneKey, kWithList<Push<End::kBack>>, "Adds elements at the back."},
};

}  // namespace

std::span<const Command> ListCommands() { return kCommands; }

}  // namespace once::resp
