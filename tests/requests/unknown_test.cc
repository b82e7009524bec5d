// What an operator sees of unknown requests, and does about them.

#include <random>
#include <set>

#include "requests/fixture.h"

namespace once {
namespace {

using UnknownTest = StoreFixture;

TEST_F(UnknownTest, InspectShowsEachState) {
  EXPECT_EQ(store.requests().Inspect("alice", "k").value(), std::nullopt);
  EXPECT_FALSE(store.requests().Inspect("", "k").ok());
  Request request = Pay();
  request.note = "order 7";
  RequestGuard guard = Start(request);
  EXPECT_EQ(Inspect().state, RequestInfo::State::kRunning);
  EXPECT_EQ(Inspect().fence, guard.fence());
  EXPECT_EQ(Inspect().started.time_since_epoch(), std::chrono::nanoseconds(time.WallNanos()));
  time.Advance(1min);
  EXPECT_EQ(Inspect().state, RequestInfo::State::kUnknown);
  ASSERT_TRUE(guard.Complete("paid").won());
  EXPECT_EQ(Inspect().state, RequestInfo::State::kDone);
  EXPECT_EQ(Inspect().note, "order 7");
  EXPECT_EQ(Inspect().response, "paid");
}

TEST_F(UnknownTest, ResolvingNeedsAnUnknownRequestAndItsFenceAndDisownsTheHolder) {
  const Requests requests = store.requests();
  RequestGuard first = Start(Pay());
  EXPECT_TRUE(requests.ResolveAsRetry("alice", "k", first.fence()).refused());
  time.Advance(1min);
  EXPECT_TRUE(requests.ResolveAsRetry("alice", "k", first.fence() + 1).refused());
  EXPECT_TRUE(requests.ResolveAsRetry("alice", "k", first.fence()).won());
  EXPECT_TRUE(first.Complete("late").refused());

  RequestGuard second = Start(Pay());
  time.Advance(1min);
  EXPECT_TRUE(requests.ResolveAsDone("alice", "k", first.fence(), "stale").refused());
  const std::string huge(Request::kMaxResponseBytes + 1, 'x');
  EXPECT_TRUE(requests.ResolveAsDone("alice", "k", second.fence(), huge).error());
  EXPECT_TRUE(requests.ResolveAsDone("alice", "k", second.fence(), "by hand").won());
  EXPECT_TRUE(second.Complete("late").refused());
  EXPECT_EQ(Charge(Pay()).response, "by hand");
}

TEST_F(UnknownTest, PagesListEachUnknownRequestOnceWhileTheyAreResolved) {
  for (const std::size_t shards : {1, 64}) {
    Reopen({.shards = shards});
    std::multiset<std::string> expected;
    for (int n = 0; n < 2000; ++n) {
      const std::string key = std::to_string(n);
      ASSERT_TRUE(Start(Pay(key)).Release().won());
      RequestGuard guard = Start(Pay(key));
      if (n % 4 == 0) {
        expected.insert(key);
      } else {
        ASSERT_TRUE(guard.Complete("paid").won());
      }
      if (n % 7 == 0) time.Advance(1ms);
    }
    const RequestGuard running = Start(Pay("running"));
    std::multiset<std::string> listed;
    std::string cursor = "0";
    do {
      const UnknownRequests page = store.requests().ListUnknown(cursor).value();
      EXPECT_LE(page.requests.size(), 110);
      for (const RequestInfo& info : page.requests) {
        listed.insert(info.key);
        if (listed.size() % 2 == 0) continue;
        EXPECT_TRUE(store.requests().ResolveAsRetry(info.scope, info.key, info.fence).won());
      }
      cursor = page.cursor;
    } while (cursor != "0");
    EXPECT_EQ(listed, expected);
    EXPECT_EQ(store.stats().unknown_requests, 250);
  }
  for (const char* cursor : {"", "x", "-1", "1 ", "18446744073709551615"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(store.requests().ListUnknown(cursor).status())) << cursor;
  }
}

TEST_F(UnknownTest, RunningRequestsTakeNoRoomOnAPage) {
  std::vector<RequestGuard> running;
  for (int n = 0; n < 25'000; ++n) running.push_back(Start(Pay(std::to_string(n))));
  for (int n = 0; n < 50; ++n) Start(Pay("dropped " + std::to_string(n)));
  const UnknownRequests page = store.requests().ListUnknown("0").value();
  EXPECT_EQ(page.cursor, "0");
  EXPECT_EQ(page.requests.size(), 50);
}

TEST_F(UnknownTest, TheCountAndTheAgeFollowRenewalsCompletionsAndExpiry) {
  constexpr std::chrono::milliseconds kLifetime = 2s;
  for (const std::size_t shards : {1, 8}) {
    Reopen({.shards = shards, .unknown_request_lifetime = kLifetime});
    std::mt19937 random(7);
    std::vector<std::pair<RequestGuard, std::chrono::milliseconds>> open;  // With its lease's end.
    std::chrono::milliseconds now{};
    for (int step = 0; step < 6000; ++step) {
      const std::chrono::milliseconds lease(1 + random() % 3000);
      const std::string key = std::to_string(step);
      Request request = Pay(key);
      request.lease = lease;
      open.emplace_back(Start(request), now + lease);
      auto& [guard, lease_end] = open[open.size() - 1 - random() % std::min(step + 1, 3000)];
      if (step % 3 == 0 && guard.Complete("paid").won()) lease_end = 24h;
      if (step % 3 == 1 && guard.Renew(lease).won()) lease_end = now + lease;
      time.Advance(1ms);
      now += 1ms;
      if (step % 50 != 0) continue;
      std::uint64_t unknown = 0;
      std::chrono::milliseconds age{};
      for (const auto& [unused, end] : open) {
        if (end >= now || end + kLifetime < now) continue;
        ++unknown;
        age = std::max(age, now - end);
      }
      const Stats stats = store.stats();
      ASSERT_EQ(stats.unknown_requests, unknown) << step;
      ASSERT_EQ(stats.oldest_unknown_age, age) << step;
    }
    time.Advance(1h);
    EXPECT_EQ(store.stats().unknown_requests, 0);
  }
}

TEST_F(UnknownTest, StatsCountThemAndTheAgeOfTheOldest) {
  RequestGuard first = Start(Pay("first"));
  time.Advance(10s);
  RequestGuard second = Start(Pay("second"));
  EXPECT_EQ(store.stats().unknown_requests, 0);
  EXPECT_EQ(store.stats().oldest_unknown_age, 0s);
  time.Advance(35s);
  EXPECT_EQ(store.stats().unknown_requests, 2);
  EXPECT_EQ(store.stats().oldest_unknown_age, 15s);
  ASSERT_TRUE(first.Complete("late").won());
  EXPECT_EQ(store.stats().unknown_requests, 1);
  EXPECT_EQ(store.stats().oldest_unknown_age, 5s);
}

TEST_F(UnknownTest, AnOptionGivesThemALifetimeFromTheEndOfTheLease) {
  Reopen({.unknown_request_lifetime = 1h});
  RequestGuard guard = Start(Pay());
  ASSERT_TRUE(guard.Renew(2h).won());
  time.Advance(3h);
  EXPECT_EQ(Charge(Pay()).kind, Kind::kUnknown);
  time.Advance(1ms);
  EXPECT_EQ(store.stats().unknown_requests, 0);
  EXPECT_TRUE(guard.Complete("late").refused());
  EXPECT_EQ(Charge(Pay()).kind, Kind::kRan);

  Reopen({.unknown_request_lifetime = 0h});
  EXPECT_TRUE(absl::IsInvalidArgument(Charge(Pay()).status));
}

class StoredFormatTest : public StoreFixture {
 protected:
  void Put(internal::Space space, std::string_view key, std::string_view value) {
    const auto rule = [&](const internal::Current&) {
      return internal::Change::Put(value, internal::kNever);
    };
    internal::Position position = 0;
    ASSERT_TRUE(store.backend().Update(space, key, rule, position).ok());
  }
  static std::string Word(char low) { return low + std::string(7, '\0'); }
};

TEST_F(StoredFormatTest, EntriesWrittenByThisVersionStayReadable) {
  Put(internal::kRequestSpace, "5:alice:k",
      std::string("\2\0\6\0\1\0\4\0", 8) + Word(7) + Word(1) + Word(2) + Word(3) + Word(0) +
          "10 EUR" + "a" + "note" + "paid");
  EXPECT_EQ(Charge(Pay()).response, "paid");
  EXPECT_EQ(Inspect().fence, 7);
  EXPECT_EQ(Inspect().note, "note");

  Put(internal::kRecordSpace, "order", std::string("\1\0\0\0\4\0\0\0", 8) + Word(9) + "paidvalue");
  const Record record = store.records().Get("order").value().value();
  EXPECT_EQ(record.version, 9);
  EXPECT_EQ(record.state, "paid");
  EXPECT_EQ(record.value, "value");
}

TEST_F(StoredFormatTest, AReleasedTokenThatIsStoredAsARequestBeginsAgain) {
  Request request = Pay("3f2b8c1e-7a4d-4e9b-a1c6-5d0e8f7b2a93");
  request.issued = true;
  Put(internal::kRequestSpace, "5:alice:" + std::string(request.key),
      Word(4) + Word(0) + Word(0) + Word(0) + Word(0) + std::string("\0\0\0\0\0\2\0\0", 8));
  EXPECT_TRUE(Start(request).Release().won());
  EXPECT_EQ(Charge(request).kind, Kind::kRan);
}

TEST_F(StoredFormatTest, AnEntryInAnotherFormatIsNeverTakenForAbsent) {
  Request request = Pay();
  request.takeover = true;
  for (const std::string& value : {std::string("short"), std::string(100, '\x7f')}) {
    Put(internal::kRequestSpace, "5:alice:k", value);
    EXPECT_EQ(Charge(request).kind, Kind::kUnknown);
    Put(internal::kRecordSpace, "order", value);
    EXPECT_TRUE(absl::IsDataLoss(store.records().Create("order", "v").status()));
  }
}

}  // namespace
}  // namespace once
