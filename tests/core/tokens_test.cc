#include <gtest/gtest.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <random>
#include <set>

#include "engine/token_draws.h"
#include "engine/tokens.h"
#include "support/fake_time.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;

template <typename Result>
concept PassesForAWin =
    std::is_constructible_v<bool, Result> || requires(Result result) { result.ok(); };
static_assert(!PassesForAWin<Outcome> && !PassesForAWin<OutcomeOf<std::string>>);

TEST(Outcome, OnlyAWinHasAnOkStatus) {
  EXPECT_TRUE(Outcome::Won().status().ok());
  EXPECT_FALSE(Outcome::Refused().status().ok());
  EXPECT_FALSE(Outcome(absl::OkStatus()).status().ok());
  EXPECT_THROW((void)OutcomeOf<int>::Refused().value(), std::bad_optional_access);
}

TEST(Token, TextHasTheBytesInOrder) {
  const Token token({0x01, 0x23, 0x45, 0x67, 0x89, 0xab, 0xcd, 0xef, 0xfe, 0xdc, 0xba, 0x98, 0x76,
                     0x54, 0x32, 0x10});
  EXPECT_EQ(token.ToString(), "01234567-89ab-cdef-fedc-ba9876543210");
  EXPECT_EQ(Token::Parse("01234567-89AB-cdef-FEDC-ba9876543210"), token);
}

TEST(Token, ParsesOnlyHexadecimalDigitsAndDashesInTheirPlaces) {
  const std::string good = "01234567-89ab-cdef-fedc-ba9876543210";
  for (std::size_t at = 0; at < good.size(); ++at) {
    for (int byte = 0; byte < 256; ++byte) {
      std::string text = good;
      text[at] = static_cast<char>(byte);
      EXPECT_EQ(Token::Parse(text).has_value(),
                good[at] == '-' ? byte == '-' : std::isxdigit(byte) != 0);
    }
  }
}

TEST(SipHash, AgreesWithOpenSsl) {
  const Bits secret{0x1122334455667788, 0x99aabbccddeeff00};
  std::size_t size = 8;
  const std::array params = {OSSL_PARAM_construct_size_t(OSSL_MAC_PARAM_SIZE, &size),
                             OSSL_PARAM_construct_end()};
  for (std::string text; text.size() < 40; text += static_cast<char>(text.size() * 37)) {
    std::uint64_t expected = 0;
    ASSERT_NE(EVP_Q_mac(nullptr, "SIPHASH", nullptr, nullptr, params.data(), &secret, sizeof secret,
                        reinterpret_cast<const unsigned char*>(text.data()), text.size(),
                        reinterpret_cast<unsigned char*>(&expected), size, nullptr),
              nullptr);
    EXPECT_EQ(SipHash(secret, text), expected);
  }
}

// On the system's clock a distant deadline takes the shortcut; on an injected one, the rules.
class TokensTest : public testing::TestWithParam<bool> {
 protected:
  FakeTime time_;
  Store store_ = GetParam() ? Store::InMemory({.shards = 4}) : StoreOn(time_, {.shards = 4});
  Tokens tokens_ = store_.tokens();
};
INSTANTIATE_TEST_SUITE_P(SystemClock, TokensTest, testing::Bool());

TEST_P(TokensTest, ATokenIsADistinctVersion4Uuid) {
  std::set<std::string> texts;
  const std::vector<Token> tokens = tokens_.IssueMany("a", 1h, 3000).value();
  for (const Token& token : tokens) texts.insert(token.ToString());
  EXPECT_EQ(texts.size(), 3000U);
  for (const std::string& text : texts) {
    EXPECT_EQ(text[14], '4');
    EXPECT_NE(std::string_view("89ab").find(text[19]), std::string_view::npos);
  }
}

TEST_P(TokensTest, WinsOnceInEitherLetterCase) {
  const std::string text = tokens_.Issue("user_001", 1h)->ToString();
  std::string upper = text;
  for (char& c : upper) c = static_cast<char>(std::toupper(c));
  EXPECT_TRUE(tokens_.Consume(upper, "user_001").won());
  EXPECT_TRUE(tokens_.Consume(text, "user_001").refused());
}

TEST_P(TokensTest, MalformedAndUnknownTokensAreRefused) {
  const std::string text = tokens_.Issue("a", 1h)->ToString();
  std::string neighbour = text;
  neighbour.back() = neighbour.back() == '0' ? '1' : '0';
  for (const std::string& bad :
       {std::string(), text + " ", text.substr(1), neighbour, Token().ToString()}) {
    EXPECT_TRUE(tokens_.Consume(bad, "a").refused());
  }
  EXPECT_EQ(store_.stats().refused, 5U);
}

TEST_P(TokensTest, AWrongOwnerNeitherSpendsNorDestroysIt) {
  for (std::string owner = "o"; owner.size() < 40; owner += 'o') {
    const Token token = tokens_.Issue(owner, 1h).value();
    for (const std::string& other : {owner + '\0', owner.substr(1), owner.substr(1) + "p"}) {
      EXPECT_TRUE(tokens_.Consume(token, other).refused());
    }
    EXPECT_TRUE(tokens_.Consume(token, owner).won());
  }
}

TEST_P(TokensTest, BadArgumentsAreErrorsAndIssueNothing) {
  for (const auto ttl : {0ms, -1ms, std::chrono::milliseconds::max()}) {
    EXPECT_TRUE(absl::IsInvalidArgument(tokens_.Issue("a", ttl).status()));
  }
  EXPECT_TRUE(absl::IsInvalidArgument(tokens_.Issue("", 1h).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(tokens_.IssueMany("a", 1h, SIZE_MAX).status()));
  const std::vector<Token> two(2);
  const std::vector<std::string_view> one = {"a"};
  EXPECT_TRUE(tokens_.ConsumeMany(two, one).at(1).error());
  EXPECT_EQ(store_.stats().tokens, 0U);
}

TEST_P(TokensTest, ABatchGivesAnOutcomeForEachTokenInOrder) {
  std::vector<Token> batch = tokens_.IssueMany("a", 1h, 100).value();
  batch.push_back(batch[7]);
  std::vector<std::string_view> owners(batch.size(), "a");
  owners[3] = "b";
  const std::vector<Outcome> outcomes = tokens_.ConsumeMany(batch, owners);
  for (std::size_t i = 0; i < batch.size(); ++i)
    EXPECT_EQ(outcomes.at(i).won(), i != 3 && i != 100);
  EXPECT_EQ(std::ranges::count_if(tokens_.ConsumeMany(batch, "a"), &Outcome::won), 1);
}

TEST_P(TokensTest, CallbacksGetTheSameResults) {
  Token token;
  tokens_.Issue("a", 1h, [&](const absl::StatusOr<Token>& issued) { token = issued.value(); });
  std::string results;
  const auto note = [&](const Outcome& outcome) { results += outcome.won() ? 'W' : 'R'; };
  tokens_.Consume(token, "b", note);
  tokens_.Consume(token.ToString(), "a", note);
  tokens_.Revoke(token, note);
  EXPECT_EQ(results, "RWR");
}

TEST_P(TokensTest, AgreeWithAPlainMap) {
  std::mt19937_64 random(7);
  const std::array<std::string, 3> owners = {"a", "user_001", "an owner of more than 8 bytes"};
  const std::array<std::chrono::milliseconds, 2> ttls = {1h, std::chrono::years(200)};
  std::vector<Token> issued = {Token()};
  std::map<Token, std::string> live;
  std::uint64_t consumed = 0;
  for (int i = 0; i < 20'000; ++i) {
    const std::string& owner = owners[random() % owners.size()];
    const Token token = issued[random() % issued.size()];
    if (const auto choice = random() % 10; choice < 2) {
      issued.push_back(tokens_.Issue(owner, ttls[random() % 20 / 19]).value());
      live[issued.back()] = owner;
    } else if (choice == 2) {
      ASSERT_EQ(tokens_.Revoke(token).won(), live.erase(token) == 1);
    } else {
      const bool wins = live.contains(token) && live[token] == owner;
      ASSERT_EQ(tokens_.Consume(token, owner).won(), wins);
      if (wins) consumed += live.erase(token);
    }
  }
  EXPECT_EQ(store_.stats().tokens, live.size());
  EXPECT_EQ(store_.stats().issued, issued.size() - 1);
  EXPECT_EQ(store_.stats().consumed, consumed);
}

TEST(TokenDraws, FindRoomInTheHomeBucketWithoutFavouringAnyBit) {
  constexpr int kTokens = 20'000;
  const Store store = MakeLocalStore(std::make_unique<Engine>(Options{.shards = 4}));
  Engine& engine = EngineOf(store);
  ASSERT_TRUE(store.tokens().IssueMany("a", 1h, 5000).ok());
  int full = 0;
  std::array<int, 128> ones{};
  for (int i = 0; i < kTokens; ++i) {
    const Token token = TokenDraws::OfThisThread().Next(engine.table());
    full += engine.table().SpotOf(TokenKey(engine, token).hash).home.summary->vacant() ? 0 : 1;
    for (std::size_t bit = 0; bit < ones.size(); ++bit) {
      ones[bit] += token.bytes()[bit / 8] >> (bit % 8) & 1;
    }
  }
  EXPECT_LE(full, 64);  // Two batches were drawn before the last tokens went in.
  const auto even = [](int count) { return count > kTokens * 0.45 && count < kTokens * 0.55; };
  EXPECT_EQ(std::ranges::count_if(ones, even), 122);
}

TEST(TokenDraws, AForkedChildDrawsNoneOfItsParents) {
  const Store store = MakeLocalStore(std::make_unique<Engine>(Options()));
  ASSERT_TRUE(store.tokens().Issue("a", 1h).ok());
  TokenDraws copy = TokenDraws::OfThisThread();
  std::set<Token> parents;
  while (parents.size() < 64) parents.insert(copy.Next(EngineOf(store).table()));
  const auto issue_in_child = [&] {
    const Store own = MakeLocalStore(std::make_unique<Engine>(Options()));
    for (int i = 0; i < 64; ++i) {
      if (parents.contains(own.tokens().Issue("a", 1h).value())) _exit(1);
    }
    _exit(0);
  };
  EXPECT_EXIT(issue_in_child(), testing::ExitedWithCode(0), "");
}

TEST(Clock, TwoOnOneThreadKeepTheirOwnTimes) {
  const Clock present(nullptr);
  Clock past(nullptr);
  past.Set(0);
  for (int i = 0; i < 50'000; ++i) {
    const Clock& clock = i % 8 < 4 ? present : past;
    const Millis before = clock.NowNanos() / Clock::kNanosPerMilli;
    const Millis now = clock.Now();
    ASSERT_GE(now, before);
    ASSERT_LE(now, clock.NowNanos() / Clock::kNanosPerMilli);
  }
}

TEST(Deadlines, ATokenLastsItsTtlAndAtMostAMillisecondMore) {
  FakeTime time;
  const Store store = StoreOn(time);
  for (const auto ttl :
       std::initializer_list<std::chrono::milliseconds>{1ms, 33ms, 5min, std::chrono::years(30)}) {
    time.Advance(999us);
    const std::vector<Token> tokens = store.tokens().IssueMany("a", ttl, 2).value();
    time.Advance(ttl);
    EngineOf(store).Tidy();
    EXPECT_TRUE(store.tokens().Consume(tokens[0], "a").won());
    time.Advance(1ms);
    EXPECT_TRUE(store.tokens().Consume(tokens[1], "a").refused());
  }
}

TEST(Deadlines, TheShortcutRefusesAnExpiredToken) {
  // With no housekeeping, the token is still in the table.
  const Store store = MakeLocalStore(std::make_unique<Engine>(Options()));
  const std::vector<Token> tokens = store.tokens().IssueMany("a", 1ms, 20).value();
  const auto late = std::chrono::steady_clock::now() + 3ms;
  while (std::chrono::steady_clock::now() < late) continue;
  for (const Token& token : tokens) EXPECT_TRUE(store.tokens().Consume(token, "a").refused());
  EXPECT_TRUE(std::ranges::all_of(store.tokens().ConsumeMany(tokens, "a"), &Outcome::refused));
}

TEST(Deadlines, FollowElapsedTimeWhenTheWallClockJumps) {
  FakeTime time;
  const Store store = StoreOn(time);
  const std::vector<Token> tokens = store.tokens().IssueMany("a", 1min, 2).value();
  time.StepWallClock(24h);
  EngineOf(store).Tidy();
  EXPECT_EQ(EngineOf(store).clock().WallOffset(), 86'400'000);
  EXPECT_TRUE(store.tokens().Consume(tokens[0], "a").won());
  time.StepWallClock(-48h);
  time.Advance(61s);
  EXPECT_TRUE(store.tokens().Consume(tokens[1], "a").refused());
}

}  // namespace
}  // namespace once::internal
