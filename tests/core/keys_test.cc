#include <gtest/gtest.h>

#include "engine/transaction.h"
#include "engine/watch.h"
#include "support/fake_time.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;

class KeysTest : public testing::Test {
 protected:
  std::optional<std::string> Get(std::string_view key) { return keys_.Get(key).value(); }

  FakeTime time_;
  Store store_ = StoreOn(time_);
  Keys keys_ = store_.keys();
};

TEST_F(KeysTest, OnlyTheFirstClaimWinsUntilItExpires) {
  EXPECT_TRUE(keys_.Claim("order:1", 1h).won());
  EXPECT_TRUE(keys_.Claim("order:1", "other", 2h).refused());
  EXPECT_EQ(Get("order:1"), "1");
  time_.Advance(1h + 1ms);
  EXPECT_TRUE(keys_.Claim("order:1", "other").won());
}

TEST_F(KeysTest, DeletesHaveOneWinner) {
  ASSERT_TRUE(keys_.Put("k", "v").ok());
  EXPECT_EQ(keys_.GetAndDelete("k").value(), "v");
  EXPECT_TRUE(keys_.GetAndDelete("k").refused());
  ASSERT_TRUE(keys_.Put("k", "").ok());
  EXPECT_TRUE(keys_.CompareAndDelete("k", "v").refused());
  EXPECT_TRUE(keys_.CompareAndDelete("k", "").won());
  EXPECT_TRUE(keys_.CompareAndDelete("k", "").refused());
  ASSERT_TRUE(keys_.Put("k", "v").ok());
  EXPECT_TRUE(keys_.Erase("k").won());
  EXPECT_TRUE(keys_.Erase("k").refused());
}

TEST_F(KeysTest, ASwapKeepsTheDeadline) {
  ASSERT_TRUE(keys_.Put("k", "a", 1s).ok());
  EXPECT_TRUE(keys_.CompareAndSwap("k", "b", "c").refused());
  EXPECT_TRUE(keys_.CompareAndSwap("k", "a", "b").won());
  EXPECT_EQ(Get("k"), "b");
  time_.Advance(2s);
  EXPECT_EQ(Get("k"), std::nullopt);
}

TEST_F(KeysTest, ExpireSetsOrRemovesTheDeadline) {
  ASSERT_TRUE(keys_.Put("kept", "v", 1s).ok() && keys_.Put("gone", "v").ok());
  EXPECT_TRUE(keys_.Expire("kept", kForever).won());
  EXPECT_TRUE(keys_.Expire("gone", 1s).won());
  time_.Advance(2s);
  EXPECT_EQ(Get("kept"), "v");
  EXPECT_TRUE(keys_.Expire("gone", 1s).refused());
}

TEST_F(KeysTest, BadArgumentsAreErrorsAndChangeNothing) {
  ASSERT_TRUE(keys_.Put("k", "v").ok());
  EXPECT_TRUE(keys_.Claim("", 1h).error());
  EXPECT_TRUE(keys_.Claim("new", 0ms).error());
  EXPECT_TRUE(keys_.Claim(std::string(kMaxKeyBytes + 1, 'k'), 1h).error());
  EXPECT_TRUE(keys_.Expire("k", -1ms).error());
  EXPECT_FALSE(keys_.Put("k", std::string(kMaxValueBytes + 1, 'v')).ok());
  EXPECT_EQ(Get("k"), "v");
  EXPECT_EQ(store_.stats().keys, 1U);
}

TEST_F(KeysTest, AHashHasNoValueToCompare) {
  Transaction transaction(EngineOf(store_));
  const Key key = EngineOf(store_).MakeKey(Database(0), "h");
  transaction.Lock(key);
  transaction.SetField(key, "f", "v");
  Position position = 0;
  ASSERT_TRUE(transaction.Commit(position).ok());
  EXPECT_TRUE(absl::IsFailedPrecondition(keys_.Get("h").status()));
  EXPECT_TRUE(keys_.CompareAndDelete("h", "").error());
  EXPECT_TRUE(keys_.Claim("h", 1h).refused());
}

TEST_F(KeysTest, AreApartFromTokens) {
  const Token token = store_.tokens().Issue("a", 1h).value();
  EXPECT_TRUE(keys_.Erase(std::string(token.bytes().begin(), token.bytes().end())).refused());
  EXPECT_TRUE(store_.tokens().Consume(token, "a").won());
}

TEST_F(KeysTest, AWatchSeesOnlyWritesToItsKey) {
  Transaction transaction(EngineOf(store_));
  const Key key = EngineOf(store_).MakeKey(Database(0), "k");
  transaction.Lock(key);
  const Watch watch(transaction, key);
  transaction.Put(key, "undone");
  transaction.Rollback();
  for (int i = 0; i < 5000; ++i) ASSERT_TRUE(keys_.Put(std::to_string(i), "v").ok());
  EXPECT_TRUE(keys_.Erase("k").refused());
  EXPECT_FALSE(watch.written());
  ASSERT_TRUE(keys_.Put("k", "v").ok());
  EXPECT_TRUE(watch.written());
}

TEST_F(KeysTest, AWatchSeesAClaimAndItsDeletion) {
  Transaction transaction(EngineOf(store_));
  const Key key = EngineOf(store_).MakeKey(Database(0), "k");
  for (const bool claims : {true, false}) {
    transaction.Lock(key);
    const Watch watch(transaction, key);
    transaction.Rollback();
    EXPECT_TRUE((claims ? keys_.Claim("k", "v", 1h) : keys_.CompareAndDelete("k", "v")).won());
    EXPECT_TRUE(watch.written());
  }
}

// Injected time sends every call that finds an entry past the shortcuts.
TEST(KeyShortcuts, HeedTheValueAndTheDeadlineOnTheSystemsClock) {
  const Store store = Store::InMemory();
  const Keys& keys = store.keys();
  for (const std::string& value : {std::string("v"), std::string(100, 'v')}) {
    EXPECT_TRUE(keys.Claim("k", value, 1h).won());
    EXPECT_TRUE(keys.Claim("k", "other", 1h).refused());
    EXPECT_TRUE(keys.CompareAndDelete("k", "other").refused());
    EXPECT_TRUE(keys.CompareAndDelete("k", value).won());
    EXPECT_TRUE(keys.CompareAndDelete("k", value).refused());
    EXPECT_EQ(store.stats().memory_bytes, 0U);
  }
  ASSERT_TRUE(keys.Claim("k", "v", 1ms).won());
  const Millis deadline = EngineOf(store).clock().Now() + 1;
  while (EngineOf(store).clock().Now() <= deadline) continue;
  EXPECT_TRUE(keys.CompareAndDelete("k", "v").refused());
  EXPECT_TRUE(keys.Claim("k", "next", 1h).won());
}

TEST(Clock, AReusedReadingIsTheSameMillisecond) {
  const Clock clock(nullptr);
  for (int i = 0; i < 200'000; ++i) {
    const Millis before = clock.NowNanos() / 1'000'000;
    const Millis now = clock.Now();
    ASSERT_GE(now, before);
    ASSERT_LE(now, clock.NowNanos() / 1'000'000);
  }
}

}  // namespace
}  // namespace once::internal
