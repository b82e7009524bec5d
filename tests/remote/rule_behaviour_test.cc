// What records, requests and locks do in every kind of store.

#include <atomic>
#include <set>

#include "remote/stores.h"

namespace once {
namespace {

using namespace std::chrono_literals;
using Kind = Answer::Kind;

using RecordBehaviour = StoreTest;
INSTANTIATE_TEST_SUITE_P(Each, RecordBehaviour, testing::ValuesIn(AllStores()));

TEST_P(RecordBehaviour, VersionsRiseEvenAcrossAnErase) {
  const Records records = store->records();
  const Version first = records.Create("stock", "9").value();
  EXPECT_EQ(Show(records.Create("stock", "0")), "refused");
  const Version second = records.Update("stock", first, "8").value();
  EXPECT_GT(second, first);
  EXPECT_EQ(Show(records.Update("stock", first, "7")), "refused");
  EXPECT_EQ(Show(records.Erase("stock", first)), "refused");
  EXPECT_EQ(Show(records.Erase("stock", second)), "won");
  EXPECT_GT(records.Create("stock", "9").value(), second);
}

TEST_P(RecordBehaviour, NoIncrementIsLost) {
  const Records records = store->records();
  ASSERT_TRUE(records.Create("count", "0").won());
  const int threads = CountWinners([&] {
    for (int done = 0; done < 10;) {
      const Record seen = records.Get("count").value().value();
      const std::string next = std::to_string(std::stoi(seen.value) + 1);
      const Outcome outcome = records.Update("count", seen.version, next);
      if (outcome.error()) return false;
      done += outcome.won() ? 1 : 0;
    }
    return true;
  });
  EXPECT_GT(threads, 1);
  EXPECT_EQ(records.Get("count").value()->value, std::to_string(10 * threads));
}

TEST_P(RecordBehaviour, AnOrderIsPaidOnce) {
  const StateMachine order("unpaid", {{"unpaid", "paid"}, {"unpaid", "cancelled"}});
  ASSERT_TRUE(store->records().Create("order", order).won());
  EXPECT_EQ(CountWinners([&] { return store->records().Move("order", order, "paid").won(); }), 1);
  EXPECT_EQ(Show(store->records().Move("order", order, "cancelled")), "refused");
  EXPECT_EQ(store->records().Get("order").value()->state, "paid");
}

class RequestBehaviour : public StoreTest {
 protected:
  Answer Run(const Request& what) {
    return requests.Run(what, [] { return Report::Done("paid"); });
  }

  Requests requests = store->requests();
  Request request = {.scope = "ann", .key = "order-7", .fingerprint = "5 apples", .lease = 1h};
};
INSTANTIATE_TEST_SUITE_P(Each, RequestBehaviour, testing::ValuesIn(AllStores()));

TEST_P(RequestBehaviour, RunsOnceAndReplaysToItsOwnScopeAndPayload) {
  request.wait = kPatience;
  EXPECT_EQ(CountWinners([&] {
              const Answer answer = Run(request);
              EXPECT_EQ(answer.response, "paid") << answer.status;
              return answer.kind == Kind::kRan;
            }),
            1);
  EXPECT_EQ(store->stats().replayed, 5);
  request.fingerprint = "6 apples";
  EXPECT_EQ(Run(request).kind, Kind::kMismatch);
  request.scope = "bob";
  EXPECT_EQ(Run(request).kind, Kind::kRan);
}

TEST_P(RequestBehaviour, AReleaseOrTheEndOfKeepFreesTheKey) {
  Admission first = requests.Begin(request);
  EXPECT_EQ(Show(first.guard.value().Renew(2h)), "won");
  const Answer duplicate = Run(request);
  EXPECT_EQ(duplicate.kind, Kind::kRunning);
  EXPECT_GT(duplicate.lease_left, 1h);
  EXPECT_EQ(Show(first.guard->Release()), "won");
  request.fingerprint = "corrected";
  request.keep = kBrief;
  EXPECT_EQ(Run(request).kind, Kind::kRan);
  OutlastBrief();
  EXPECT_EQ(Run(request).kind, Kind::kRan);
}

TEST_P(RequestBehaviour, ALapsedLeaseIsUnknownUntilATakeoverDisownsItsHolder) {
  request.lease = kBrief;
  Admission slow = requests.Begin(request);
  OutlastBrief();
  EXPECT_EQ(Run(request).kind, Kind::kUnknown);
  EXPECT_EQ(Show(slow.guard.value().Renew(1h)), "refused");
  request.lease = 1h;
  request.takeover = true;
  auto next = Eventual<Admission>([&](auto done) { requests.Begin(request, std::move(done)); });
  EXPECT_GT(next.guard.value().fence(), slow.guard->fence());
  EXPECT_EQ(Show(slow.guard->Complete("late")), "refused");
  EXPECT_EQ(Show(next.guard->Complete("second")), "won");
  EXPECT_EQ(Run(request).response, "second");
}

TEST_P(RequestBehaviour, AnOperatorListsAndResolvesAbandonedRequests) {
  ASSERT_EQ(Run(request).kind, Kind::kRan);
  std::set<std::string> abandoned;
  for (int i = 0; i < 100; ++i) {
    request.key = *abandoned.insert("{lost}" + std::to_string(i)).first;
    ASSERT_TRUE(requests.Begin(request).guard.has_value());
  }
  request.wait = kPatience;  // A guard's destructor does not wait for its write.
  for (const std::string& key : abandoned) {
    request.key = key;
    ASSERT_EQ(Run(request).kind, Kind::kUnknown);
  }

  std::set<std::string> listed;
  UnknownRequests page = {.requests = {}, .cursor = "0"};
  do {
    page = requests.ListUnknown(page.cursor).value();
    for (const RequestInfo& info : page.requests) listed.insert(info.key);
  } while (page.cursor != "0");
  EXPECT_EQ(listed, abandoned);
  EXPECT_TRUE(absl::IsInvalidArgument(requests.ListUnknown("nonsense").status()));

  const std::uint64_t fence = requests.Inspect("ann", request.key).value().value().fence;
  EXPECT_EQ(Show(requests.ResolveAsRetry("ann", request.key, fence + 1)), "refused");
  EXPECT_EQ(Show(requests.ResolveAsDone("ann", request.key, fence, "by hand")), "won");
  EXPECT_EQ(Run(request).response, "by hand");
}

TEST_P(RequestBehaviour, AnIssuedTokenBecomesItsOwnRecord) {
  const std::string token = Issue().ToString();
  request.key = token;
  request.issued = true;
  request.scope = "bob";
  EXPECT_EQ(Run(request).kind, Kind::kInvalid);
  request.scope = "ann";
  EXPECT_EQ(Show(requests.Begin(request).guard.value().Release()), "won");
  EXPECT_EQ(Run(request).kind, Kind::kRan);
  EXPECT_EQ(Run(request).kind, Kind::kReplayed);
  EXPECT_EQ(Show(store->tokens().Consume(token, "ann")), "refused");
}

TEST_P(RequestBehaviour, ATokenIsConsumedOrBegunButNotBoth) {
  request.issued = true;
  for (int round = 0; round < 20; ++round) {
    const std::string token = Issue().ToString();
    request.key = token;
    std::atomic<int> turn = 0;
    ASSERT_EQ(CountWinners([&] {
                return turn++ < 4 ? Run(request).kind == Kind::kRan
                                  : store->tokens().Consume(token, "ann").won();
              }),
              1);
  }
}

using LockBehaviour = StoreTest;
INSTANTIATE_TEST_SUITE_P(Each, LockBehaviour, testing::ValuesIn(AllStores()));

TEST_P(LockBehaviour, ALapsedHolderLearnsOfItsLossAndHarmsNoSuccessor) {
  Lease first = store->locks().Acquire("job", kBrief).value();
  Lease second = store->locks().Acquire("job", 1h, kPatience).value();
  EXPECT_GT(second.fence(), first.fence());
  EXPECT_EQ(Show(first.Renew(1h)), "refused");
  EXPECT_EQ(Show(first.Release()), "refused");
  EXPECT_EQ(Show(store->locks().Acquire("job", 1h, kBrief)), "refused");
  EXPECT_EQ(Show(second.Renew(1h)), "won");
  EXPECT_EQ(Show(second.Release()), "won");
}

TEST_P(LockBehaviour, LeasesAndGuardsThatOutliveTheirStoreGiveErrors) {
  Lease lease = store->locks().Acquire("used", 1h).value();
  RequestGuard guard = store->requests().Begin({"ann", "used", "f"}).guard.value();
  const Lease unused_lease = store->locks().Acquire("unused", 1h).value();
  const RequestGuard unused_guard = store->requests().Begin({"ann", "unused", "f"}).guard.value();
  store.reset();
  const std::string closed = "FAILED_PRECONDITION: the store has closed";
  EXPECT_EQ(Show(lease.Renew(1h)), closed);
  EXPECT_EQ(Show(Eventual<Outcome>([&](auto done) { lease.Release(std::move(done)); })), closed);
  EXPECT_EQ(Show(guard.Complete("paid")), closed);
}

TEST_P(LockBehaviour, AStoreMayCloseWhileAnotherThreadRenews) {
  Lease lease = store->locks().Acquire("job", 1h).value();
  std::promise<void> renewing;
  std::future<void> begun = renewing.get_future();
  std::future<Outcome> last = std::async(std::launch::async, [&] {
    Outcome outcome = lease.Renew(1h);
    renewing.set_value();
    while (outcome.won()) outcome = lease.Renew(1h);
    return outcome;
  });
  begun.wait();
  store.reset();
  EXPECT_EQ(Show(last.get()), "FAILED_PRECONDITION: the store has closed");
}

TEST_P(LockBehaviour, ALeasesCallbackMayCloseTheStore) {
  Lease lease = store->locks().Acquire("job", 1h).value();
  const auto released = Eventual<Outcome>([&](auto done) {
    lease.Release([this, done = std::move(done)](const Outcome& outcome) mutable {
      store.reset();
      done(outcome);
    });
  });
  EXPECT_EQ(Show(released), "won");
}

TEST_P(LockBehaviour, HoldersTakeTurnsWithRisingFences) {
  std::atomic<int> inside = 0;
  std::atomic<std::uint64_t> last = 0;
  CountWinners([&] {
    for (int i = 0; i < 10; ++i) {
      const Lease lease = store->locks().Acquire("job", 1h, kPatience).value();
      EXPECT_EQ(++inside, 1);
      EXPECT_GT(lease.fence(), last.exchange(lease.fence()));
      --inside;
    }
    return true;
  });
}

}  // namespace
}  // namespace once
