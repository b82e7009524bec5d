// What a transaction promises, and the assertions that hold its callers to their part.

#include "engine/transaction.h"

#include <gtest/gtest.h>

#include <set>

#include "core/shapes.h"
#include "support/failing_allocations.h"
#include "support/fake_time.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;

TEST(Scan, SeesEachLastingKeyOnceWhileTheTableGrowsAndShrinks) {
  constexpr std::uint64_t kLasting = 600;
  FakeTime time;
  const Store store = StoreOn(time, {.shards = 2});
  std::multiset<std::string> lasting;
  for (std::uint64_t i = 0; i < kLasting; ++i) {
    ASSERT_TRUE(store.keys().Claim(KeyNumber(i), kForever).won());
    lasting.insert(KeyNumber(i));
  }
  std::multiset<std::string> seen;
  Transaction transaction(EngineOf(store));
  std::uint64_t cursor = 0;
  int pages = 0;
  do {
    transaction.LockCursor(cursor);
    cursor =
        transaction.Scan(Database(0), cursor, 64,
                         [&](Space, std::string_view key, const Entry&) { seen.emplace(key); });
    transaction.Rollback();
    if (++pages % 4 == 0) {
      time.Advance(3s);
      EngineOf(store).Tidy();
    } else {
      ASSERT_TRUE(store.tokens().IssueMany("filler", 1s, 1000).ok());
    }
  } while (cursor != 0);
  EXPECT_GT(pages, 8);
  EXPECT_TRUE(seen == lasting);
}

TEST(Rollback, WithNoMemoryLeftStillListsTheRequestsThatItPutBack) {
  FakeTime time;
  const Store store = StoreOn(time, {.shards = 1});
  Engine& engine = EngineOf(store);
  for (int i = 0; i < 200; ++i)
    ASSERT_TRUE(store.requests()
                    .Begin({.scope = "ann", .key = std::to_string(i), .fingerprint = ""})
                    .guard);
  time.Advance(1h);
  Transaction transaction(engine);
  transaction.LockAll();
  transaction.Clear(kRequestSpace);
  {
    const once::testing::FailingAllocations failing(0);
    transaction.Rollback();
  }
  EXPECT_EQ(store.stats().unknown_requests, 200U);
}

TEST(Outcome, GivesItsErrorWithNoMemoryLeft) {
  const Outcome outcome(absl::UnavailableError("the disk is gone"));
  const auto status = [&outcome] {
    const once::testing::FailingAllocations failing(0);
    return outcome.status();
  };
  EXPECT_EQ(status(), absl::UnavailableError("the disk is gone"));
}

TEST(AssertionDeathTest, CatchesAKeyThatIsNotHeld) {
  const auto read = [] {
    Engine engine({});
    Transaction(engine).Get(engine.MakeKey(Database(0), "key"));
  };
  EXPECT_DEATH(read(), "lock.held");
}

TEST(AssertionDeathTest, CatchesLocksThatAreOutOfOrder) {
  const auto lock = [] {
    Engine engine({.shards = 2});
    for (const int shard : {1, 0}) engine.table().AcquireOneOfMany(engine.table().shards()[shard]);
  };
  EXPECT_DEATH(lock(), "last < shard.number");
}

TEST(AssertionDeathTest, CatchesACountThatIsWrong) {
  const auto miscount = [] { Engine({.shards = 1}).table().shards()[0].size.Add(1); };
  EXPECT_DEATH(miscount(), "size == shard.size");
}

}  // namespace
}  // namespace once::internal
