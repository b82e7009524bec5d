#include <thread>
#include <vector>

#include "requests/fixture.h"

namespace once {
namespace {

class RecordsTest : public StoreFixture {
 protected:
  Record Get() { return records.Get("k").value().value(); }

  Records records = store.records();
  const StateMachine order{"unpaid", {{"unpaid", "paid"}, {"unpaid", "void"}, {"paid", "sent"}}};
};

TEST_F(RecordsTest, TheLoserOfAnUpdateIsToldThatItLost) {
  const Version seen = records.Create("k", "a").value();
  EXPECT_TRUE(records.Create("k", "again").refused());
  const Version next = records.Update("k", seen, "b").value();
  EXPECT_GT(next, seen);
  EXPECT_TRUE(records.Update("k", seen, "c").refused());
  EXPECT_TRUE(records.Erase("k", seen).refused());
  EXPECT_TRUE(records.Update("absent", 0, "c").refused());
  EXPECT_EQ(Get().value, "b");
  EXPECT_EQ(Get().version, next);
  EXPECT_EQ(store.keys().Get("k").value(), std::nullopt);
}

TEST_F(RecordsTest, AVersionNeverComesBackAfterErasureOrExpiry) {
  const Version first = records.Create("k", "a").value();
  ASSERT_TRUE(records.Erase("k", first).won());
  const Version second = records.Create("k", "a", 1min).value();
  time.Advance(59s);
  const Version third = records.Update("k", second, "b").value();
  time.Advance(2s);
  EXPECT_EQ(records.Get("k").value(), std::nullopt);
  EXPECT_GT(second, first);
  EXPECT_GT(records.Create("k", "a").value(), third);
}

TEST_F(RecordsTest, ParallelIncrementsLoseNothing) {
  ASSERT_TRUE(records.Create("k", "0").won());
  std::vector<std::jthread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      for (int wins = 0; wins < 500;) {
        const Record seen = Get();
        wins += records.Update("k", seen.version, std::to_string(std::stoi(seen.value) + 1)).won();
      }
    });
  }
  threads.clear();
  EXPECT_EQ(Get().value, "2000");
}

TEST_F(RecordsTest, OnlyDeclaredMovesAreMadeAndEachOnce) {
  EXPECT_TRUE(records.Move("k", order, "paid").refused());
  const Version created = records.Create("k", order, "details").value();
  EXPECT_TRUE(records.Move("k", order, "sent").refused());
  EXPECT_TRUE(records.Move("k", order, "payed").error());
  EXPECT_TRUE(records.Move("k", order, "paid").won());
  EXPECT_TRUE(records.Move("k", order, "paid").refused());
  EXPECT_TRUE(records.Move("k", order, "void").refused());
  EXPECT_TRUE(records.Update("k", created, "stale").refused());
  EXPECT_EQ(Get().value, "details");
  EXPECT_TRUE(records.Update("k", Get().version, "more").won());
  EXPECT_EQ(Get().state, "paid");
}

TEST_F(RecordsTest, BadArgumentsAreErrors) {
  EXPECT_TRUE(records.Create("", "v").error());
  EXPECT_TRUE(records.Create("k", "v", 0ms).error());
  EXPECT_TRUE(records.Create(std::string(65537, 'k'), "v").error());
  EXPECT_FALSE(records.Get("").ok());
  EXPECT_EQ(store.stats().records, 0);
}

TEST_F(RecordsTest, EachOperationHasAFormForEventLoops) {
  std::future<OutcomeOf<Version>> version;
  records.Create("plain", "v", kForever, Into(version));
  EXPECT_TRUE(version.get().won());
  records.Create("k", order, "a", kForever, Into(version));
  const Version created = version.get().value();
  records.Update("k", created, "b", Into(version));
  records.Move("k", order, "paid", Into(version));
  std::future<absl::StatusOr<std::optional<Record>>> read;
  records.Get("k", Into(read));
  EXPECT_EQ(read.get()->value().value, "b");
  std::future<Outcome> erased;
  records.Erase("k", version.get().value(), Into(erased));
  EXPECT_TRUE(erased.get().won());
}

}  // namespace
}  // namespace once
