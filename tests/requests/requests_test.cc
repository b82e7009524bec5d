#include <atomic>
#include <stdexcept>
#include <thread>
#include <vector>

#include "absl/strings/ascii.h"
#include "requests/fixture.h"

namespace once {
namespace {

using RequestsTest = StoreFixture;

TEST_F(RequestsTest, ARetryGetsTheFirstResponse) {
  const Answer first = Charge(Pay(), std::string("a\0b", 3));
  EXPECT_EQ(first.kind, Kind::kRan);
  EXPECT_TRUE(first.status.ok());
  const Answer retry = Charge(Pay(), "other");
  EXPECT_EQ(retry.kind, Kind::kReplayed);
  EXPECT_EQ(retry.response, std::string("a\0b", 3));
  EXPECT_EQ(charges, 1);
  EXPECT_EQ(store.stats().replayed, 1);
}

TEST_F(RequestsTest, AnEmptyResponseIsNotAMissingOne) {
  ASSERT_EQ(Charge(Pay(), "").kind, Kind::kRan);
  EXPECT_EQ(Charge(Pay()).response, "");
}

TEST_F(RequestsTest, OfParallelDuplicatesOneRunsAndAllGetItsResponse) {
  std::atomic<int> runs = 0;
  std::vector<std::jthread> threads;
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([&] {
      for (int n = 0; n < 100; ++n) {
        const std::string key = std::to_string(n);
        Request request = Pay(key);
        request.wait = 5min;
        const Answer answer = store.requests().Run(request, [&] {
          ++runs;
          std::this_thread::yield();
          return Report::Done(key);
        });
        EXPECT_EQ(answer.response, key);
      }
    });
  }
  threads.clear();
  EXPECT_EQ(runs, 100);
}

TEST_F(RequestsTest, ALapsedLeaseIsUnknownAndTakeoverIsOptIn) {
  RequestGuard slow = Start(Pay());
  Request again = Pay();
  again.takeover = true;
  time.Advance(30s);
  EXPECT_EQ(Charge(again).kind, Kind::kRunning);
  time.Advance(1ms);
  EXPECT_EQ(Charge(Pay()).kind, Kind::kUnknown);
  EXPECT_TRUE(slow.Renew(1s).refused());
  time.Advance(24h * 3650);
  internal::EngineOf(store).Tidy();
  EXPECT_EQ(Charge(Pay()).kind, Kind::kUnknown);
  EXPECT_EQ(charges, 0);
  EXPECT_EQ(Charge(again).kind, Kind::kRan);
}

TEST_F(RequestsTest, TheLeaseIsSeparateFromTheRetention) {
  RequestGuard guard = Start(Pay());
  time.Advance(10s);
  EXPECT_EQ(Charge(Pay()).lease_left, 20s);
  ASSERT_TRUE(guard.Renew(1min).won());
  time.Advance(59s);
  EXPECT_EQ(Charge(Pay()).kind, Kind::kRunning);
  time.Advance(1h);
  EXPECT_EQ(Charge(Pay()).kind, Kind::kUnknown);
  ASSERT_TRUE(guard.Complete("late").won());
  time.Advance(24h);
  EXPECT_EQ(Charge(Pay()).response, "late");
  time.Advance(1ms);
  EXPECT_EQ(Charge(Pay()).kind, Kind::kRan);
}

TEST_F(RequestsTest, AnExceptionDoesNotRelease) {
  const auto work = []() -> Report { throw std::runtime_error("the receipt failed"); };
  EXPECT_THROW(static_cast<void>(store.requests().Run(Pay(), work)), std::runtime_error);
  EXPECT_EQ(Charge(Pay()).kind, Kind::kUnknown);
  EXPECT_EQ(charges, 0);
}

TEST_F(RequestsTest, TheHandlerCanReleaseAndTheFingerprintIsForgotten) {
  const Answer answer = store.requests().Run(Pay(), [] { return Report::NothingHappened("busy"); });
  EXPECT_EQ(answer.kind, Kind::kNothingHappened);
  EXPECT_EQ(answer.response, "busy");
  EXPECT_EQ(store.stats().requests, 0);
  Request corrected = Pay();
  corrected.fingerprint = "11 EUR";
  EXPECT_EQ(Charge(corrected).kind, Kind::kRan);
}

TEST_F(RequestsTest, AHolderThatWasTakenOverIsRefusedAndItsSuccessorUntouched) {
  std::optional<RequestGuard> dropped = Start(Pay());
  Request again = Pay();
  again.takeover = true;
  time.Advance(1min);
  RequestGuard a = Start(again);
  time.Advance(1min);
  RequestGuard b = Start(again);
  EXPECT_GT(b.fence(), a.fence());
  dropped.reset();
  EXPECT_TRUE(a.Renew(1h).refused());
  EXPECT_TRUE(a.Complete("a").refused());
  EXPECT_TRUE(a.Release().refused());
  EXPECT_EQ(Charge(Pay()).lease_left, 30s);
  EXPECT_TRUE(b.Complete("b").won());
  EXPECT_EQ(Charge(Pay()).response, "b");
  EXPECT_EQ(store.stats().stale_completions, 1);
}

TEST_F(RequestsTest, ADoneRecordNeverChanges) {
  RequestGuard guard = Start(Pay());
  time.Advance(1min);
  ASSERT_TRUE(guard.Complete("first").won());
  EXPECT_TRUE(guard.Complete("second").won());
  EXPECT_TRUE(guard.Release().refused());
  EXPECT_TRUE(guard.Renew(1s).refused());
  EXPECT_TRUE(store.requests().ResolveAsRetry("alice", "k", guard.fence()).refused());
  Request again = Pay();
  again.takeover = true;
  EXPECT_EQ(Charge(again).response, "first");
}

TEST_F(RequestsTest, WorkThatCouldNotBeRecordedStillGivesItsResponse) {
  const Answer answer = store.requests().Run(Pay(), [&](std::uint64_t fence) {
    time.Advance(1min);
    EXPECT_TRUE(store.requests().ResolveAsDone("alice", "k", fence, "by hand").won());
    return Report::Done("paid");
  });
  EXPECT_EQ(answer.kind, Kind::kRanUnrecorded);
  EXPECT_EQ(answer.response, "paid");
  EXPECT_FALSE(answer.status.ok());
  EXPECT_EQ(Charge(Pay()).response, "by hand");
}

TEST_F(RequestsTest, OneTenantNeverGetsAnothersResponse) {
  ASSERT_EQ(Charge({.scope = "a", .key = "b:c", .fingerprint = ""}).kind, Kind::kRan);
  EXPECT_EQ(Charge({.scope = "a:b", .key = "c", .fingerprint = ""}).kind, Kind::kRan);
  EXPECT_EQ(Charge({.scope = "b", .key = "b:c", .fingerprint = ""}).kind, Kind::kRan);
}

TEST_F(RequestsTest, AnotherPayloadIsAMismatchInEveryState) {
  Request other = Pay();
  other.fingerprint = "99 EUR";
  other.takeover = true;
  RequestGuard guard = Start(Pay());
  EXPECT_EQ(Charge(other).kind, Kind::kMismatch);
  time.Advance(1min);
  EXPECT_EQ(Charge(other).kind, Kind::kMismatch);
  ASSERT_TRUE(guard.Complete("paid").won());
  EXPECT_EQ(Charge(other).kind, Kind::kMismatch);
  EXPECT_EQ(Charge(other).response, std::nullopt);
  EXPECT_EQ(store.stats().mismatched, 4);
}

TEST_F(RequestsTest, AnEmptyKeyOrAnyOtherBadArgumentIsAnErrorAndChangesNothing) {
  const std::string longest(Request::kMaxTextBytes, 'x');
  const std::string too_long = longest + "x";
  std::vector<std::pair<std::string, Request>> cases;
  const auto with = [&](const char* name) -> Request& {
    return cases.emplace_back(name, Pay()).second;
  };
  with("key").key = "";
  with("key").key = too_long;
  with("scope").scope = "";
  with("scope").scope = too_long;
  with("fingerprint").fingerprint = too_long;
  with("note").note = too_long;
  with("lease").lease = 0ms;
  with("lease").lease = std::chrono::milliseconds::max();
  with("keep").keep = -1ms;
  with("wait").wait = -1ms;
  with("wait").wait = 25h;
  for (const auto& [name, request] : cases) {
    const Answer answer = Charge(request);
    EXPECT_EQ(answer.kind, Kind::kError);
    EXPECT_TRUE(absl::IsInvalidArgument(answer.status));
    EXPECT_EQ(answer.status.message().substr(0, name.size()), name);
  }
  EXPECT_EQ(charges, 0);
  EXPECT_EQ(store.stats().requests, 0);
  EXPECT_TRUE(Start(Pay()).Renew(0ms).error());
  ASSERT_EQ(Charge({longest, longest, longest, longest}).kind, Kind::kRan);
  EXPECT_EQ(Charge({longest, longest, longest, longest}).response, "paid");
}

TEST_F(RequestsTest, AResponseTooLargeToKeepIsDoneWithoutABody) {
  const Answer first = Charge(Pay(), std::string(Request::kMaxResponseBytes + 1, 'x'));
  EXPECT_EQ(first.kind, Kind::kRan);
  EXPECT_EQ(first.response->size(), Request::kMaxResponseBytes + 1);
  const Answer retry = Charge(Pay());
  EXPECT_EQ(retry.kind, Kind::kReplayed);
  EXPECT_EQ(retry.response, std::nullopt);
}

TEST_F(RequestsTest, AFullStoreEvictsNothingAndStillFinishesWhatStarted) {
  Reopen({.max_memory_bytes = 1 << 20});
  ASSERT_EQ(Charge(Pay("done")).kind, Kind::kRan);
  RequestGuard completed = Start(Pay("completed"));
  RequestGuard released = Start(Pay("released"));
  const std::string token = store.tokens().Issue("alice", 5min)->ToString();
  for (int n = 0; store.keys().Claim(std::to_string(n), kForever).won(); ++n) {
  }
  EXPECT_TRUE(absl::IsResourceExhausted(Charge(Pay("new")).status));
  EXPECT_EQ(Charge(Pay("done")).response, "paid");
  EXPECT_EQ(Charge(Pay("completed")).kind, Kind::kRunning);
  EXPECT_TRUE(completed.Renew(1min).won());
  EXPECT_TRUE(completed.Complete(std::string(1000, 'x')).won());
  EXPECT_EQ(Charge(Pay("completed")).kind, Kind::kReplayed);
  EXPECT_EQ(Charge(Pay("completed")).response, std::nullopt);
  EXPECT_TRUE(released.Release().won());
  EXPECT_TRUE(store.tokens().Consume(token, "alice").won());
  EXPECT_EQ(charges, 1);
}

TEST_F(RequestsTest, AGuardMovesBetweenThreadsAndLeavesNothingBehind) {
  RequestGuard guard = Start(Pay());
  RequestGuard other = Start(Pay("overwritten"));
  other = std::move(guard);
  EXPECT_EQ(Charge(Pay("overwritten")).kind, Kind::kUnknown);
  EXPECT_TRUE(guard.Release().error());  // NOLINT(bugprone-use-after-move)
  std::jthread([moved = std::move(other)]() mutable { EXPECT_TRUE(moved.Complete("paid").won()); });
  EXPECT_EQ(Charge(Pay()).response, "paid");
}

TEST_F(RequestsTest, ADuplicateWaitsWithoutBlockingItsCaller) {
  RequestGuard guard = Start(Pay());
  std::future<Admission> duplicate;
  {
    std::string key = "k";
    Request request = Pay(key);
    request.wait = 5min;
    store.requests().Begin(request, Into(duplicate));
    key = "x";
  }
  EXPECT_EQ(duplicate.wait_for(5ms), std::future_status::timeout);
  std::future<Outcome> completed;
  guard.Complete("paid", Into(completed));
  EXPECT_TRUE(completed.get().won());
  EXPECT_EQ(duplicate.get().answer.response, "paid");
}

TEST_F(RequestsTest, AWaitIsBoundedAndAReleasePassesTheWorkOn) {
  RequestGuard guard = Start(Pay());
  Request request = Pay();
  request.wait = 5ms;
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(Charge(request).kind, Kind::kRunning);
  EXPECT_GE(std::chrono::steady_clock::now() - start, 5ms);
  std::future<Admission> duplicate;
  store.requests().Begin(request, Into(duplicate));
  EXPECT_FALSE(duplicate.get().guard);

  request.wait = 5min;
  store.requests().Begin(request, Into(duplicate));
  ASSERT_TRUE(guard.Release().won());
  EXPECT_TRUE(duplicate.get().guard);
}

class IssuedTest : public StoreFixture {
 protected:
  static Request Submit(std::string_view text) {
    Request request = Pay(text);
    request.issued = true;
    return request;
  }

  std::string token = store.tokens().Issue("alice", 5min)->ToString();
};

TEST_F(IssuedTest, TheTokenIsSpentAndADoubleClickGetsTheFirstResponse) {
  EXPECT_EQ(Charge(Submit(absl::AsciiStrToUpper(token))).kind, Kind::kRan);
  EXPECT_TRUE(store.tokens().Consume(token, "alice").refused());
  time.Advance(1h);
  EXPECT_EQ(Charge(Submit(token)).response, "paid");
  time.Advance(24h);
  EXPECT_EQ(Charge(Submit(token)).kind, Kind::kInvalid);
  EXPECT_EQ(charges, 1);
}

TEST_F(IssuedTest, AForgedStolenSpentOrExpiredTokenNeverRuns) {
  EXPECT_EQ(Charge(Submit("nonsense")).kind, Kind::kInvalid);
  EXPECT_EQ(Charge(Submit("3f2b8c1e-7a4d-4e9b-a1c6-5d0e8f7b2a93")).kind, Kind::kInvalid);
  Request stolen = Submit(token);
  stolen.scope = "mallory";
  EXPECT_EQ(Charge(stolen).kind, Kind::kInvalid);
  EXPECT_TRUE(store.tokens().Consume(token, "alice").won());
  EXPECT_EQ(Charge(Submit(token)).kind, Kind::kInvalid);
  const std::string old = store.tokens().Issue("alice", 1s)->ToString();
  time.Advance(2s);
  EXPECT_EQ(Charge(Submit(old)).kind, Kind::kInvalid);
  EXPECT_EQ(charges, 0);
  EXPECT_EQ(store.stats().requests, 0);
}

TEST_F(IssuedTest, AKeyOfTheClientsChoiceDoesNotPassForAToken) {
  Start(Pay("chosen"));
  Request request = Submit("chosen");
  request.takeover = true;
  EXPECT_EQ(Charge(request).kind, Kind::kInvalid);
}

TEST_F(IssuedTest, AReleasedTokenCanBeRevoked) {
  ASSERT_TRUE(Start(Submit(token)).Release().won());
  EXPECT_TRUE(store.tokens().Revoke(*Token::Parse(token)).won());
  EXPECT_EQ(Charge(Submit(token)).kind, Kind::kInvalid);
}

TEST_F(IssuedTest, ResolvingAsRetryGivesTheTokenBackToItsOwnerForOneUse) {
  Request request = Submit(token);
  request.scope = "an owner with a long name";
  request.key = store.tokens().Issue(request.scope, 5min)->ToString();
  const std::uint64_t fence = Start(request).fence();
  ASSERT_TRUE(store.requests().ResolveAsRetry(request.scope, request.key, fence).won());
  EXPECT_TRUE(store.tokens().Consume(request.key, "alice").refused());
  EXPECT_TRUE(store.tokens().Consume(request.key, request.scope).won());
  EXPECT_EQ(Charge(request).kind, Kind::kInvalid);
}

TEST_F(IssuedTest, ReleasingAKeyThatOnlyLooksLikeATokenIssuesNothing) {
  ASSERT_TRUE(store.tokens().Consume(token, "alice").won());
  ASSERT_TRUE(Start(Pay(token)).Release().won());
  EXPECT_TRUE(store.tokens().Consume(token, "alice").refused());
}

TEST_F(IssuedTest, AReleasedTokenMayBeginAgainUntilItsOriginalDeadline) {
  time.Advance(4min);
  ASSERT_TRUE(Start(Submit(token)).Release().won());
  EXPECT_EQ(store.requests().Inspect("alice", token).value(), std::nullopt);
  time.Advance(1min);
  Request corrected = Submit(token);
  corrected.fingerprint = "11 EUR";
  ASSERT_TRUE(Start(corrected).Release().won());
  time.Advance(1ms);
  EXPECT_EQ(Charge(Submit(token)).kind, Kind::kInvalid);
}

}  // namespace
}  // namespace once
