// Whatever has been stored and deleted, what is resident stays within a fifth of the limit. These
// stores have no background thread, so it is the writers that must see to it.

#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "engine/transaction.h"

namespace once::internal {
namespace {

constexpr std::int64_t kLimit = 24 << 20;

class ResidentTest : public ::testing::Test {
 protected:
  // Returns whether it was accepted.
  bool Write(const std::string& text, const std::function<void(const Key&)>& write) {
    const Key key = engine_.MakeKey(Database(0), text);
    transaction_.Lock(key);
    write(key);
    Position position = 0;
    const bool accepted = transaction_.Commit(position).ok();
    peak_ = std::max(peak_, engine_.table().resident_bytes());
    return accepted;
  }

  // Fills the store with strings, and then erases all but one in `kept`.
  void FillAndThin(std::size_t size, int kept) {
    const std::string value(size, 'v');
    const auto name = [&](int n) { return std::to_string(size) + ":" + std::to_string(n); };
    int count = 0;
    while (Write(name(count), [&](const Key& key) { transaction_.Put(key, value); })) ++count;
    EXPECT_GT(engine_.table().used_bytes(), kLimit * 19 / 20);
    for (int n = 0; n < count; ++n) {
      if (n % kept != 0) Write(name(n), [&](const Key& key) { transaction_.Erase(key); });
    }
  }

  void TearDown() override { EXPECT_LE(peak_, kLimit * 6 / 5 + (6 << 20)); }

  Engine engine_{{.max_memory_bytes = kLimit, .shards = 64}};
  Transaction transaction_{engine_};
  std::int64_t peak_ = 0;
};

TEST_F(ResidentTest, ValuesOfChangingSizes) {
  for (const std::size_t size : {400, 5000, 7000, 12'000, 20'000, 300'000, 900})
    FillAndThin(size, 8);
}

TEST_F(ResidentTest, ATableOfSmallEntriesThatIsThinnedAndRefilledWithLargeOnes) {
  FillAndThin(1, 3);
  FillAndThin(50'000, 1);
}

// Each growth leaves a gap in the size class before.
TEST_F(ResidentTest, SmallListsThatAllGrowInStep) {
  const std::string element(100, 'e');
  const auto push = [&](const Key& key) { transaction_.Push(key, End::kBack, element); };
  int pushes = 0;
  while (Write(std::to_string(pushes * 7 % 5000), push)) ++pushes;
  EXPECT_GT(engine_.table().used_bytes(), kLimit * 19 / 20);
}

TEST_F(ResidentTest, HugeSetsThatComeAndGo) {
  const auto fill = [&](const Key& key) {
    std::string name(4000, 'n');
    for (int member = 0; member < 1500; ++member) {
      transaction_.AddToSet(key, name.replace(0, 4, std::to_string(1000 + member)));
    }
  };
  for (int round = 0; round < 12; ++round) {
    ASSERT_TRUE(Write("set", fill));
    ASSERT_TRUE(Write("set", [&](const Key& key) { transaction_.Erase(key); }));
  }
}

TEST_F(ResidentTest, HashesThatAreEachCutToOneField) {
  for (int n = 0; n < 3000; ++n) {
    const std::string value(100 + n / 500 * 150, 'v');
    ASSERT_TRUE(Write(std::to_string(n), [&](const Key& key) {
      for (int field = 0; field < 40; ++field)
        transaction_.SetField(key, std::to_string(field), value);
    }));
    if (n % 500 != 499) continue;
    for (int cut = n - 499; cut <= n; ++cut) {
      Write(std::to_string(cut), [&](const Key& key) {
        for (int field = 1; field < 40; ++field)
          transaction_.EraseMember(key, std::to_string(field));
      });
    }
  }
  Write("0", [&](const Key& key) {
    Digits digits;
    EXPECT_EQ(transaction_.Get(key)->collection().Find("0", digits), std::string(100, 'v'));
  });
}

}  // namespace
}  // namespace once::internal
