// A durable store on a simulated disk, with time injected.

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <future>
#include <latch>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "engine/transaction.h"
#include "fixtures.h"
#include "support/failing_allocations.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;
using Operation = SimulatedDisk::Operation;

class DurableStore : public ::testing::Test {
 protected:
  DurableStore() { Reopen(); }

  void Reopen() {
    store_.reset();
    store_ = OpenOn(disk_, durability_).value();
  }
  [[nodiscard]] Keys keys() const { return store_->keys(); }
  [[nodiscard]] bool Has(const std::string& key) const { return keys().Get(key)->has_value(); }

  // Claims "0", "1" and so on until one fails, and returns how many did not.
  int ClaimUntilFull() {
    disk_.set_capacity(disk_.used_bytes() + 40 * journal::kBlockBytes);
    int claimed = 0;
    while (keys().Claim(std::to_string(claimed), 1h).won()) ++claimed;
    return claimed;
  }

  FakeTime time_;
  Durability durability_ = Miniature(time_);
  SimulatedDisk disk_;
  std::optional<Store> store_;
};

TEST_F(DurableStore, CountsDowntimeByTheBootClockWhateverTheWallClockDid) {
  for (const auto step : {240h, -480h}) {
    ASSERT_TRUE(keys().Put("k", "v", 10s).ok());
    store_.reset();
    time_.Advance(9'999ms);
    time_.StepWallClock(step);
    Reopen();
    EXPECT_TRUE(Has("k"));
    time_.Advance(3ms);
    EXPECT_FALSE(Has("k"));
    EngineOf(*store_).Tidy();
    EXPECT_EQ(store_->stats().keys, 0);
  }
}

TEST_F(DurableStore, CountsDowntimeByTheWallClockAcrossBoots) {
  time_.StepWallClock(5h);
  ASSERT_TRUE(keys().Put("short", "v", 10s).ok());
  ASSERT_TRUE(keys().Put("long", "v", 20s).ok());
  store_.reset();
  durability_.boot_id = {2, 2};
  time_.StepWallClock(15s);
  Reopen();
  EXPECT_FALSE(Has("short"));
  EXPECT_TRUE(Has("long"));
}

TEST_F(DurableStore, NeverGoesBackInTime) {
  ASSERT_TRUE(keys().Put("k", "v", 10s).ok());
  time_.Advance(61s);
  LogOf(*store_).Upkeep();
  SimulatedDisk crashed(disk_.files());
  durability_.boot_id = {2, 2};
  time_.StepWallClock(-1h);
  EXPECT_EQ(OpenOn(crashed, durability_)->keys().Get("k").value(), std::nullopt);
}

TEST_F(DurableStore, KeepsADeadlineThatWasExtendedBeforeItPassed) {
  ASSERT_TRUE(keys().Put("k", "v", 1s).ok());
  ASSERT_TRUE(keys().Expire("k", 1h).won());
  time_.Advance(1min);
  Reopen();
  EXPECT_TRUE(Has("k"));
}

TEST_F(DurableStore, AMissWaitsForTheWriteThatCausedIt) {
  ASSERT_TRUE(keys().Put("k", "v").ok());
  keys().Erase("k", [](Outcome /*outcome*/) {});
  const std::uint64_t syncs = store_->stats().syncs;
  EXPECT_FALSE(Has("k"));
  EXPECT_EQ(store_->stats().syncs, syncs + 1);
}

TEST_F(DurableStore, ABatchTakesOneSync) {
  const std::uint64_t syncs = store_->stats().syncs;
  const std::vector<Token> tokens = store_->tokens().IssueMany("owner", 1h, 50).value();
  for (const Outcome& outcome : store_->tokens().ConsumeMany(tokens, "owner")) {
    EXPECT_TRUE(outcome.won());
  }
  EXPECT_EQ(store_->stats().syncs, syncs + 2);
}

TEST_F(DurableStore, AFullDiskRefusesWritesAndRecoversWhenSpaceReturns) {
  const int claimed = ClaimUntilFull();
  const std::string refused = std::to_string(claimed);
  EXPECT_TRUE(absl::IsResourceExhausted(keys().Claim(refused, 1h).status()));
  EXPECT_TRUE(Mentions(store_->stats().write_status, "No space left"));
  EXPECT_FALSE(Has(refused));
  EXPECT_TRUE(keys().Claim("0", 1h).refused());
  LogOf(*store_).journal().Prepare();

  disk_.set_capacity(1 << 30);
  LogOf(*store_).journal().Prepare();
  EXPECT_EQ(store_->stats().write_status, absl::OkStatus());
  EXPECT_TRUE(keys().Claim(refused, 1h).won());
  Reopen();
  EXPECT_EQ(store_->stats().keys, claimed + 1);
}

TEST_F(DurableStore, OpensOnAFullDisk) {
  const int claimed = ClaimUntilFull();
  store_.reset();
  disk_.set_capacity(disk_.used_bytes());
  Reopen();
  EXPECT_EQ(store_->stats().keys, claimed);
  EXPECT_TRUE(keys().Claim("new", 1h).error());
}

TEST_F(DurableStore, CompactsItsWayOutOfADiskFullOfHistory) {
  durability_.slack_bytes = 1 << 30;
  Reopen();
  ASSERT_TRUE(Settle(*store_).ok());
  const int claimed = ClaimUntilFull();
  disk_.set_capacity(disk_.used_bytes());
  ASSERT_EQ(Settle(*store_), absl::OkStatus());
  LogOf(*store_).journal().Prepare();
  EXPECT_TRUE(keys().Claim("new", 1h).won());
  Reopen();
  EXPECT_EQ(store_->stats().keys, claimed + 1);
}

TEST_F(DurableStore, AfterAFailedSyncEverythingFailsUntilItIsReopened) {
  const Token token = store_->tokens().Issue("owner", 1h).value();
  disk_.set_hook([](Operation operation, const std::string&) {
    return operation == Operation::kSync ? absl::UnknownError("I/O error") : absl::OkStatus();
  });
  EXPECT_TRUE(keys().Claim("k", 1h).error());
  disk_.set_hook(nullptr);
  EXPECT_TRUE(keys().Claim("k", 1h).error());
  EXPECT_FALSE(keys().Get("other").ok());
  EXPECT_TRUE(store_->tokens().Consume(token, "owner").error());
  EXPECT_TRUE(Mentions(store_->stats().write_status, "I/O error"));
  Reopen();
  EXPECT_TRUE(store_->tokens().Consume(token, "owner").won());
}

TEST_F(DurableStore, StaysWithinThreeTimesTheLiveData) {
  constexpr std::size_t kKeys = 200;
  const std::string value(2'000, 'v');
  const std::uint64_t allowance =
      2 * durability_.slack_bytes + 6 * durability_.journal.max_segment_bytes;
  // A busy store also holds the kept room, and snapshot room for the segment that it is making.
  const std::uint64_t for_a_full_disk = 3 * durability_.journal.max_segment_bytes;
  for (std::size_t write = 0; write < 6 * kKeys; ++write) {
    ASSERT_TRUE(keys().Put(std::to_string(write % kKeys), value, 1h).ok());
    // As if each write took as long as the shortest rest.
    while (LogOf(*store_).Upkeep() == 0us) {
    }
    ASSERT_LE(disk_.used_bytes(), 3 * kKeys * value.size() + allowance + for_a_full_disk);
  }
  time_.Advance(2h);
  EngineOf(*store_).Tidy();
  ASSERT_TRUE(Settle(*store_).ok());
  EXPECT_LE(disk_.used_bytes(), allowance);
  EXPECT_EQ(store_->stats().disk_bytes, disk_.used_bytes());
}

TEST_F(DurableStore, ASlowedLogGoesOnAsSoonAsTheCompactionHasMadeProgress) {
  std::size_t pauses = 0;
  durability_.journal.pause = [&] { ++pauses; };
  Reopen();
  for (int key = 0; key < 200; ++key) {
    ASSERT_TRUE(keys().Put(std::to_string(key), std::string(10'000, 'v')).ok());
  }
  ASSERT_TRUE(Compact(*store_).ok());
  Compactor& compactor = LogOf(*store_).compactor();
  compactor.Request();
  ASSERT_TRUE(compactor.Step().ok());
  while (pauses == 0) ASSERT_TRUE(keys().Put("k", "v").ok());
  for (int step = 0; step < 20; ++step) ASSERT_TRUE(compactor.Step().ok());
  ASSERT_TRUE(compactor.running());
  pauses = 0;
  for (int write = 0; write < 8; ++write) ASSERT_TRUE(keys().Put("k", "v").ok());
  EXPECT_EQ(pauses, 0);
  store_.reset();
}

TEST_F(DurableStore, TheCompactionsOwnThreadIsNeverSlowed) {
  std::size_t pauses = 0;
  durability_.journal.pause = [&] { ++pauses; };
  durability_.journal.max_unsynced_bytes = 2 * durability_.slack_bytes;
  Reopen();
  Compactor& compactor = LogOf(*store_).compactor();
  compactor.Request();
  ASSERT_TRUE(compactor.Step().ok());
  // An anchor falls due behind a write that takes more than the log's whole allowance.
  keys().Put("k", std::string(durability_.slack_bytes, 'v'), 1h, [](const absl::Status&) {});
  time_.Advance(2s);
  LogOf(*store_).Upkeep();
  EXPECT_EQ(LogOf(*store_).synced(), LogOf(*store_).journal().appended());
  EXPECT_EQ(pauses, 0);

  ASSERT_TRUE(compactor.running());
  ASSERT_TRUE(keys().Put("k", "v").ok());
  EXPECT_GT(pauses, 0);
  store_.reset();
}

TEST_F(DurableStore, SlowsTheLogOnlyWhileACompactionIsFarBehind) {
  std::size_t pauses = 0;
  durability_.journal.pause = [&] { ++pauses; };
  Reopen();
  const auto write_blocks = [&](std::size_t blocks) {
    pauses = 0;
    for (; blocks > 0; --blocks) ASSERT_TRUE(keys().Put("k", "v").ok());
  };
  const std::size_t slack_blocks = durability_.slack_bytes / journal::kBlockBytes;
  LogOf(*store_).compactor().Request();
  ASSERT_TRUE(LogOf(*store_).compactor().Step().ok());
  write_blocks(slack_blocks / 4);
  EXPECT_EQ(pauses, 0);
  write_blocks(slack_blocks);
  write_blocks(10);
  EXPECT_EQ(pauses, 10);
  ASSERT_TRUE(Settle(*store_).ok());
  write_blocks(2 * slack_blocks);
  EXPECT_EQ(pauses, 0);
  store_.reset();
}

TEST_F(DurableStore, UpkeepGoesOnAfterMemoryRanOut) {
  ASSERT_TRUE(keys().Put("k", "v").ok());
  time_.Advance(2s);
  LogOf(*store_).compactor().Request();
  {
    const once::testing::FailingAllocations failing(0);
    LogOf(*store_).Upkeep();
    EXPECT_TRUE(failing.failed());
  }
  ASSERT_TRUE(Compact(*store_).ok());
  Reopen();
  EXPECT_TRUE(Has("k"));
}

TEST_F(DurableStore, ClosesWithoutItsLastAnchorIfMemoryRanOut) {
  ASSERT_TRUE(keys().Put("k", "v").ok());
  std::optional<once::testing::FailingAllocations> failing(0);
  store_.reset();
  EXPECT_TRUE(failing->failed());
  failing.reset();
  Reopen();
  EXPECT_TRUE(Has("k"));
}

class DurableHash : public DurableStore {
 protected:
  void Change(absl::FunctionRef<void(Transaction&, const Key&)> change) {
    Transaction transaction(EngineOf(*store_));
    const Key key = EngineOf(*store_).MakeKey(Database(0), "hash");
    transaction.Lock(key);
    change(transaction, key);
    Position position = 0;
    ASSERT_TRUE(transaction.Commit(position).ok());
  }
  void Set(int field) {
    Change([&](Transaction& t, const Key& key) { t.SetField(key, std::to_string(field), "v"); });
  }
  void Erase(int field) {
    Change([&](Transaction& t, const Key& key) { t.EraseMember(key, std::to_string(field)); });
  }
  void BeginCompaction() {
    Change([](Transaction& t, const Key& key) { t.SetDeadline(key, t.now() + 60'000); });
    ASSERT_TRUE(LogOf(*store_).Wait(LogOf(*store_).journal().appended()).ok());
    LogOf(*store_).compactor().Request();
    ASSERT_TRUE(LogOf(*store_).compactor().Step().ok());
  }
  void ExpectTheSameAfterReopening() {
    ASSERT_TRUE(Settle(*store_).ok());
    EXPECT_EQ(store_->stats().compactions, 1);
    const Contents before = ContentsOf(*store_);
    Reopen();
    EXPECT_TRUE(ContentsOf(*store_) == before);
  }
};

TEST_F(DurableHash, IsCompactedInPagesWhileItsFieldsMove) {
  durability_.slack_bytes = 1 << 30;
  Reopen();
  for (int field = 0; field < 2'000; ++field) Set(field);
  BeginCompaction();
  int steps = 0;
  for (; LogOf(*store_).compactor().running(); ++steps) {
    Erase(steps * 7);
    if (steps % 3 == 0) Set(2'000 + steps);
    ASSERT_TRUE(LogOf(*store_).compactor().Step().ok());
  }
  EXPECT_GT(steps, 100);
  ExpectTheSameAfterReopening();
}

TEST_F(DurableHash, KeepsItsDeadlineWhenReplayEmptiesItForAMoment) {
  Set(1);
  Set(2);
  BeginCompaction();
  Erase(2);
  Set(2);
  Erase(1);
  ExpectTheSameAfterReopening();
}

class ThreadedStore : public DurableStore {
 protected:
  ThreadedStore() {
    durability_.journal.start_thread = StartThread;
    Reopen();
  }
};

TEST_F(ThreadedStore, APowerCutAfterAnyAnswerKeepsIt) {
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 6; ++thread) {
    threads.emplace_back([this, thread] {
      std::mt19937_64 random(thread);
      for (int i = 0; i < 25; ++i) {
        const std::string key = std::to_string(i * 3 + thread / 2);  // Two threads race for each.
        std::promise<Outcome> promise;
        std::future<Outcome> outcome = promise.get_future();
        if (thread % 2 == 0) {
          promise.set_value(keys().Claim(key, 1h));
        } else {
          keys().Claim(key, 1h, [p = std::move(promise)](Outcome result) mutable {
            p.set_value(std::move(result));
          });
        }
        EXPECT_FALSE(outcome.get().error());
        LogOf(*store_).compactor().Request();
        SimulatedDisk crashed(disk_.AfterPowerCut(random));
        EXPECT_TRUE(OpenOn(crashed, Miniature(time_)).value().keys().Claim(key, 1h).refused());
      }
    });
  }
}

TEST_F(ThreadedStore, ClosingRunsEveryCallback) {
  std::atomic<int> won = 0;
  for (int i = 0; i < 2'000; ++i) {
    keys().Claim(std::to_string(i), 1h, [&](const Outcome& outcome) { won += outcome.won(); });
  }
  Reopen();
  EXPECT_EQ(won, 2'000);
  EXPECT_EQ(store_->stats().keys, 2'000);
}

TEST_F(ThreadedStore, ACallbackMayBlockOnTheStoreAndHoldItsLastHandle) {
  std::latch dropped(1);
  std::atomic<bool> won = false;
  DurableLog& log = LogOf(*store_);
  log.journal().OnSynced(0, [&, store = *store_](const absl::Status& /*status*/) {
    dropped.wait();
    won = store.keys().Claim("k", 1h).won();
  });
  store_.reset();
  dropped.count_down();
  while (!disk_.Mount()->Lock().ok()) std::this_thread::yield();
  EXPECT_TRUE(won);
}

}  // namespace
}  // namespace once::internal
