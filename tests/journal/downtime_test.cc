// What a durable store makes of the time between two runs, whatever the clocks did meanwhile.

#include <gtest/gtest.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "fixtures.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;
using Kind = Answer::Kind;

class Downtime : public ::testing::Test {
 protected:
  Downtime() { Open(); }

  void Open() {
    store_.reset();
    store_ = MakeLocalStore(OpenEngine(disk_->Mount(), options_, durability_).value());
  }
  // Keeps only what was written before, so there is no closing anchor.
  void Crash() {
    auto left = std::make_unique<SimulatedDisk>(disk_->files());
    store_.reset();
    disk_ = std::move(left);
  }
  void Reboot(std::chrono::nanoseconds wall_step) {
    store_.reset();
    ++durability_.boot_id.lo;
    time_.StepWallClock(wall_step);
    Open();
  }

  [[nodiscard]] Keys keys() const { return store_->keys(); }
  [[nodiscard]] bool Has(const std::string& key) const { return keys().Get(key)->has_value(); }
  [[nodiscard]] Admission Begin(const std::string& key) const {
    return store_->requests().Begin({.scope = "s", .key = key, .fingerprint = "f", .keep = 24h});
  }
  void Complete(const std::string& key) const {
    ASSERT_TRUE(Begin(key).guard.value().Complete("paid").won());
  }
  [[nodiscard]] bool Knows(const std::string& key) const {
    return store_->requests().Inspect("s", key)->has_value();
  }
  void ExpectToBeForgottenIn(const std::string& key, std::chrono::milliseconds span) {
    time_.Advance(span);
    EXPECT_TRUE(Knows(key)) << key;
    time_.Advance(1ms);
    EXPECT_FALSE(Knows(key)) << key;
  }

  FakeTime time_;
  Options options_{.max_memory_bytes = 1 << 30, .shards = 4};
  Durability durability_ = Miniature(time_);
  std::unique_ptr<SimulatedDisk> disk_ = std::make_unique<SimulatedDisk>();
  std::optional<Store> store_;
};

TEST_F(Downtime, IsMeasuredExactlyAcrossTimeNamespaces) {
  for (const auto offset : {48h, 0h, 24h, 72h}) {
    ASSERT_TRUE(keys().Claim("k", 24h).won());
    store_.reset();
    time_.Advance(1h);
    time_.EnterTimeNamespace(offset);
    time_.StepWallClock(100h);
    Open();
    time_.Advance(23h);
    EXPECT_TRUE(Has("k"));
    time_.Advance(1ms);
    EXPECT_FALSE(Has("k"));
  }
}

TEST_F(Downtime, SinceAnAnchorOfFormat1ExpiresNothingEarlyInAnyTimeNamespace) {
  // That folder's entries last an hour. Moving the boot clock alone stands for a writer that had
  // a negative offset.
  for (const auto writers_offset : {0h, -48h}) {
    for (const auto offset : {0h, 48h}) {
      FakeTime time;
      time.Advance(-writers_offset + 1min);
      time.StepWallClock(writers_offset);
      time.EnterTimeNamespace(offset);
      SimulatedDisk disk(ReadFolder(STORED_FOLDERS "/v1"));
      const Store store = OpenOn(disk, Miniature(time)).value();
      EXPECT_TRUE(store.locks().Acquire("log:lock", 1s).refused());
      EXPECT_EQ(store.keys().Get("log:expired").value(), std::nullopt);
    }
  }
}

TEST_F(Downtime, ByTheWallClockAloneShortensNoRequestButCountsForTheRest) {
  Complete("done");
  const Token token = store_->tokens().Issue("owner", 24h).value();
  ASSERT_TRUE(keys().Claim("k", 24h).won());
  const auto lease = store_->locks().Acquire("lock", 24h);
  ASSERT_TRUE(lease.won());
  time_.Advance(1h);
  Reboot(48h);
  EXPECT_EQ(Begin("done").answer.kind, Kind::kReplayed);
  EXPECT_TRUE(store_->tokens().Consume(token, "owner").refused());
  EXPECT_FALSE(Has("k"));
  EXPECT_TRUE(store_->locks().Acquire("lock", 1s).won());
  ExpectToBeForgottenIn("done", 23h);
}

TEST_F(Downtime, ByTheBootClockCountsForARequest) {
  Complete("done");
  store_.reset();
  time_.Advance(5h);
  Open();
  ExpectToBeForgottenIn("done", 19h);
}

TEST_F(Downtime, IsGivenToEachRequestOnceThroughCrashesCompactionsAndLaterBoots) {
  for (const bool compacts : {false, true}) {
    Complete("first");
    Reboot(48h);
    Crash();
    Reboot(-48h);
    time_.Advance(1h);
    Complete("second");
    ASSERT_TRUE(!compacts || Compact(*store_).ok());
    Reboot(72h);
    Crash();
    Open();
    time_.Advance(1h);
    Complete("third");
    ASSERT_TRUE(!compacts || Compact(*store_).ok());
    Reboot(1h);
    Open();
    ExpectToBeForgottenIn("first", 22h);
    ExpectToBeForgottenIn("second", 1h - 1ms);
    ExpectToBeForgottenIn("third", 1h - 1ms);
  }
}

TEST_F(Downtime, BringsBackNoRequestThatHadExpired) {
  Complete("done");
  time_.Advance(24h + 1ms);
  Reboot(48h);
  EXPECT_FALSE(Knows("done"));
}

TEST_F(Downtime, ByTheWallClockAloneEndsALeaseButForgetsNoUnknownRequest) {
  options_.unknown_request_lifetime = 1h;
  Open();
  const Admission running = Begin("open");
  ASSERT_TRUE(running.guard.has_value());
  Crash();
  Reboot(48h);
  EXPECT_EQ(Begin("open").answer.kind, Kind::kUnknown);
  EXPECT_EQ(store_->stats().unknown_requests, 1);
  ExpectToBeForgottenIn("open", Request{}.lease + 1h);
}

TEST_F(Downtime, CountsForAReleasedRequestAsForItsToken) {
  const std::string token = store_->tokens().Issue("s", 24h)->ToString();
  const Request request{.scope = "s", .key = token, .fingerprint = "f", .issued = true};
  ASSERT_TRUE(store_->requests().Begin(request).guard.value().Release().won());
  Reboot(48h);
  EXPECT_EQ(store_->requests().Begin(request).answer.kind, Kind::kInvalid);
}

TEST_F(Downtime, IsRecordedBeforeTheFirstWriteOfAStoreThatOpenedOnAFullDisk) {
  Complete("before");
  store_.reset();
  disk_->set_capacity(0);
  Reboot(48h);
  disk_->set_capacity(1 << 30);
  LogOf(*store_).journal().Prepare();
  Complete("after");
  Crash();
  Reboot(0h);
  time_.Advance(24h);
  EXPECT_TRUE(Knows("before"));
  ExpectToBeForgottenIn("after", 0h);
}

TEST_F(Downtime, WithTheClockBehindBringsBackNoRefusedTokenAndEndsNoClaimEarly) {
  for (const bool swept : {true, false}) {
    const Token token = store_->tokens().Issue("owner", 10s).value();
    ASSERT_TRUE(keys().Claim("k", 11s).won());
    time_.Advance(11s);
    if (swept) EngineOf(*store_).Tidy();
    ASSERT_EQ(store_->stats().expired, swept ? 1 : 0);
    ASSERT_TRUE(store_->tokens().Consume(token, "owner").refused());
    Crash();
    Reboot(-1h);
    EXPECT_TRUE(store_->tokens().Consume(token, "owner").refused());
    EXPECT_TRUE(Has("k"));
    time_.Advance(1ms);
  }
}

TEST_F(Downtime, LeavesOutACorrectionOfTheWallClockJustBeforeACrash) {
  ASSERT_TRUE(keys().Claim("k", 24h).won());
  Reboot(-48h);
  time_.StepWallClock(48h);
  LogOf(*store_).Upkeep();
  Crash();
  Reboot(0h);
  EXPECT_TRUE(Has("k"));
}

TEST_F(Downtime, OneSyncCoversAllThatHasExpiredSoFar) {
  for (int key = 0; key < 20; ++key) ASSERT_TRUE(keys().Claim(std::to_string(key), 1s).won());
  time_.Advance(2s);
  const std::uint64_t syncs = store_->stats().syncs;
  for (int key = 0; key < 20; ++key) EXPECT_FALSE(Has(std::to_string(key)));
  EXPECT_EQ(store_->stats().syncs, syncs + 1);
}

TEST_F(Downtime, AWriteCarriesTheTimeInItsOwnSync) {
  ASSERT_TRUE(keys().Claim("k", 1s).won());
  time_.Advance(2s);
  const std::uint64_t syncs = store_->stats().syncs;
  EXPECT_TRUE(keys().Claim("k", 1s).won());
  EXPECT_EQ(store_->stats().syncs, syncs + 1);
}

TEST_F(Downtime, AnExpiryThatCannotBeRecordedIsAnErrorAndNoRefusal) {
  const Token token = store_->tokens().Issue("owner", 10s).value();
  store_.reset();
  disk_->set_capacity(0);
  time_.Advance(11s);
  Open();
  EXPECT_TRUE(absl::IsResourceExhausted(store_->tokens().Consume(token, "owner").status()));
  disk_->set_capacity(1 << 30);
  LogOf(*store_).journal().Prepare();
  EXPECT_TRUE(store_->tokens().Consume(token, "owner").refused());
}

}  // namespace
}  // namespace once::internal
