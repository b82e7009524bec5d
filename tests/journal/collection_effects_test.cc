// The journal's bytes for collections and appends, and snapshots of collections that keep changing.

#include <gtest/gtest.h>

#include <limits>
#include <memory>
#include <string>

#include "durable/dump.h"
#include "durable/replay.h"
#include "fixtures.h"
#include "support/members.h"

namespace once::internal {
namespace {

using namespace std::string_literals;

Store NewStore() { return MakeLocalStore(std::make_unique<Engine>(Options{.shards = 1})); }

// docs/durability.md explains these. Each is for the key "k" of database 0.
constexpr std::string_view kKey = "\x01\x05k";
std::string Encoded(char form, const std::string& rest) {
  return std::string(1, static_cast<char>(0xc0 + form)).append(kKey).append(rest);
}

TEST(CollectionEffects, HaveTheDocumentedBytes) {
  Engine engine({.shards = 1});
  const Key key = engine.MakeKey(Database(0), "k");
  Effects effects;
  effects.SetMember(key, Type::kHash, {"f", "v"}, 99);
  effects.SetMember(key, Type::kSet, {"x", ""}, kNever);
  effects.SetMember(key, Type::kSet, {"y", ""}, kNever);
  effects.SetMember(key, Type::kSortedSet, {"x", Word(2.0).view()}, kNever);
  effects.SetMember(key, Type::kList, {Word(std::int64_t{-2}).view(), "v"}, kNever);
  effects.EraseMember(key, "x");
  effects.EraseMember(key, "y");
  effects.Append(key, 3, "x");
  effects.EraseRange(key, Type::kList, {Word(std::int64_t{1}).view(), "v"},
                     {Word(std::int64_t{5}).view(), "w"});
  EXPECT_EQ(effects.bytes(), Encoded(1, "\x64\2f\2v\0"s) + Encoded(2, "\0\2x\1\2y\0"s) +
                                 Encoded(3, "\0\2x\x09\0\0\0\0\0\0\0\x40\0"s) +
                                 Encoded(4, "\0\x09\xfe\xff\xff\xff\xff\xff\xff\xff\2v\0"s) +
                                 Encoded(5, "\2x\1\2y\0"s) + Encoded(6, "\3\2x") +
                                 Encoded(7, "\4\x09\1\0\0\0\0\0\0\0\1\x09\5\0\0\0\0\0\0\0\1"s));
}

TEST(CollectionEffects, ThatAreMalformedAreRefused) {
  const std::string nan(Word(std::numeric_limits<double>::quiet_NaN()).view());
  const std::string far(Word(std::numeric_limits<std::int64_t>::max()).view());
  for (const std::string& bytes :
       {Encoded(2, "\0\2x"s), Encoded(2, "\0\2x\1"s), Encoded(2, "\0\2x\2"s),
        Encoded(3, "\0\2x\2v\0"s), Encoded(3, "\0\2x\x09"s + nan + '\0'), Encoded(4, "\0\2x\2v\0"s),
        Encoded(4, "\0\x09"s + far + "\2v\0"s), Encoded(7, "\2\2x\2y"s),
        Encoded(7, "\3\2x\2v\2y\2v"s), Encoded(7, "\4\2x\1\2y\1"s), Encoded(8, "\2x\0"s),
        "\xc5\x20\x05k\2x\0"s}) {
    Engine engine({.shards = 1});
    EXPECT_TRUE(absl::IsDataLoss(Replay(engine).Apply(bytes))) << ::testing::PrintToString(bytes);
  }
}

// The collection turns over faster than the pages go by, and the dump must still end.
TEST(Dump, CoversTheLastingMembersOfABusyCollectionInShortPages) {
  constexpr std::uint64_t kMembers = 2000;
  for (const Type type : kCollectionTypes) {
    const Store store = NewStore();
    const Key key = EngineOf(store).MakeKey(Database(0), "k");
    const auto change = [&](std::uint64_t first, std::uint64_t count, bool erase) {
      Transaction transaction(EngineOf(store));
      transaction.Lock(key);
      for (std::uint64_t number = first; number < first + count; number += erase ? 2 : 1) {
        const auto [name, value] = MemberNumber(type, number, "v");
        erase ? transaction.EraseMember(key, name)
              : transaction.SetMember(key, type, {name, value});
      }
      Position position = 0;
      ASSERT_EQ(transaction.Commit(position), absl::OkStatus());
    };
    change(0, kMembers, /*erase=*/false);

    const Store copy = NewStore();
    Replay replay(EngineOf(copy));
    std::uint64_t pages = 0;
    for (Dump dump(EngineOf(store), /*page_slots=*/16); !dump.done(); ++pages) {
      ASSERT_LT(pages, kMembers / 8);
      const std::string_view page = dump.NextPage();
      EXPECT_LT(page.size(), 400U);
      ASSERT_EQ(replay.Apply(page), absl::OkStatus());
      change(kMembers + 40 * pages, 40, /*erase=*/false);
      change(40 * pages + 1, 40, /*erase=*/true);
    }
    const Content content = ContentsOf(copy).at({Database(0), "k"});
    EXPECT_EQ(content.type, type);
    for (std::uint64_t even = 0; even < kMembers; even += 2) {
      const auto [name, value] = MemberNumber(type, even, "v");
      ASSERT_EQ(content.fields.at(name), value);
    }
  }
}

}  // namespace
}  // namespace once::internal
