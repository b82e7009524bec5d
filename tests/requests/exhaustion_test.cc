// Requests and locks when the store is full, or the system refuses memory or a thread.

#include <pthread.h>

#include <optional>
#include <vector>

#include "requests/fixture.h"
#include "support/failing_allocations.h"

namespace once {
namespace {

using testing::FailingAllocations;

class FullStoreTest : public StoreFixture {
 protected:
  static constexpr std::size_t kLimit = 1 << 20;

  FullStoreTest() { Reopen({.max_memory_bytes = kLimit}); }

  // Returns their fencing numbers. Their keys count from 0.
  std::vector<std::uint64_t> FillWithAbandonedRequests() {
    std::vector<std::uint64_t> fences;
    while (auto guard = store.requests().Begin(Pay(std::to_string(fences.size()))).guard) {
      fences.push_back(guard->fence());
    }
    for (int n = 0; store.keys().Claim(std::to_string(n), kForever).won();) ++n;
    return fences;
  }
  static Request Submit(const Token& token) {
    Request request = Pay(token.ToString());
    request.issued = true;
    return request;
  }
  void ExpectWithinTheReserve() {
    EXPECT_LE(store.stats().memory_bytes, kLimit + kLimit / 16 + 1024);
    EXPECT_TRUE(absl::IsResourceExhausted(Charge(Pay("new")).status));
  }
};

TEST_F(FullStoreTest, AnOperatorResolvesAbandonedRequests) {
  const std::vector<std::uint64_t> fences = FillWithAbandonedRequests();
  const std::string response(1000, 'r');
  EXPECT_TRUE(store.requests().ResolveAsDone("alice", "0", fences[0], response).won());
  EXPECT_EQ(Charge(Pay("0")).response, response);
  for (std::size_t n = 1; n < 100; ++n) {
    EXPECT_TRUE(store.requests().ResolveAsRetry("alice", std::to_string(n), fences[n]).won());
  }
  EXPECT_EQ(Charge(Pay("1")).kind, Kind::kRan);
}

TEST_F(FullStoreTest, ResolvingLeavesResponsesOutRatherThanGrowWithoutBound) {
  const std::vector<std::uint64_t> fences = FillWithAbandonedRequests();
  const std::string response(1000, 'r');
  for (std::size_t n = 0; n < fences.size(); ++n) {
    ASSERT_TRUE(
        store.requests().ResolveAsDone("alice", std::to_string(n), fences[n], response).won());
    ASSERT_EQ(Charge(Pay(std::to_string(n))).kind, Kind::kReplayed);
  }
  ExpectWithinTheReserve();
}

TEST_F(FullStoreTest, AValidTokenBeginsAndBeginsAgainAfterARelease) {
  const Token token = store.tokens().Issue("alice", 5min).value();
  FillWithAbandonedRequests();
  EXPECT_EQ(Charge(Submit(Token())).kind, Kind::kInvalid);
  EXPECT_TRUE(Start(Submit(token)).Release().won());
  EXPECT_EQ(Charge(Submit(token)).kind, Kind::kRan);
  EXPECT_EQ(Charge(Submit(token)).kind, Kind::kReplayed);
}

TEST_F(FullStoreTest, TokensDoNotGrowItWithoutBoundAndOneThatIsTurnedAwayIsKept) {
  const std::vector<Token> tokens = store.tokens().IssueMany("alice", 5min, 1000).value();
  FillWithAbandonedRequests();
  for (const Token& token : tokens) {
    Request request = Submit(token);
    request.note = std::string(4000, 'n');
    static_cast<void>(Charge(request));
  }
  EXPECT_GT(charges, 0);
  ExpectWithinTheReserve();
  EXPECT_TRUE(store.tokens().Consume(tokens.back(), "alice").won());
}

using SystemRefusalTest = StoreFixture;

TEST_F(SystemRefusalTest, AGuardThatGoesWithoutMemoryLapsesWithItsLease) {
  const Request request = Pay(std::string(4000, 'k'));
  Request large = request;
  large.note = request.key;
  std::optional<RequestGuard> guard = Start(large);
  {
    const FailingAllocations failing(0);
    guard.reset();
    EXPECT_TRUE(failing.failed());
  }
  EXPECT_EQ(Charge(request).kind, Kind::kRunning);
  time.Advance(1min);
  EXPECT_EQ(Charge(request).kind, Kind::kUnknown);
}

TEST_F(SystemRefusalTest, AWaitEndsWithAnErrorWhenTheTimersThreadGetsNoMemory) {
  const Lease held = store.locks().Acquire("job", 10s).value();
  const auto on_the_timer = [&](auto step) {
    std::future<bool> ran;
    store.backend().timer().After(0ms, [step, done = Into(ran)](bool due) mutable {
      step();
      done(due);
    });
    ASSERT_TRUE(ran.get());
  };
  for (int allowed = 0; allowed < 8; ++allowed) {
    std::optional<FailingAllocations> failing;
    on_the_timer([&] { failing.emplace(allowed); });
    std::future<OutcomeOf<Lease>> waiter;
    store.locks().Acquire("job", 10s, 1h, Into(waiter));
    EXPECT_TRUE(absl::IsUnavailable(waiter.get().status()));
    on_the_timer([&] { failing.reset(); });
  }
}

TEST_F(SystemRefusalTest, AWaitEndsWithAnErrorWhenTheTimersThreadCannotStart) {
  const Lease held = store.locks().Acquire("job", 10s).value();
  pthread_attr_t usual;
  pthread_attr_t impossible;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, std::size_t{1} << 60);
  ASSERT_EQ(pthread_setattr_default_np(&impossible), 0);
  std::future<OutcomeOf<Lease>> waiter;
  store.locks().Acquire("job", 10s, 1h, Into(waiter));
  pthread_setattr_default_np(&usual);
  EXPECT_TRUE(absl::IsUnavailable(waiter.get().status()));

  store.locks().Acquire("job", 10s, 1h, Into(waiter));
  time.Advance(1min);
  EXPECT_TRUE(waiter.get().won());
}

TEST_F(SystemRefusalTest, ACallWithACallbackEitherThrowsOrAnswersOnce) {
  const std::vector<Token> tokens(3);
  int errors = 0;
  for (int allowed = 0; allowed < 10; ++allowed) {
    int answers = 0;
    std::vector<Outcome> outcomes;
    try {
      const FailingAllocations failing(allowed);
      store.tokens().ConsumeMany(tokens, "alice", [&](std::vector<Outcome> given) {
        ++answers;
        outcomes = std::move(given);
      });
    } catch (const std::bad_alloc&) {
      EXPECT_EQ(answers, 0);
      continue;
    }
    EXPECT_EQ(answers, 1);
    ASSERT_EQ(outcomes.size(), 3);
    if (outcomes.back().error()) ++errors;
  }
  EXPECT_GT(errors, 0);
}

}  // namespace
}  // namespace once
