#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "engine/transaction.h"
#include "support/failing_allocations.h"
#include "support/members.h"

namespace once::internal {
namespace {

using Pair = std::pair<std::string, std::string>;
using Pairs = std::vector<Pair>;  // In the collection's order.

Pairs Read(const Collection& collection, std::size_t first, std::size_t count, End from) {
  Pairs pairs;
  collection.Visit(first, count, from, [&pairs](const Member& member) {
    pairs.emplace_back(member.name, member.value);
    return true;
  });
  return pairs;
}

// One key, in a transaction that is always open.
class CollectionTest : public ::testing::Test {
 protected:
  CollectionTest() { transaction_.LockAll(); }

  Collection Get() { return Get(key_); }
  Collection Get(const Key& key) {
    const std::optional<Entry> entry = transaction_.Get(key);
    return entry ? entry->collection() : Collection();
  }
  Pairs All() { return Read(Get(), 0, Get().size(), End::kFront); }
  std::vector<std::string> Names() {
    std::vector<std::string> names;
    for (auto& [name, value] : All()) names.push_back(std::move(name));
    return names;
  }

  absl::Status Commit() {
    Position position = 0;
    absl::Status status = transaction_.Commit(position);
    transaction_.LockAll();
    return status;
  }
  void RollBackWithNoMemory() {
    {
      const once::testing::FailingAllocations failing(0);
      transaction_.Rollback();
    }
    transaction_.LockAll();
  }
  void Fill(const Key& key, Type type, std::size_t size) {
    for (std::size_t number = 0; number < size; ++number) {
      const auto [name, value] = MemberNumber(type, number, std::to_string(number));
      transaction_.SetMember(key, type, {name, value});
    }
  }
  std::size_t HeapBytes() { return engine_.table().codec().heap().usage().block_bytes; }

  Engine engine_{{.shards = 1}};
  Transaction transaction_{engine_};
  const Key key_ = engine_.MakeKey(Database(0), "key");
  const Key other_ = engine_.MakeKey(Database(0), "another key, which is too long for a slot");
  std::mt19937_64 random_{1};
};

// Random changes to a collection and to a vector, which must then read alike.
class RandomChangesTest : public CollectionTest, public ::testing::WithParamInterface<Type> {
 protected:
  enum class Texts { kIntegers, kShort, kAny };

  std::string Text(std::uint64_t number) const {
    static const std::vector<std::string> kEdges = {"",
                                                    "-0",
                                                    "007",
                                                    "+1",
                                                    "-",
                                                    "1 ",
                                                    "9223372036854775808",
                                                    "-9223372036854775809",
                                                    std::string(127, 'x')};
    std::mt19937_64 bits(number);
    const auto integer = static_cast<std::int64_t>(bits()) >> bits() % 64;
    if (texts_ == Texts::kIntegers || number % 3 == 0) return std::to_string(integer);
    if (texts_ == Texts::kAny && number % 17 == 1) return std::string(128 + number, 'L');
    if (number % 3 == 1 && number / 3 < kEdges.size()) return kEdges[number / 3];
    const std::string padding(bits() % 12, '.');
    return padding + std::to_string(number) + padding;
  }

  double AnyScore() {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const auto integer =
        static_cast<double>(static_cast<std::int64_t>(random_()) >> random_() % 64);
    const std::array scores = {integer,   integer / 1000, integer / 7, integer * 1e200,
                               kInfinity, -kInfinity,     -0.0,        1.0};
    return scores[random_() % scores.size()];
  }

  static Member View(const Pair& pair) { return {pair.first, pair.second}; }
  Pairs::iterator Find(const std::string& name) {
    return std::ranges::find(model_, name, &Pair::first);
  }
  End AnyEnd() { return random_() % 2 == 0 ? End::kFront : End::kBack; }

  void Set(const Pair& pair) {
    const auto found = Find(pair.first);
    EXPECT_EQ(transaction_.SetMember(key_, GetParam(), View(pair)), found == model_.end());
    if (found != model_.end()) model_.erase(found);
    const auto is_after = [&](const Pair& other) {
      if (GetParam() == Type::kList) return View(pair).position() < View(other).position();
      return GetParam() == Type::kSortedSet && View(pair).SortsBefore(View(other));
    };
    model_.insert(std::ranges::find_if(model_, is_after), pair);
  }

  void Grow(std::size_t names) {
    const std::string text = Text(random_() % names);
    if (GetParam() == Type::kHash) return Set({text, Text(random_() % names)});
    if (GetParam() == Type::kSet) return Set({text, ""});
    if (GetParam() == Type::kSortedSet) return Set({text, std::string(Word(AnyScore()).view())});
    if (model_.empty() || random_() % 3 != 0) {
      const End end = AnyEnd();
      const std::int64_t position = model_.empty()       ? 0
                                    : end == End::kFront ? View(model_.front()).position() - 1
                                                         : View(model_.back()).position() + 1;
      model_.emplace(end == End::kFront ? model_.begin() : model_.end(), Word(position).view(),
                     text);
      EXPECT_EQ(transaction_.Push(key_, end, text), model_.size());
      return;
    }
    const std::size_t rank = random_() % model_.size();
    if (random_() % 2 == 0) {  // As replay does.
      const auto step = static_cast<std::int64_t>(random_() % 7) - 3;
      return Set({std::string(Word(View(model_[rank]).position() + step).view()), text});
    }
    transaction_.SetElement(key_, rank, text);
    model_[rank].second = text;
  }

  void EraseElements(const std::string& element) {
    const End from = AnyEnd();
    const std::size_t most = 1 + random_() % 3;
    std::size_t erased = 0;
    if (from == End::kBack) std::ranges::reverse(model_);
    std::erase_if(model_, [&](const Pair& pair) {
      return erased < most && pair.second == element && ++erased > 0;
    });
    if (from == End::kBack) std::ranges::reverse(model_);
    EXPECT_EQ(transaction_.EraseElements(key_, element, from, most), erased);
  }

  void Shrink() {
    if (model_.empty()) return;
    const std::size_t count = 1 + random_() % std::min<std::size_t>(model_.size(), 3);
    const std::array firsts = {std::size_t{0}, model_.size() - count,
                               random_() % (model_.size() - count + 1)};
    const std::size_t first = firsts[random_() % firsts.size()];
    const Pairs doomed = Read(Get(), first, count, End::kFront);
    if (GetParam() == Type::kList && random_() % 3 == 0) return EraseElements(doomed[0].second);
    const bool by_rank = random_() % 2 == 0;
    if (by_rank) transaction_.EraseRanks(key_, first, count);
    for (const Pair& pair : doomed) {
      EXPECT_EQ(transaction_.EraseMember(key_, pair.first), !by_rank);
      EXPECT_EQ(std::erase(model_, pair), 1U);
    }
  }

  void ExpectSameReads() {
    const Pairs all = All();
    EXPECT_EQ(transaction_.Contains(key_), !model_.empty());
    if (GetParam() == Type::kSortedSet || GetParam() == Type::kList) {
      ASSERT_EQ(all, model_);
    } else {
      ASSERT_EQ(all.size(), model_.size());
      ASSERT_EQ(Members(all.begin(), all.end()), Members(model_.begin(), model_.end()));
    }
    if (all.empty()) return;
    const std::size_t rank = random_() % all.size();
    EXPECT_EQ(Read(Get(), rank, all.size() - rank, End::kBack),
              Pairs(all.rbegin(), all.rend() - rank));
    const Member member = View(all[rank]);
    if (GetParam() == Type::kList) {
      EXPECT_EQ(Get().CountWhile([&](const Member& m) { return m.position() < member.position(); }),
                rank);
      return;
    }
    Digits digits;
    const Collection collection = Get();
    EXPECT_EQ(collection.Find(member.name, digits), member.value);
    EXPECT_EQ(collection.Rank(member.name), rank);
    const std::string name = Text(random_() % 50);
    EXPECT_EQ(collection.Contains(name), Find(name) != model_.end());
    if (GetParam() == Type::kSortedSet) {
      EXPECT_EQ(collection.CountWhile([&](const Member& m) { return m.SortsBefore(member); }),
                rank);
    }
  }

  void RunTransaction(std::size_t size, bool growing) {
    const Pairs model_before = model_;
    const Pairs before = All();
    const std::int64_t bytes_before = engine_.table().used_bytes();
    for (auto steps = 1 + random_() % (2 + size / 8); steps > 0; --steps) {
      random_() % 8 < (growing ? 7U : 3U) ? Grow(2 * size) : Shrink();
    }
    ExpectSameReads();
    if (random_() % 3 != 0) {
      ASSERT_EQ(Commit(), absl::OkStatus());
      return;
    }
    RollBackWithNoMemory();
    model_ = model_before;
    ASSERT_EQ(All(), before);
    ASSERT_EQ(engine_.table().used_bytes(), bytes_before);
  }

  Texts texts_ = Texts::kShort;
  Pairs model_;
};

TEST_P(RandomChangesTest, AgreeWithAVectorAndAreUndoneExactly) {
  for (const Texts texts : {Texts::kIntegers, Texts::kShort, Texts::kAny}) {
    texts_ = texts;
    for (const std::size_t size : {2, 3, 20, 20, 120, 600}) {
      for (int left = 150; left > 0 && model_.size() < size; --left) {
        ASSERT_NO_FATAL_FAILURE(RunTransaction(size, /*growing=*/true));
      }
      while (!model_.empty()) ASSERT_NO_FATAL_FAILURE(RunTransaction(size, /*growing=*/false));
      EXPECT_EQ(HeapBytes(), 0U);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Types, RandomChangesTest, ::testing::ValuesIn(kCollectionTypes));

TEST_F(CollectionTest, ASmallSetHasTheOrderThatRedisGivesIt) {
  for (const char* name : {"70000", "-5", "3"}) transaction_.AddToSet(key_, name);
  EXPECT_EQ(Names(), (std::vector<std::string>{"-5", "3", "70000"}));
  for (const char* name : {"b", "1", "a"}) transaction_.AddToSet(key_, name);
  EXPECT_EQ(Names(), (std::vector<std::string>{"-5", "3", "70000", "b", "1", "a"}));
}

TEST_F(CollectionTest, AHashOf512FieldsKeepsItsOrderOfArrival) {
  std::vector<std::string> names;
  for (int i = 0; i < 512; ++i) {
    transaction_.SetField(key_, names.emplace_back(std::to_string(i * 7 % 512)), "v");
  }
  while (!names.empty()) {
    ASSERT_EQ(Names(), names);
    const auto doomed = names.begin() + static_cast<std::ptrdiff_t>(random_() % names.size());
    transaction_.EraseMember(key_, *doomed);
    names.erase(doomed);
  }
}

TEST_F(CollectionTest, AScanVisitsEveryLastingMemberInBoundedSteps) {
  for (const Type type : {Type::kHash, Type::kSet, Type::kSortedSet}) {
    Fill(key_, type, 3000);
    std::set<std::string> seen;
    std::uint64_t cursor = 0;
    do {
      const std::size_t seen_before = seen.size();
      cursor =
          Get().Scan(cursor, 10, [&seen](const Member& m) { return seen.emplace(m.name), true; });
      EXPECT_LE(seen.size(), seen_before + 10);
      ASSERT_EQ(Commit(), absl::OkStatus());
      for (int i = 0; i < 20; ++i) {
        const auto [name, value] = MemberNumber(type, random_() % 3000 * 2 + 1, "v");
        i % 2 == 0 ? transaction_.EraseMember(key_, name)
                   : transaction_.SetMember(key_, type, {name, value});
      }
      if (random_() % 4 == 0) RollBackWithNoMemory();
    } while (cursor != 0);
    for (int even = 0; even < 3000; even += 2) ASSERT_TRUE(seen.contains(std::to_string(even)));
  }
}

TEST_F(CollectionTest, ARenameKeepsMembersAndDeadlineAndCanBeUndone) {
  for (const Type type : kCollectionTypes) {
    for (const std::size_t size : {1, 50, 700}) {
      transaction_.Erase(key_);
      Fill(key_, type, size);
      transaction_.SetDeadline(key_, Slot::kFar + 1);
      transaction_.Put(other_, "replaced");
      ASSERT_EQ(Commit(), absl::OkStatus());
      const Pairs before = All();

      EXPECT_TRUE(transaction_.Rename(key_, other_));
      EXPECT_FALSE(transaction_.Contains(key_));
      EXPECT_EQ(transaction_.Get(other_)->deadline(), Slot::kFar + 1);
      EXPECT_EQ(Read(Get(other_), 0, size, End::kFront), before);
      transaction_.EraseRanks(other_, 0, size / 2);
      transaction_.Rename(other_, key_);
      RollBackWithNoMemory();
      EXPECT_EQ(All(), before);
      EXPECT_EQ(transaction_.Get(other_)->value(), "replaced");
    }
  }
}

TEST_F(CollectionTest, ManyWritesToSmallCollectionsKeepNoCopyEach) {
  for (const Key& key : {key_, other_}) Fill(key, Type::kHash, 100);
  const std::size_t before = HeapBytes();
  for (int i = 0; i < 5000; ++i) {
    for (const Key& key : {key_, other_}) {
      transaction_.SetField(key, "0", std::to_string(i));
      transaction_.SetDeadline(key, transaction_.now() + 1000 + i);
    }
  }
  EXPECT_LT(HeapBytes(), 10 * before);
}

TEST_F(CollectionTest, AHugeOneIsFreedLaterButStopsCountingAtOnce) {
  Fill(key_, Type::kSortedSet, 5000);
  ASSERT_EQ(Commit(), absl::OkStatus());
  EXPECT_EQ(transaction_.BytesOf(key_), engine_.table().used_bytes());
  transaction_.Erase(key_);
  Position position = 0;
  ASSERT_EQ(transaction_.Commit(position), absl::OkStatus());
  EXPECT_EQ(engine_.table().used_bytes(), 0);
  engine_.Tidy();
  EXPECT_EQ(HeapBytes(), 0U);
}

TEST_F(CollectionTest, AFullStoreRefusesGrowthAndTakesErasures) {
  for (const Type type : kCollectionTypes) {
    for (const std::size_t size : {20, 700}) {
      Fill(key_, type, size);
      ASSERT_EQ(Commit(), absl::OkStatus());
      engine_.table().SetBallast(engine_.table().max_bytes());
      Fill(key_, type, size + 50);
      EXPECT_TRUE(absl::IsResourceExhausted(Commit()));
      for (std::size_t left = size; left > 0; --left) {
        transaction_.EraseRanks(key_, left / 3, 1);
        ASSERT_EQ(Commit(), absl::OkStatus());
      }
      EXPECT_FALSE(transaction_.Contains(key_));
      engine_.table().SetBallast(0);
    }
  }
}

TEST_F(CollectionTest, ALargeArrayThatWouldNotFitIsNeverMade) {
  constexpr std::size_t kMembers = 1 << 15;  // They fill an array of 1 MiB.
  Fill(key_, Type::kSet, kMembers);
  ASSERT_EQ(Commit(), absl::OkStatus());
  Table& table = engine_.table();
  const std::size_t before = HeapBytes();
  table.SetBallast(table.max_bytes() - table.used_bytes() - (1 << 19));
  const std::int64_t used = table.used_bytes();
  transaction_.AddToSet(key_, "one more");
  EXPECT_EQ(table.used_bytes(), used);
  EXPECT_EQ(HeapBytes(), before);
  EXPECT_TRUE(absl::IsResourceExhausted(Commit()));
  EXPECT_EQ(engine_.stats().refused_for_space, 1U);

  table.SetBallast(0);
  EXPECT_TRUE(transaction_.AddToSet(key_, "one more"));
  EXPECT_EQ(Commit(), absl::OkStatus());
}

TEST_F(CollectionTest, ErasingMostOfALargeOneShrinksItsArrayAndCanBeUndone) {
  for (const Type type : kCollectionTypes) {
    Fill(key_, type, 5000);
    ASSERT_EQ(Commit(), absl::OkStatus());
    const Pairs before = All();
    transaction_.EraseRanks(key_, 1, 4998);
    EXPECT_LT(transaction_.BytesOf(key_), 1000);
    RollBackWithNoMemory();
    EXPECT_EQ(All(), before);
  }
}

TEST_F(CollectionTest, AppendingMovesAStringOnlyNowAndThen) {
  std::string expected;
  int moves = 0;
  for (int i = 0; i < 20'000; ++i) {
    const std::string piece = std::to_string(i);
    const auto address = [&] { return i < 100 ? nullptr : transaction_.Get(key_)->value().data(); };
    const void* const before = address();
    EXPECT_EQ(transaction_.Append(key_, piece), expected.size() + piece.size());
    moves += address() != before ? 1 : 0;
    if (i % 5 == 4) {
      RollBackWithNoMemory();
      continue;
    }
    expected += piece;
    ASSERT_EQ(Commit(), absl::OkStatus());
  }
  EXPECT_EQ(transaction_.Get(key_)->value(), expected);
  EXPECT_LT(moves, 200);
}

TEST_F(CollectionTest, ManyAppendsInOneTransactionKeepFewCopiesAndCanBeUndone) {
  const std::string piece(100, 'x');
  for (const bool commits : {false, true}) {
    transaction_.Put(key_, "the original", kNever - 1);
    ASSERT_EQ(Commit(), absl::OkStatus());
    const std::size_t before = HeapBytes();
    std::string expected = "the original";
    for (int i = 0; i < 20'000; ++i) {
      transaction_.Append(key_, piece);
      transaction_.Append(other_, piece);
      if (i == 100) transaction_.SetDeadline(other_, kNever);
      expected += piece;
    }
    EXPECT_LT(HeapBytes() - before, 3 * expected.size());
    if (commits) {
      ASSERT_EQ(Commit(), absl::OkStatus());
    } else {
      RollBackWithNoMemory();
      EXPECT_EQ(HeapBytes(), before);
    }
    EXPECT_EQ(transaction_.Get(key_)->value(), commits ? expected : "the original");
    EXPECT_EQ(transaction_.Get(key_)->deadline(), kNever - 1);
    EXPECT_EQ(transaction_.Contains(other_), commits);
  }
}

}  // namespace
}  // namespace once::internal
