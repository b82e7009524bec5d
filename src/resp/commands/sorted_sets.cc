// The commands on sorted sets that name their members. Those on ranges are in sorted_ranges.cc.

#include <cmath>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "resp/command.h"
#include "resp/commands/collections.h"
#include "resp/floats.h"

namespace once::resp {
namespace {

struct AddOptions {
  // Returns false if `word` is no option.
  bool Take(std::string_view word) {
    if (Is(word, "nx")) return nx = true;
    if (Is(word, "xx")) return xx = true;
    if (Is(word, "gt")) return gt = true;
    if (Is(word, "lt")) return lt = true;
    if (Is(word, "ch")) return ch = true;
    if (Is(word, "incr")) return incr = true;
    return false;
  }

  // The error for these options with so many words after them, or an empty text.
  std::string_view Objection(size_t words) const {
    if (words == 0 || words % 2 != 0) return kSyntaxError;
    if (nx && xx) return "ERR XX and NX options at the same time are not compatible";
    if (nx + gt + lt > 1)
      return "ERR GT, LT, and/or NX options at the same time are not compatible";
    if (incr && words > 2) return "ERR INCR option supports a single increment-element pair";
    return {};
  }

  bool Allow(std::optional<double> old, double wanted) const {
    return old ? !nx && !(gt && wanted <= *old) && !(lt && wanted >= *old) : !xx;
  }

  bool nx = false;
  bool xx = false;
  bool gt = false;
  bool lt = false;
  bool ch = false;
  bool incr = false;
};

// Returns whether the score differs from `old`. An equal one is not written, so WATCH ignores it.
bool ChangeScore(Call& call, std::string_view name, std::optional<double> old, double score) {
  if (old == score) return false;
  call.transaction.SetScore(call.keys[0], name, score == 0 ? 0 : score);  // Never -0.
  return true;
}

void Increment(Call& call, const AddOptions& options, std::string_view name,
               std::optional<double> old, double change) {
  const double score = old ? *old + change : change;
  if (!options.Allow(old, score)) return call.reply.Null();
  if (std::isnan(score)) return call.reply.Error("ERR resulting score is not a number (NaN)");
  ChangeScore(call, name, old, score);
  call.reply.Double(score);
}

void Add(Call& call, AddOptions options) {
  Args pairs = call.args.subspan(2);
  while (!pairs.empty() && options.Take(pairs[0])) pairs = pairs.subspan(1);
  if (const std::string_view error = options.Objection(pairs.size()); !error.empty()) {
    return call.reply.Error(error);
  }
  absl::InlinedVector<double, 16> scores;
  for (size_t i = 0; i < pairs.size(); i += 2) {
    const std::optional<double> score = ParseDouble(pairs[i]);
    if (!score) return call.reply.Error(kNotAFloat);
    scores.push_back(*score);
  }
  int64_t counted = 0;
  for (size_t i = 0; i < scores.size(); ++i) {
    const std::optional<Collection> set = FindCollection(call, Type::kSortedSet);
    if (!set) return;
    const std::string_view name = pairs[2 * i + 1];
    const std::optional<double> old = set->Score(name);
    if (options.incr) return Increment(call, options, name, old, scores[i]);
    if (options.Allow(old, scores[i]) && ChangeScore(call, name, old, scores[i])) {
      counted += !old || options.ch;
    }
  }
  call.reply.Integer(counted);
}

void ZAdd(Call& call) { Add(call, {}); }

void ZIncrBy(Call& call) { Add(call, {.incr = true}); }

void WriteScores(Call& call, const Collection& set) {
  for (const std::string_view name : call.args.subspan(2)) {
    const std::optional<double> score = set.Score(name);
    score ? call.reply.Double(*score) : call.reply.Null();
  }
}

void ZMScore(Call& call, const Collection& set) {
  call.reply.Array(call.args.size() - 2);
  WriteScores(call, set);
}

template <End kFrom>
void ZRank(Call& call) {
  if (call.args.size() > 4) {
    return call.reply.Error(WrongArity(kFrom == End::kFront ? "zrank" : "zrevrank"));
  }
  const bool with_score = call.args.size() == 4;
  if (with_score && !Is(call.args[3], "withscore")) return call.reply.Error(kSyntaxError);
  const std::optional<Collection> set = FindCollection(call, Type::kSortedSet);
  if (!set) return;
  const std::optional<size_t> rank = set->Rank(call.args[2]);
  if (!rank) return with_score ? call.reply.NullArray() : call.reply.Null();
  if (with_score) call.reply.Array(2);
  call.reply.Integer(static_cast<int64_t>(kFrom == End::kFront ? *rank : set->size() - 1 - *rank));
  if (with_score) call.reply.Double(set->Score(call.args[2]).value_or(0));
}

template <void (*Handler)(Call&, const Collection&)>
constexpr auto kWithSet = With<Type::kSortedSet, Handler>;

constexpr Command kCommands[] = {
    {"zadd", -4, kWrite, kOneKey, ZAdd, "Adds members, or changes their scores."},
    {"zcard", 2, kReadOnly, kOneKey, kWithSet<CountMembers>, "Counts the members."},
    {"zincrby", 4, kWrite, kOneKey, ZIncrBy, "Adds to a member's score."},
    {"zmscore", -3, kReadOnly, kOneKey, kWithSet<ZMScore>, "Gives the scores of several members."},
    {"zrank", -3, kReadOnly, kOneKey, ZRank<End::kFront>, "Counts the members below a member."},
    {"zrem", -3, kWrite, kOneKey, kWithSet<EraseMembers>,
     "Removes members, and the sorted set with its last one."},
    {"zrevrank", -3, kReadOnly, kOneKey, ZRank<End::kBack>, "Counts the members above a member."},
    {"zscore", 3, kReadOnly, kOneKey, kWithSet<WriteScores>, "Gives a member's score."},
};

}  // namespace

std::span<const Command> SortedSetCommands() { return kCommands; }

}  // namespace once::resp
