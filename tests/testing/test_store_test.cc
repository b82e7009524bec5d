#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <future>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "once/testing.h"

namespace once::testing {
namespace {

using ::testing::PrintToString;
using Kind = Answer::Kind;
using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

class TestStoreTest : public ::testing::Test {
 protected:
  std::string Issue() { return test.store().tokens().Issue("ann", 5min)->ToString(); }
  Outcome Consume(const std::string& token) { return test.store().tokens().Consume(token, "ann"); }
  Outcome Claim(const std::string& key) { return test.store().keys().Claim(key, 1h); }
  Answer Pay() {
    return test.store().requests().Run(order, [] { return Report::Done("paid"); });
  }

  const Request order = {.scope = "ann", .key = "k", .fingerprint = "10"};
  std::vector<StoreEvent::Kind> events;
  TestStore test{{.on_event = [this](const StoreEvent& event) { events.push_back(event.kind); }}};
};

TEST_F(TestStoreTest, TimeMovesOnlyWhenItIsAdvanced) {
  const auto start = test.now();
  const std::string early = Issue();
  const std::string late = Issue();
  test.Advance(5min);
  EXPECT_EQ(Consume(early), kWon);
  test.Advance(1ms);
  EXPECT_EQ(Consume(late), kRefused);
  EXPECT_EQ(test.now() - start, 5min + 1ms);
  test.Advance(1h);
  EXPECT_EQ(test.store().stats().tokens, 0U);
  EXPECT_EQ(test.store().stats().expiry_lag, 0ms);
}

TEST_F(TestStoreTest, BadArgumentsThrowAndChangeNothing) {
  const auto start = test.now();
  EXPECT_THROW(test.Advance(-1ms), std::invalid_argument);
  EXPECT_THROW(test.Advance(std::chrono::milliseconds::max()), std::invalid_argument);
  EXPECT_THROW(test.Fail(absl::OkStatus()), std::invalid_argument);
  EXPECT_EQ(test.now(), start);
  test.Advance(std::chrono::years(100));
  test.Reopen();
  EXPECT_EQ(Consume(Issue()), kWon);
}

TEST_F(TestStoreTest, AFailedStoreGivesTheCauseAndChangesNothing) {
  const std::string token = Issue();
  const absl::Status cause = absl::DataLossError("the disk has gone");
  test.Fail(cause);
  EXPECT_EQ(Consume(token).status(), cause);
  EXPECT_EQ(Consume("123e4567-e89b-42d3-a456-426614174000").status(), cause);
  EXPECT_EQ(Pay().status, cause);
  EXPECT_EQ(test.store().records().Get("absent").status(), cause);
  EXPECT_EQ(test.store().stats().write_status, cause);
  test.Heal();
  EXPECT_EQ(Consume(token), kWon);
  EXPECT_EQ(Pay().kind, Kind::kRan);
}

TEST_F(TestStoreTest, AFailureInsideTheWorkLeavesItUnrecorded) {
  const Answer answer = test.store().requests().Run(order, [&] {
    test.Fail();
    return Report::Done("paid");
  });
  EXPECT_EQ(answer.kind, Kind::kRanUnrecorded);
  test.Heal();
  test.Advance(31s);
  EXPECT_EQ(Pay().kind, Kind::kUnknown);
}

TEST_F(TestStoreTest, AFullStoreRefusesGrowthAndStillSpends) {
  const std::string first = Issue();
  const std::string second = Issue();
  test.Fill();
  test.Fill();
  EXPECT_EQ(Consume(first), kWon);
  EXPECT_TRUE(absl::IsResourceExhausted(Claim("a").status()));
  EXPECT_TRUE(absl::IsResourceExhausted(test.store().tokens().Issue("ann", 1s).status()));
  EXPECT_TRUE(test.store()
                  .requests()
                  .Begin({.scope = "ann", .key = second, .fingerprint = "", .issued = true})
                  .guard);
  test.Heal();
  EXPECT_EQ(Claim("a"), kWon);
}

TEST_F(TestStoreTest, ReopeningKeepsWhatWasAnsweredAndCountsTheDowntime) {
  const std::string spent = Issue();
  const std::string live = Issue();
  const std::string doomed = Issue();
  ASSERT_EQ(Consume(spent), kWon);
  ASSERT_EQ(Pay().kind, Kind::kRan);
  test.Fill();
  test.Reopen();
  EXPECT_EQ(Consume(spent), kRefused);
  EXPECT_EQ(Consume(live), kWon);
  EXPECT_EQ(Pay().response, "paid");
  EXPECT_EQ(Claim("a"), kWon);
  test.Crash();
  test.Advance(6min);
  test.Reopen();
  EXPECT_EQ(Consume(doomed), kRefused);
  EXPECT_EQ(Claim("a"), kRefused);
}

TEST_F(TestStoreTest, NothingFromBeforeACrashReachesTheNewStore) {
  const Store old = test.store();
  const Answer answer = old.requests().Run(order, [&] {
    test.Crash();
    test.Heal();
    test.Reopen();
    return Report::Done("paid");
  });
  EXPECT_EQ(answer.kind, Kind::kRanUnrecorded);
  EXPECT_EQ(old.keys().Claim("a", 1h), kError);
  EXPECT_EQ(Claim("a"), kWon);
  EXPECT_EQ(Pay().kind, Kind::kRunning);
  test.Advance(31s);
  EXPECT_EQ(Pay().kind, Kind::kUnknown);
}

TEST_F(TestStoreTest, EveryWinSurvivesACrashAmongOtherThreads) {
  std::atomic<int> wins = 0;
  std::vector<std::vector<std::string>> won(3);
  {
    std::vector<std::jthread> threads;
    threads.reserve(won.size());
    for (std::size_t i = 0; i < won.size(); ++i) {
      threads.emplace_back([&, i, store = test.store()] {
        for (std::string key = std::to_string(i); store.keys().Claim(key, 1h).won(); ++wins) {
          won[i].push_back(key);
          key = std::to_string(i) + ":" + std::to_string(won[i].size());
        }
      });
    }
    while (wins < 1000) std::this_thread::yield();
    test.Reopen();
  }
  for (const auto& keys : won) {
    for (const std::string& key : keys) ASSERT_EQ(Claim(key), kRefused) << key;
  }
}

TEST_F(TestStoreTest, ALongTestKeepsTheDiskSmall) {
  for (int i = 0; i < 2000; ++i) ASSERT_EQ(Consume(Issue()), kWon);
  EXPECT_LT(test.store().stats().disk_bytes, 4U << 20);
}

TEST_F(TestStoreTest, ALargerStoreIsCompactedLessOften) {
  auto compactions_after = [this, claims = 0](int total) mutable {
    while (claims < total) EXPECT_EQ(Claim(std::to_string(++claims)), kWon);
    return test.store().stats().compactions;
  };
  const auto at_first = compactions_after(10'000);
  EXPECT_LT(compactions_after(20'000) - at_first, at_first / 2);
}

TEST_F(TestStoreTest, CallbacksAndEventsComeBeforeTheCallReturns) {
  std::optional<Outcome> outcome;
  test.store().tokens().Consume(Issue(), "ann", [&](const Outcome& got) { outcome = got; });
  EXPECT_EQ(outcome.value(), kWon);
  test.Fill();
  EXPECT_EQ(Claim("a"), kError);
  test.Heal();
  test.Reopen();
  EXPECT_EQ(events, (std::vector{StoreEvent::kCreated, StoreEvent::kWritesRefused,
                                 StoreEvent::kWritesResumed, StoreEvent::kRecovered}));
}

TEST_F(TestStoreTest, AWaitOnTheTestsThreadMovesTheClock) {
  const Locks locks = test.store().locks();
  const auto start = test.now();
  const auto held = locks.Acquire("job", 3s);
  EXPECT_EQ(locks.Acquire("job", 1s, /*wait=*/2s), kRefused);
  ASSERT_EQ(test.now() - start, 2s);
  EXPECT_EQ(locks.Acquire("job", 1s, /*wait=*/1h), kWon);
  EXPECT_LT(test.now() - start, 4s);

  const Admission running = test.store().requests().Begin(order);
  Request duplicate = order;
  duplicate.wait = 1h;
  EXPECT_EQ(test.store().requests().Begin(duplicate).answer.kind, Kind::kUnknown);
}

TEST_F(TestStoreTest, AWaitOnAnotherThreadLeavesTheClockAlone) {
  const Locks locks = test.store().locks();
  const auto start = test.now();
  auto held = std::optional(locks.Acquire("job", 1h));
  const auto wait_for_lock = [&](std::chrono::milliseconds wait) {
    return std::async(std::launch::async, [=] { return locks.Acquire("job", 1s, wait).won(); });
  };
  EXPECT_FALSE(wait_for_lock(5ms).get());
  std::future<bool> won = wait_for_lock(1h);
  held.reset();
  EXPECT_TRUE(won.get());
  EXPECT_EQ(test.now(), start);
}

TEST_F(TestStoreTest, AdvancingEndsTheWaitOfACallback) {
  const auto held = test.store().locks().Acquire("job", 24h);
  std::promise<bool> promise;
  std::future<bool> refused = promise.get_future();
  test.store().locks().Acquire("job", 1s, /*wait=*/1h,
                               [promise = std::move(promise)](const auto& lock) mutable {
                                 promise.set_value(lock.refused());
                               });
  test.Advance(1h);
  ASSERT_EQ(refused.wait_for(10s), std::future_status::ready);
  EXPECT_TRUE(refused.get());
}

TEST(TestStore, AnEventsCallbackMayControlTheStore) {
  std::vector<StoreEvent::Kind> events;
  TestStore test({.on_event = [&](const StoreEvent& event) {
    events.push_back(event.kind);
    if (event.kind != StoreEvent::kWritesRefused || events.size() > 10) return;
    test.Advance(1s);
    test.Reopen();
  }});
  test.Fail();
  test.Advance(1s);
  EXPECT_EQ(events, (std::vector{StoreEvent::kCreated, StoreEvent::kWritesRefused,
                                 StoreEvent::kRecovered}));
}

TEST(TestStore, ItsStoreMayOutliveIt) {
  const Store store = TestStore({.must_exist = true}).store();
  EXPECT_EQ(store.keys().Claim("a", 1h), kWon);
}

TEST_F(TestStoreTest, ResultsPrintAsWords) {
  EXPECT_EQ(PrintToString(Claim("a")), "won");
  EXPECT_EQ(PrintToString(Claim("a")), "refused");
  EXPECT_EQ(PrintToString(test.store().locks().Acquire("job", 1s)), "won");
  EXPECT_EQ(PrintToString(Pay()), R"(ran, response "paid")");
  EXPECT_EQ(PrintToString(Pay().kind), "replayed");
  EXPECT_EQ(PrintToString(Answer{.kind = Kind::kRunning, .lease_left = 5ms}), "running, 5 ms left");
  EXPECT_EQ(PrintToString(Record{"a\n", "paid", 7}), R"(value "a\n", state "paid", version 7)");
  EXPECT_LT(PrintToString(Answer{.response = std::string(1 << 20, 'x')}).size(), 300U);
  test.Fail(absl::UnavailableError("down"));
  EXPECT_EQ(PrintToString(Claim("b")), "error (UNAVAILABLE: down)");
  EXPECT_EQ(PrintToString(test.store().requests().Begin(order)), "error (UNAVAILABLE: down)");
}

TEST_F(TestStoreTest, TicketsAndCodesPrintWithoutTheirSecrets) {
  const Tickets tickets = test.store().tickets();
  const std::string ticket = tickets.Issue("refresh", "ann", 1h).value();
  EXPECT_EQ(PrintToString(tickets.Peek("refresh", ticket)), R"(valid, subject "ann")");
  EXPECT_EQ(PrintToString(tickets.Rotate("refresh", ticket, 1h)),
            R"(won, subject "ann", with a successor)");
  test.Advance(1min);
  EXPECT_EQ(PrintToString(tickets.Rotate("refresh", ticket, 1h)),
            R"(refused, reused, subject "ann")");
  EXPECT_EQ(PrintToString(tickets.Redeem("refresh", "forged")), "refused, invalid");

  const Codes codes = test.store().codes();
  const IssuedCode code = codes.Issue("sign-in", "ann", {.attempts = 1});
  EXPECT_EQ(PrintToString(code), "won");
  EXPECT_EQ(PrintToString(codes.Issue("sign-in", "ann")), "refused, wait 30000 ms");
  const char* const wrong = code.value() == "000000" ? "111111" : "000000";
  EXPECT_EQ(PrintToString(codes.Verify("sign-in", "ann", wrong)),
            "refused, wrong, attempts left 0");
  EXPECT_EQ(PrintToString(codes.Verify("sign-in", "ann", wrong)), "refused, locked for 900000 ms");
}

}  // namespace
}  // namespace once::testing
