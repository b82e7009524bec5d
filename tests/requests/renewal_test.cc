// Requests whose lease the store renews. The store's clock is injected, and the renewals come in
// real time.

#include <optional>
#include <thread>

#include "requests/fixture.h"

namespace once {
namespace {

class RenewalTest : public StoreFixture {
 protected:
  static constexpr auto kLease = 20ms;

  static Request Renewed(std::string_view key = "k") {
    Request request = Pay(key);
    request.lease = kLease;
    request.renew = true;
    return request;
  }

  // Uses up half of the lease, and returns whether the lease becomes whole again.
  bool IsRenewed(std::string_view key = "k") {
    time.Advance(kLease / 2);
    for (int tries = 0; tries < 10'000; ++tries) {
      if (store.requests().Begin(Pay(key)).answer.lease_left >= kLease) return true;
      std::this_thread::sleep_for(1ms);
    }
    return false;
  }
};

TEST_F(RenewalTest, WorkMayOutlastItsLease) {
  const Answer answer = store.requests().Run(Renewed(), [&] {
    for (int i = 0; i < 6; ++i) EXPECT_TRUE(IsRenewed());
    return Report::Done("paid");
  });
  EXPECT_EQ(answer.kind, Kind::kRan);
}

TEST_F(RenewalTest, AShortLeaseDoesNotWaitForTheAlarmOfALongOne) {
  Request patient = Renewed("patient");
  patient.lease = 24h;
  const RequestGuard first = Start(patient);
  const RequestGuard second = Start(Renewed());
  EXPECT_TRUE(IsRenewed());
}

TEST_F(RenewalTest, RenewalsStartAgainAfterAnIdleTime) {
  ASSERT_TRUE(Start(Renewed("earlier")).Complete("paid").won());
  std::this_thread::sleep_for(kLease);
  const RequestGuard guard = Start(Renewed());
  EXPECT_TRUE(IsRenewed());
}

TEST_F(RenewalTest, AnAbandonedOrDroppedRequestIsUnknownAtOnce) {
  RequestGuard guard = Start(Renewed());
  ASSERT_TRUE(guard.Abandon().won());
  EXPECT_EQ(Inspect().state, RequestInfo::State::kUnknown);
  EXPECT_TRUE(guard.Abandon().refused());
  EXPECT_TRUE(guard.Complete("late").won());

  Start(Renewed("dropped"));
  EXPECT_EQ(Inspect("dropped").state, RequestInfo::State::kUnknown);
}

TEST_F(RenewalTest, AGuardMayOutliveItsStore) {
  RequestGuard guard = Start(Renewed());
  ASSERT_TRUE(IsRenewed());
  Reopen({});
  EXPECT_TRUE(guard.Complete("paid").error());
}

}  // namespace
}  // namespace once
