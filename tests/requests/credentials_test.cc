// Tickets and codes on an exact clock, in a full store, and without memory.

#include <array>
#include <new>
#include <set>
#include <string>

#include "absl/strings/escaping.h"
#include "base/random.h"
#include "base/secrets.h"
#include "fixture.h"
#include "support/credentials.h"
#include "support/failing_allocations.h"

namespace once {
namespace {

constexpr std::chrono::days kMonth(30);

class CredentialTest : public StoreFixture {
 protected:
  std::string Ticket(std::chrono::milliseconds ttl, std::string_view subject = "ann") {
    return store.tickets().Issue("p", subject, ttl).value();
  }
  std::string Redeem(std::string_view ticket) { return Words(store.tickets().Redeem("p", ticket)); }
  std::string Next(std::string_view ticket, std::chrono::milliseconds ttl) {
    return store.tickets().Rotate("p", ticket, ttl).value().successor;
  }
  IssuedCode Code(const CodeOptions& options = {}) {
    return store.codes().Issue("p", "ann", options);
  }
  std::string Verify(std::string_view typed = "") {
    return Words(store.codes().Verify("p", "ann", typed));
  }
  // Returns how long the lockout is.
  std::chrono::milliseconds LockOut() {
    EXPECT_TRUE(Code({.attempts = 1, .resend = 0s}).won());
    EXPECT_EQ(Verify(), "wrong 0");
    return Code().wait();
  }
  std::uint64_t BytesAfter(std::chrono::milliseconds span) {
    time.Advance(span);
    internal::EngineOf(store).Tidy();
    return store.stats().memory_bytes;
  }
};

TEST_F(CredentialTest, TicketsAreUrlSafeAndShareNoCharacterForOneSubject) {
  std::array<std::set<char>, 40> seen;
  for (int i = 0; i < 2000; ++i) {
    const std::string ticket = Ticket(1h);
    ASSERT_EQ(ticket.size(), seen.size());
    for (std::size_t at = 0; at < seen.size(); ++at) seen[at].insert(ticket[at]);
  }
  for (const std::set<char>& characters : seen) {
    EXPECT_EQ(std::string(characters.begin(), characters.end()),
              "-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz");
  }
}

TEST_F(CredentialTest, TheRandomPoolKeepsNoCopyOfASecret) {
  internal::RandomPool& pool = internal::RandomPool::OfThisThread();
  const internal::Bits secret = pool.NextSecret();
  const std::string_view memory(reinterpret_cast<const char*>(&pool), sizeof pool);
  EXPECT_EQ(memory.find({reinterpret_cast<const char*>(&secret), sizeof secret}), memory.npos);
}

TEST_F(CredentialTest, AnExpiredTicketIsNoReuseAndLeavesItsChainAlone) {
  const std::string first = Ticket(1min);
  const std::string second = Next(first, 2min);
  const std::string third = Next(second, 1h);
  time.Advance(2min + 1ms);
  EXPECT_EQ(Redeem(first), "invalid");
  EXPECT_EQ(Redeem(second), "invalid");
  EXPECT_EQ(Redeem(third), "won ann ");
  time.Advance(58min - 1ms);
  EXPECT_EQ(Redeem(third), "reused ann");
  time.Advance(1ms);
  EXPECT_EQ(Redeem(third), "invalid");
}

TEST_F(CredentialTest, TheFirstRotationFixesAGraceOfTenSeconds) {
  const std::string first = Ticket(1h);
  const std::string second = Next(first, 1h);
  time.Advance(10s - 1ms);
  EXPECT_EQ(store.tickets().Rotate("p", first, 5h, 1h).value().successor, second);
  time.Advance(1ms);
  EXPECT_EQ(Words(store.tickets().Rotate("p", first, 1h, 1h)), "reused ann");
  EXPECT_EQ(Redeem(second), "invalid");
}

TEST_F(CredentialTest, AChainStaysSmallForAYearAndThenGoes) {
  std::string older;
  std::string newest = Next(Ticket(kMonth), kMonth);
  const std::uint64_t bytes = BytesAfter(0s);
  for (int hour = 0; hour < 365 * 24; ++hour) {
    time.Advance(1h);
    newest = Next(newest, kMonth);
    if (hour == 350 * 24) older = newest;
  }
  EXPECT_LE(BytesAfter(0s), bytes);
  EXPECT_EQ(Redeem(older), "reused ann");
  EXPECT_EQ(Redeem(newest), "invalid");
  EXPECT_EQ(store.stats().tickets_rotated, 365 * 24 + 1);
  EXPECT_EQ(BytesAfter(kMonth + 1s), 0);
}

TEST_F(CredentialTest, GuessesAndRevocationsOfStrangersStoreNothing) {
  EXPECT_EQ(Verify("123456"), "invalid");
  EXPECT_EQ(Redeem(std::string(40, 'A')), "invalid");
  EXPECT_TRUE(store.tickets().RevokeAll("ann").ok());
  EXPECT_TRUE(store.tickets().Revoke("p", "ann").ok());
  EXPECT_EQ(BytesAfter(0s), 0);
}

TEST_F(CredentialTest, CodesHaveTheStatedDefaults) {
  ASSERT_TRUE(Code().won());
  time.Advance(30s - 1ms);
  EXPECT_EQ(Code().wait(), 1ms);
  time.Advance(1ms);
  const std::string code = Code().value();
  time.Advance(10min);
  EXPECT_EQ(Verify(), "wrong 4");
  time.Advance(1ms);
  EXPECT_EQ(Verify(code), "invalid");
  EXPECT_TRUE(Code().won());
  EXPECT_TRUE(Code({.resend = 0s}).won());
}

TEST_F(CredentialTest, DigitsAreUniform) {
  std::array<std::array<int, 10>, 6> counts{};
  for (int i = 0; i < 5000; ++i) {
    const std::string code = Code({.resend = 0s}).value();
    for (std::size_t at = 0; at < counts.size(); ++at) ++counts[at].at(code.at(at) - '0');
  }
  for (const auto& position : counts) {
    for (const int count : position) EXPECT_NEAR(count, 500, 150);  // Seven standard deviations.
  }
}

TEST_F(CredentialTest, FailuresOutlastTheCodeByThirtyDays) {
  ASSERT_TRUE(Code().won());
  EXPECT_EQ(Verify(), "wrong 4");
  EXPECT_GT(BytesAfter(kMonth - 1ms), 0);
  ASSERT_TRUE(Code().won());
  EXPECT_EQ(Verify(), "wrong 3");
  time.Advance(kMonth - 1ms);
  ASSERT_TRUE(Code().won());
  time.Advance(1ms);
  EXPECT_EQ(Verify(), "wrong 4");
  EXPECT_EQ(BytesAfter(kMonth + 1s), 0);
}

TEST_F(CredentialTest, LockoutsDoubleUntilAWinOrAQuietMonth) {
  for (const auto length : {15min, 30min, 60min}) {
    EXPECT_EQ(LockOut(), length);
    time.Advance(length - 1ms);
    EXPECT_EQ(Verify(), "locked 1");
    time.Advance(1ms);
  }
  EXPECT_EQ(Verify(Code().value()), "won");
  EXPECT_EQ(LockOut(), 15min);
  time.Advance(kMonth - 1ms);
  EXPECT_EQ(LockOut(), 30min);
  time.Advance(kMonth);
  EXPECT_EQ(LockOut(), 15min);
}

TEST_F(CredentialTest, AFullStoreRefusesOnlyWhatGrowsIt) {
  Reopen({.max_memory_bytes = 1 << 20, .shards = 4});
  const std::string redeemed = Ticket(1h);
  const std::string unrotated = Ticket(1h);
  const std::string stolen = Ticket(1h, "bob");
  const std::string successor = Next(Next(stolen, 1h), 1h);
  const std::string code = Code().value();
  for (int i = 0; store.tickets().Issue("p", std::to_string(i), 1h).ok();) ++i;
  while (store.tokens().Issue("filler", 1h).ok()) {
  }
  EXPECT_TRUE(
      absl::IsResourceExhausted(store.tickets().Issue("p", "ann", 1h, {.replace = true}).status()));
  EXPECT_TRUE(absl::IsResourceExhausted(store.codes().Issue("p", "bob").status()));
  EXPECT_TRUE(absl::IsResourceExhausted(store.tickets().Rotate("p", unrotated, 1h).status()));
  const std::string newest = Next(successor, 1h);
  EXPECT_EQ(Verify(), "wrong 4");
  EXPECT_EQ(Verify(), "wrong 3");
  EXPECT_EQ(Verify(code), "won");
  EXPECT_EQ(Redeem(redeemed), "won ann ");
  EXPECT_EQ(Redeem(stolen), "reused bob");
  EXPECT_EQ(Redeem(newest), "invalid");
  EXPECT_TRUE(store.tickets().RevokeAll("ann").ok());
  EXPECT_EQ(Redeem(unrotated), "invalid");
}

TEST_F(CredentialTest, ACallThatRunsOutOfMemorySpendsNothing) {
  const std::string subject(2000, 's');
  const std::string ticket = Ticket(1h, subject);
  std::optional<Redemption> rotated;
  int allowed = 0;
  for (; !rotated; ++allowed) {
    ASSERT_TRUE(store.tickets().Peek("p", ticket).valid());
    try {
      const testing::FailingAllocations failing(allowed);
      rotated = store.tickets().Rotate("p", ticket, 1h, 0s);
    } catch (const std::bad_alloc&) {
      continue;
    }
  }
  EXPECT_GT(allowed, 1);
  EXPECT_TRUE(store.tickets().Peek("p", rotated.value().value().successor).valid());
}

// One shard grows many times, each time at one of the three entries of an issue.
TEST_F(CredentialTest, AnIssueThatRunsOutOfMemoryLeavesNothing) {
  Reopen({.shards = 1});
  int failures = 0;
  for (int i = 0; i < 2000; ++i) {
    const std::string subject = std::to_string(i);
    const std::uint64_t bytes = store.stats().memory_bytes;
    std::string ticket;
    for (int allowed = 0; ticket.empty(); ++allowed) {
      ASSERT_EQ(store.stats().memory_bytes, bytes);
      try {
        const testing::FailingAllocations failing(allowed);
        ticket = Ticket(1h, subject);
      } catch (const std::bad_alloc&) {
        failures += allowed > 0 ? 1 : 0;  // The first allocation is the ticket's text.
      }
    }
    ASSERT_TRUE(store.tickets().Peek("p", ticket).valid());
  }
  EXPECT_GT(failures, 0);
}

TEST(Secrets, TheHmacIsThatOfRfc4231) {
  const internal::Digest mac = internal::HmacSha256("Jefe", "what do ya want for nothing?");
  EXPECT_EQ(absl::BytesToHexString({mac.data(), mac.size()}),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
}

}  // namespace
}  // namespace once
