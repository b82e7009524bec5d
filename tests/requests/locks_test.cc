#include <sys/wait.h>
#include <unistd.h>

#include <memory>
#include <thread>
#include <vector>

#include "requests/fixture.h"

namespace once {
namespace {

class LocksTest : public StoreFixture {
 protected:
  OutcomeOf<Lease> Acquire(std::chrono::milliseconds wait = {}) {
    return store.locks().Acquire("job", 10s, wait);
  }
};

TEST_F(LocksTest, RenewalReportsTheLossAndTheFenceTellsTheHoldersApart) {
  std::optional<Lease> stalled = Acquire().value();
  time.Advance(9s);
  ASSERT_TRUE(stalled->Renew(10s).won());
  time.Advance(10s);
  EXPECT_TRUE(Acquire().refused());
  time.Advance(1ms);
  EXPECT_TRUE(stalled->Renew(10s).refused());
  Lease next = Acquire().value();
  EXPECT_GT(next.fence(), stalled->fence());
  EXPECT_TRUE(stalled->Renew(1h).refused());
  EXPECT_TRUE(stalled->Release().refused());
  stalled.reset();
  EXPECT_TRUE(Acquire().refused());
  EXPECT_TRUE(next.Release().won());
}

TEST_F(LocksTest, AJumpOfTheWallClockLapsesNothing) {
  Lease lease = Acquire().value();
  const RequestGuard guard = Start(Pay());
  time.StepWallClock(24h);
  internal::EngineOf(store).Tidy();
  EXPECT_TRUE(lease.Renew(10s).won());
  EXPECT_EQ(Charge(Pay()).kind, Kind::kRunning);
}

TEST_F(LocksTest, WaitersExcludeEachOtherAndFencesRise) {
  std::uint64_t last_fence = 0;
  int turns = 0;
  std::vector<std::jthread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      for (int n = 0; n < 200; ++n) {
        const Lease lease = Acquire(5min).value();
        EXPECT_GT(lease.fence(), std::exchange(last_fence, lease.fence()));
        ++turns;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(turns, 800);
}

TEST_F(LocksTest, AWaitIsBoundedBlocksNoLoopAndNoticesExpiry) {
  const Lease held = Acquire().value();
  EXPECT_TRUE(Acquire(3ms).refused());
  std::future<OutcomeOf<Lease>> waiter;
  store.locks().Acquire("job", 10s, 5min, Into(waiter));
  EXPECT_EQ(waiter.wait_for(5ms), std::future_status::timeout);
  time.Advance(11s);
  Lease lease = waiter.get().value();
  std::future<Outcome> outcome;
  lease.Renew(1s, Into(outcome));
  EXPECT_TRUE(outcome.get().won());
  lease.Release(Into(outcome));
  EXPECT_TRUE(outcome.get().won());
}

TEST_F(LocksTest, AllPerKeyStateIsReclaimedWaitersIncluded) {
  const auto captured = std::make_shared<int>();
  std::vector<Lease> leases;
  for (int n = 0; n < 200; ++n) {
    const std::string name = std::to_string(n);
    leases.push_back(store.locks().Acquire(name, 1s).value());
    store.locks().Acquire(name, 1s, 2ms, [captured](const OutcomeOf<Lease>&) {});
    ASSERT_EQ(Charge(Pay(name)).kind, Kind::kRan);
  }
  while (captured.use_count() > 1) std::this_thread::yield();
  time.Advance(25h);
  internal::EngineOf(store).Tidy();
  EXPECT_EQ(store.stats().locks, 0);
  EXPECT_EQ(store.stats().memory_bytes, 0);
}

TEST_F(LocksTest, ClosingTheStoreEndsAWaitWithAnError) {
  const Lease held = Acquire().value();
  std::future<OutcomeOf<Lease>> waiter;
  store.locks().Acquire("job", 10s, 1h, Into(waiter));
  Reopen({});
  EXPECT_TRUE(absl::IsCancelled(waiter.get().status()));
}

TEST_F(LocksTest, InAForkedChildEveryCallFails) {
  std::optional<Lease> lease = Acquire().value();
  RequestGuard guard = Start(Pay());
  const pid_t child = fork();
  if (child == 0) {
    const bool failed = lease->Renew(1s).error() && Acquire().error() &&
                        guard.Complete("paid").error() && Charge(Pay("b")).kind == Kind::kError &&
                        !store.requests().ListUnknown("0").ok() &&
                        store.records().Create("k", "v").error();
    lease.reset();
    _exit(failed ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(LocksTest, BadArgumentsAreErrors) {
  EXPECT_TRUE(store.locks().Acquire("", 1s).error());
  EXPECT_TRUE(store.locks().Acquire("job", 0s).error());
  EXPECT_TRUE(Acquire(-1ms).error());
  EXPECT_TRUE(Acquire(25h).error());
  EXPECT_TRUE(Acquire().value().Renew(-1s).error());
  EXPECT_EQ(store.stats().locks, 0);
}

}  // namespace
}  // namespace once
