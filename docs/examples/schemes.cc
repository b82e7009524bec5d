// The schemes of docs/patterns.md, and their tests, which docs/testing.md explains.

#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <string>

#include "once/store.h"
#include "once/testing.h"

namespace {

using std::chrono_literals::operator""h;
using std::chrono_literals::operator""min;
using std::chrono_literals::operator""s;

int effects = 0;

std::string Charge() { return "receipt " + std::to_string(++effects); }
void Ship() { ++effects; }

void Submit(const once::Store& store, const std::string& user, const std::string& token) {
  if (store.tokens().Consume(token, user).won()) Charge();
}

void Deliver(const once::Store& store, const std::string& order_id) {
  if (store.keys().Claim("shipped:" + order_id, 24h * 30).won()) Ship();
}

void SellLast(const once::Store& store, const once::Record& seen) {
  const int left = std::stoi(seen.value) - 1;
  if (store.records().Update("stock:7", seen.version, std::to_string(left)).won()) Ship();
}

const once::StateMachine kOrder("unpaid", {{"unpaid", "paid"}, {"unpaid", "cancelled"}});

void OnPaymentNotice(const once::Store& store) {
  if (store.records().Move("order:7", kOrder, "paid").won()) Ship();
}

std::string Pay(const once::Store& store, const std::string& user, const std::string& key,
                const std::string& amount) {
  const once::Answer answer =
      store.requests().Run({.scope = user, .key = key, .fingerprint = amount}, [&] {
        if (amount.empty()) return once::Report::NothingHappened("no amount");
        return once::Report::Done(Charge());
      });
  return answer.response.value_or("no response yet");
}

std::uint64_t highest_fence = 0;

// The resource itself refuses a holder that has been overtaken.
void WriteReport(std::uint64_t fence) {
  if (fence < highest_fence) return;
  highest_fence = fence;
  ++effects;
}

void RunJob(const once::Store& store) {
  const auto lock = store.locks().Acquire("report", /*lease=*/30s, /*wait=*/5s);
  if (lock.won()) WriteReport(lock.value().fence());
}

class Schemes : public testing::Test {
 protected:
  Schemes() {
    effects = 0;
    highest_fence = 0;
  }

  std::string Issue() { return test.store().tokens().Issue("alice", 5min)->ToString(); }

  once::testing::TestStore test;
};

TEST_F(Schemes, ARetryAfterARestartGetsTheFirstReceipt) {
  EXPECT_EQ(Pay(test.store(), "alice", "key-1", ""), "no amount");
  EXPECT_EQ(Pay(test.store(), "alice", "key-1", "10 EUR"), "receipt 1");
  test.Reopen();
  EXPECT_EQ(Pay(test.store(), "alice", "key-1", "10 EUR"), "receipt 1");
  EXPECT_EQ(effects, 1);
}

TEST_F(Schemes, ACrashAfterTheChargeNeverChargesAgain) {
  const once::Request request = {.scope = "alice", .key = "key-1", .fingerprint = "10 EUR"};
  const once::Answer first = test.store().requests().Run(request, [&] {
    const std::string receipt = Charge();
    test.Crash();
    return once::Report::Done(receipt);
  });
  EXPECT_EQ(first.kind, once::Answer::Kind::kRanUnrecorded) << first;

  test.Reopen();
  test.Advance(1min);  // The lease ends.
  EXPECT_EQ(Pay(test.store(), "alice", "key-1", "10 EUR"), "no response yet");
  EXPECT_EQ(test.store().stats().unknown_requests, 1U);
  EXPECT_EQ(effects, 1);
}

TEST_F(Schemes, AFormThatWasLeftOpenTooLongIsRefused) {
  const std::string token = Issue();
  test.Advance(6min);
  EXPECT_EQ(test.store().tokens().Consume(token, "alice"), once::testing::kRefused);
}

TEST_F(Schemes, AFormIsChargedOnceAndOnlyWhileTheStoreWorks) {
  const std::string token = Issue();
  test.Fail();
  Submit(test.store(), "alice", token);
  EXPECT_EQ(effects, 0);
  test.Heal();
  Submit(test.store(), "alice", token);
  Submit(test.store(), "alice", token);
  EXPECT_EQ(effects, 1);
}

TEST_F(Schemes, AnOrderShipsOnceAndNotFromAFullStore) {
  test.Fill();
  Deliver(test.store(), "7");
  EXPECT_EQ(effects, 0);
  test.Heal();
  Deliver(test.store(), "7");
  test.Advance(24h * 29);
  Deliver(test.store(), "7");
  EXPECT_EQ(effects, 1);
}

TEST_F(Schemes, TheLastItemIsSoldOnce) {
  const once::Version version = test.store().records().Create("stock:7", "1").value();
  const once::Record seen = {.value = "1", .state = "", .version = version};
  SellLast(test.store(), seen);
  SellLast(test.store(), seen);
  EXPECT_EQ(effects, 1);
}

TEST_F(Schemes, AnOrderIsPaidOnce) {
  ASSERT_EQ(test.store().records().Create("order:7", kOrder), once::testing::kWon);
  OnPaymentNotice(test.store());
  OnPaymentNotice(test.store());
  EXPECT_EQ(effects, 1);
}

TEST_F(Schemes, AHolderThatStalledPastItsLeaseWritesNoReport) {
  const auto stalled = test.store().locks().Acquire("report", 30s);
  test.Advance(31s);
  RunJob(test.store());
  WriteReport(stalled.value().fence());
  EXPECT_EQ(effects, 1);
}

}  // namespace
