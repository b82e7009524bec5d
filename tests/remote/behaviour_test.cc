// What tokens and keys do in every kind of store.

#include <atomic>
#include <set>

#include "remote/stores.h"

namespace once {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

using TokenBehaviour = StoreTest;
INSTANTIATE_TEST_SUITE_P(Each, TokenBehaviour, testing::ValuesIn(AllStores()));

TEST_P(TokenBehaviour, OnlyTheOwnerConsumesAndOnlyOnce) {
  const Token token = Issue();
  EXPECT_EQ(Show(store->tokens().Consume(token, "bob")), "refused");
  EXPECT_EQ(Show(store->tokens().Consume(token, "")), "refused");
  EXPECT_EQ(Show(store->tokens().Consume("no token", "ann")), "refused");
  EXPECT_EQ(Show(store->tokens().Consume(token.ToString(), "ann")), "won");
  EXPECT_EQ(Show(store->tokens().Consume(token, "ann")), "refused");
  const Stats stats = store->stats();
  EXPECT_EQ(std::tie(stats.issued, stats.consumed, stats.refused), std::tuple(1U, 1U, 4U));
}

TEST_P(TokenBehaviour, OwnersAreComparedWhole) {
  const std::string longest = "\0\r\n"s + std::string((64 << 10) - 3, 'x');
  const Token token = Issue(longest);
  EXPECT_EQ(Show(store->tokens().Consume(token, longest + "and more")), "refused");
  EXPECT_EQ(Show(store->tokens().Consume(token, longest)), "won");
}

TEST_P(TokenBehaviour, ExpiredAndRevokedTokensAreRefused) {
  const Token revoked = Issue();
  EXPECT_EQ(Show(store->tokens().Revoke(revoked)), "won");
  EXPECT_EQ(Show(store->tokens().Revoke(revoked)), "refused");
  EXPECT_EQ(Show(store->tokens().Consume(revoked, "ann")), "refused");
  const Token expired = Issue("ann", kBrief);
  OutlastBrief();
  EXPECT_EQ(Show(store->tokens().Consume(expired, "ann")), "refused");
}

TEST_P(TokenBehaviour, ABatchGivesEachTokenItsOwnOutcomeInOrder) {
  // More than one pipeline holds. Each token comes twice, and every third first with a wrong owner.
  const std::vector<Token> issued = store->tokens().IssueMany("ann", 1h, 2500).value();
  ASSERT_EQ(std::set(issued.begin(), issued.end()).size(), 2500);
  std::vector<Token> tokens;
  std::vector<std::string_view> owners;
  for (std::size_t i = 0; i < issued.size(); ++i) {
    tokens.insert(tokens.end(), 2, issued[i]);
    owners.insert(owners.end(), {i % 3 == 0 ? "bob" : "ann", "ann"});
  }
  const std::vector<Outcome> outcomes = store->tokens().ConsumeMany(tokens, owners);
  ASSERT_EQ(outcomes.size(), tokens.size());
  for (std::size_t i = 0; i < issued.size(); ++i) {
    ASSERT_EQ(Show(outcomes[2 * i]), i % 3 == 0 ? "refused" : "won") << i;
    ASSERT_EQ(Show(outcomes[2 * i + 1]), i % 3 == 0 ? "won" : "refused") << i;
  }
  for (const Outcome& again : store->tokens().ConsumeMany(issued, "ann")) {
    ASSERT_EQ(Show(again), "refused");
  }
  EXPECT_TRUE(store->tokens().ConsumeMany({}, "ann").empty());
}

TEST_P(TokenBehaviour, RacingThreadsHaveOneWinner) {
  for (int round = 0; round < 20; ++round) {
    const Token token = Issue();
    ASSERT_EQ(CountWinners([&] { return store->tokens().Consume(token, "ann").won(); }), 1);
  }
}

TEST_P(TokenBehaviour, ClosingTheStoreFinishesItsCallbacks) {
  std::atomic<int> won = 0;
  const std::vector<Token> tokens = store->tokens().IssueMany("ann", 1h, 100).value();
  for (const Token& token : tokens) {
    store->tokens().Consume(token, "ann", [&](const Outcome& outcome) { won += outcome.won(); });
  }
  store.reset();
  EXPECT_EQ(won, 100);
}

class KeyBehaviour : public StoreTest {
 protected:
  std::string Get(std::string_view key) { return keys.Get(key).value().value_or("(absent)"); }

  Keys keys = store->keys();
};
INSTANTIATE_TEST_SUITE_P(Each, KeyBehaviour, testing::ValuesIn(AllStores()));

TEST_P(KeyBehaviour, AClaimWinsOnceUntilItExpires) {
  EXPECT_EQ(CountWinners([&] { return keys.Claim("order", kForever).won(); }), 1);
  EXPECT_EQ(Get("order"), "1");
  EXPECT_EQ(Show(keys.Claim("brief", kBrief)), "won");
  OutlastBrief();
  EXPECT_EQ(Show(keys.Claim("brief", "again", 1h)), "won");
  EXPECT_EQ(Get("brief"), "again");
}

TEST_P(KeyBehaviour, ComparisonsChangeOnlyTheExpectedValue) {
  EXPECT_EQ(Show(keys.CompareAndSwap("k", "", "a")), "refused");
  ASSERT_TRUE(keys.Put("k", "").ok());
  EXPECT_EQ(Show(keys.CompareAndSwap("k", "", "a")), "won");
  EXPECT_EQ(Show(keys.CompareAndSwap("k", "", "b")), "refused");
  EXPECT_EQ(Show(keys.CompareAndDelete("k", "b")), "refused");
  EXPECT_EQ(Show(keys.CompareAndDelete("k", "a")), "won");
  EXPECT_EQ(Show(keys.Erase("k")), "refused");
}

TEST_P(KeyBehaviour, OneOfManyTakesAValue) {
  for (int round = 0; round < 20; ++round) {
    ASSERT_TRUE(keys.Put("k", "prize").ok());
    ASSERT_EQ(CountWinners([&] {
                const OutcomeOf<std::string> taken = keys.GetAndDelete("k");
                return taken.won() && taken.value() == "prize";
              }),
              1);
  }
}

TEST_P(KeyBehaviour, PutAndExpireSetTheDeadlineAndASwapKeepsIt) {
  ASSERT_TRUE(keys.Put("replaced", "a", kBrief).ok());
  ASSERT_TRUE(keys.Put("replaced", "b").ok());
  ASSERT_TRUE(keys.Put("shortened", "a", 1h).ok());
  EXPECT_EQ(Show(keys.Expire("shortened", kForever)), "won");
  EXPECT_EQ(Show(keys.Expire("shortened", kBrief)), "won");
  ASSERT_TRUE(keys.Put("swapped", "a", kBrief).ok());
  EXPECT_FALSE(keys.CompareAndSwap("swapped", "a", "b").error());
  OutlastBrief();
  EXPECT_EQ(Get("replaced"), "b");
  EXPECT_EQ(Get("shortened"), "(absent)");
  EXPECT_EQ(Get("swapped"), "(absent)");
  EXPECT_EQ(Show(keys.Expire("swapped", 1h)), "refused");
}

TEST_P(KeyBehaviour, AnyBytesMakeANameAndEachKindHasItsOwn) {
  const std::string large = "\0\r\n"s + std::string(3 << 20, '\xff');
  for (const std::string& name : {"{a}"s, "}{"s, "{}"s, "fence"s, "a b\r\n\0*"s}) {
    EXPECT_EQ(Show(keys.Claim(name, large)), "won");
    EXPECT_EQ(Show(store->records().Create(name, "v")), "won");
    EXPECT_EQ(Show(store->locks().Acquire(name, 1h)), "won");
    EXPECT_TRUE(keys.GetAndDelete(name).value() == large);
  }
  const Token token = Issue();
  EXPECT_EQ(Show(keys.Erase(token.ToString())), "refused");
}

TEST_P(KeyBehaviour, BadArgumentsAreErrors) {
  EXPECT_TRUE(absl::IsInvalidArgument(keys.Claim("", 1h).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(keys.Put("k", "v", 0ms)));
  EXPECT_TRUE(absl::IsInvalidArgument(
      Eventual<Outcome>([&](auto done) { keys.Claim("k", -1ms, std::move(done)); }).status()));
  EXPECT_EQ(Get("k"), "(absent)");
}

}  // namespace
}  // namespace once
