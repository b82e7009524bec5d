// The commands on a range of a sorted set. Each turns its range into ranks, and then reads, counts
// or removes those.

#include <algorithm>
#include <cmath>
#include <optional>

#include "resp/command.h"
#include "resp/commands/collections.h"
#include "resp/floats.h"

namespace once::resp {
namespace {

enum class By : uint8_t { kRank, kScore, kName };

// One end of a range of scores: "1.5", or "(1.5" to leave that score out.
struct ScoreBound {
  static constexpr std::string_view kError = "ERR min or max is not a float";

  static std::optional<ScoreBound> Parse(std::string_view word) {
    const bool open = word.starts_with('(');
    const std::optional<double> score = ParseScoreBound(word.substr(open));
    return score ? std::optional(ScoreBound{*score, open}) : std::nullopt;
  }

  size_t CountBelow(const Collection& set, bool or_equal) const {
    if (std::isinf(score) && (score > 0) == or_equal) return or_equal ? set.size() : 0;
    return set.CountWhile([&](const Member& member) {
      return or_equal ? member.score() <= score : member.score() < score;
    });
  }

  double score;
  bool open;
};

// One end of a range of names: "[a", "(a" to leave that name out, "-" or "+".
struct NameBound {
  static constexpr std::string_view kError = "ERR min or max not valid string range item";

  static std::optional<NameBound> Parse(std::string_view word) {
    const bool open = word.starts_with('(');
    if (open || word.starts_with('[') || word == "-" || word == "+") return NameBound{word, open};
    return std::nullopt;
  }

  size_t CountBelow(const Collection& set, bool or_equal) const {
    if (word == "-" || word == "+") return word == "+" ? set.size() : 0;
    const std::string_view name = word.substr(1);
    return set.CountWhile(
        [&](const Member& member) { return or_equal ? member.name <= name : member.name < name; });
  }

  std::string_view word;
  bool open;
};

struct Selection {
  Collection set;
  Ranks ranks;
};

template <typename Bound>
std::optional<Selection> SelectBetween(Call& call, End from) {
  const std::optional<Bound> min = Bound::Parse(call.args[from == End::kFront ? 2 : 3]);
  const std::optional<Bound> max = Bound::Parse(call.args[from == End::kFront ? 3 : 2]);
  if (!min || !max) {
    call.reply.Error(Bound::kError);
    return std::nullopt;
  }
  const std::optional<Collection> set = FindCollection(call, Type::kSortedSet);
  if (!set) return std::nullopt;
  const size_t first = min->CountBelow(*set, min->open);
  const size_t end = max->CountBelow(*set, !max->open);
  return Selection{*set, {first, std::max(first, end) - first}};
}

// Finds the range that the two words after the key give, as seen from one end of the set. On a bad
// range or a key of another type, writes the error and returns nothing.
std::optional<Selection> Select(Call& call, By by, End from = End::kFront) {
  if (by == By::kScore) return SelectBetween<ScoreBound>(call, from);
  if (by == By::kName) return SelectBetween<NameBound>(call, from);
  const std::optional<IndexRange> range = IndexRange::Read(call);
  if (!range) return std::nullopt;
  const std::optional<Collection> set = FindCollection(call, Type::kSortedSet);
  if (!set) return std::nullopt;
  const Ranks ranks = range->In(*set);
  return Selection{*set, AllOf(*set).Take(from, ranks.count, ranks.first)};
}

// With kPairs, RESP3 gives each member and its score an array of their own.
enum class Scores : uint8_t { kNone, kFlat, kPairs };

void WriteRange(Call& call, const Collection& set, Ranks ranks, End from, Scores scores) {
  const bool nested = scores == Scores::kPairs && call.reply.protocol() == Protocol::kResp3;
  call.reply.Array(scores == Scores::kNone || nested ? ranks.count : 2 * ranks.count);
  WriteMembers(call, set, ranks, from, [&](const Member& member) {
    if (nested) call.reply.Array(2);
    call.reply.Bulk(member.name);
    if (scores != Scores::kNone) call.reply.Double(member.score());
  });
}

struct RangeOptions {
  // Returns the error for bad options, or an empty text.
  std::string_view Read(Args words) {
    for (size_t i = 0; i < words.size(); ++i) {
      if (Is(words[i], "withscores")) {
        scores = Scores::kPairs;
      } else if (Is(words[i], "limit") && i + 2 < words.size()) {
        const std::optional<int64_t> skipped = ParseInteger(words[++i]);
        const std::optional<int64_t> wanted = ParseInteger(words[++i]);
        if (!skipped || !wanted) return kNotAnInteger;
        skip = *skipped;
        most = *wanted;
      } else if (!from && Is(words[i], "rev")) {
        from = End::kBack;
      } else if (!by && Is(words[i], "byscore")) {
        by = By::kScore;
      } else if (!by && Is(words[i], "bylex")) {
        by = By::kName;
      } else {
        return kSyntaxError;
      }
    }
    if (most != -1 && by.value_or(By::kRank) == By::kRank) {
      return "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or "
             "BYLEX";
    }
    if (scores != Scores::kNone && by == By::kName) {
      return "ERR syntax error, WITHSCORES not supported in combination with BYLEX";
    }
    return {};
  }

  // The name of a command other than ZRANGE settles these two.
  std::optional<By> by = {};
  std::optional<End> from = {};
  Scores scores = Scores::kNone;
  // A negative number stands for all the members.
  int64_t skip = 0;
  int64_t most = -1;
};

void Range(Call& call, RangeOptions options) {
  if (const std::string_view error = options.Read(call.args.subspan(4)); !error.empty()) {
    return call.reply.Error(error);
  }
  const By by = options.by.value_or(By::kRank);
  const End from = options.from.value_or(End::kFront);
  const std::optional<Selection> found = Select(call, by, from);
  if (!found) return;
  const size_t skip = by == By::kRank ? 0 : static_cast<size_t>(options.skip);
  const Ranks ranks = found->ranks.Take(from, static_cast<size_t>(options.most), skip);
  WriteRange(call, found->set, ranks, from, options.scores);
}

void ZRange(Call& call) { Range(call, {}); }

template <By kBy, End kFrom>
void FixedRange(Call& call) {
  Range(call, {.by = kBy, .from = kFrom});
}

void ZCount(Call& call) {
  if (const std::optional<Selection> found = Select(call, By::kScore)) {
    call.reply.Integer(static_cast<int64_t>(found->ranks.count));
  }
}

template <By kBy>
void ZRemRange(Call& call) {
  if (const std::optional<Selection> found = Select(call, kBy)) {
    call.reply.Integer(static_cast<int64_t>(found->ranks.count));
    EraseRanks(call, found->ranks);
  }
}

template <End kEnd>
void ZPop(Call& call) {
  if (call.args.size() > 3) return call.reply.Error(kSyntaxError);
  const std::optional<size_t> count = ReadPopCount(call);
  if (!count) return;
  const std::optional<Collection> set = FindCollection(call, Type::kSortedSet);
  if (!set) return;
  const Ranks ranks = AllOf(*set).Take(kEnd, *count);
  WriteRange(call, *set, ranks, kEnd, call.args.size() == 3 ? Scores::kPairs : Scores::kFlat);
  EraseRanks(call, ranks);
}

constexpr Command kCommands[] = {
    {"zcount", 4, kReadOnly, kOneKey, ZCount, "Counts the members between two scores."},
    {"zpopmax", -2, kWrite, kOneKey, ZPop<End::kBack>,
     "Removes the highest members and gives them."},
    {"zpopmin", -2, kWrite, kOneKey, ZPop<End::kFront>,
     "Removes the lowest members and gives them."},
    {"zrange", -4, kReadOnly, kOneKey, ZRange,
     "Gives the members between two ranks, scores or names."},
    {"zrangebyscore", -4, kReadOnly, kOneKey, FixedRange<By::kScore, End::kFront>,
     "Gives the members between two scores."},
    {"zremrangebyrank", 4, kWrite, kOneKey, ZRemRange<By::kRank>,
     "Removes the members between two ranks."},
    {"zremrangebyscore", 4, kWrite, kOneKey, ZRemRange<By::kScore>,
     "Removes the members between two scores."},
    {"zrevrange", -4, kReadOnly, kOneKey, FixedRange<By::kRank, End::kBack>,
     "Gives the members between two ranks, highest first."},
    {"zrevrangebyscore", -4, kReadOnly, kOneKey, FixedRange<By::kScore, End::kBack>,
     "Gives the members between two scores, highest first."},
};

}  // namespace

std::span<const Command> SortedRangeCommands() { return kCommands; }

}  // namespace once::resp
