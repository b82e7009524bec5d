// A store whose disk is full of live keys, and compactions that fail.

#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/transaction.h"
#include "fixtures.h"
#include "support/failing_allocations.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;
using journal::kBlockBytes;
using Operation = SimulatedDisk::Operation;

class FullOfKeys : public ::testing::Test {
 protected:
  static constexpr std::uint64_t kCapacity = 200 * kBlockBytes;

  FullOfKeys() {
    disk_.set_capacity(kCapacity);
    Reopen();
  }

  void Reopen() {
    store_.reset();
    store_ = OpenOn(disk_, durability_).value();
  }

  // What the store's threads would do, given time.
  void LetThreadsRun() {
    for (int round = 0; round < 2; ++round) {
      while (LogOf(*store_).journal().Prepare() == 0us) {
      }
      Settle(*store_).IgnoreError();
    }
  }

  // Writes ten keys to a block, so that deleting them one by one takes more log than they did.
  bool PutTen() {
    Transaction transaction(EngineOf(*store_));
    transaction.LockAll();
    for (int key = keys_; key < keys_ + 10; ++key) {
      const std::string name = std::to_string(key);
      transaction.Put(EngineOf(*store_).MakeKey(Database(0), name), std::string(380, 'v'));
    }
    Position position = 0;
    if (!transaction.Commit(position).ok() || !LogOf(*store_).Wait(position).ok()) return false;
    keys_ += 10;
    return true;
  }

  // A snapshot repeats a hash's key for each field, and memory holds it once. So the store's
  // estimate of its snapshot is far too low.
  bool ChangeTenFields(int first, bool erase) {
    const std::string name(380, 'k');
    const Key hash = EngineOf(*store_).MakeKey(Database(0), name);
    Transaction transaction(EngineOf(*store_));
    transaction.Lock(hash);
    for (int field = first; field < first + 10; ++field) {
      if (erase) {
        transaction.EraseMember(hash, std::to_string(field));
      } else {
        transaction.SetField(hash, std::to_string(field), "v");
      }
    }
    Position position = 0;
    return transaction.Commit(position).ok() && LogOf(*store_).Wait(position).ok();
  }

  // The threads get a turn after this many writes, and when one is refused.
  void Fill(int writes_in_a_burst = 1) {
    do {
      for (int writes = 1; PutTen(); ++writes) {
        if (writes % writes_in_a_burst == 0) LetThreadsRun();
      }
      LetThreadsRun();
    } while (PutTen());
    ASSERT_TRUE(Mentions(store_->stats().write_status, "No space left"));
    ASSERT_GT(keys_ * 400, kCapacity / 4);
  }

  void EraseOneByOne() {
    for (int key = 0; key < keys_; ++key) {
      ASSERT_EQ(store_->keys().Erase(std::to_string(key)).status(), absl::OkStatus()) << key;
      LetThreadsRun();
    }
  }

  void ExpectToBeOut() {
    LetThreadsRun();
    EXPECT_EQ(store_->stats().write_status, absl::OkStatus());
    EXPECT_EQ(store_->stats().compaction_status, absl::OkStatus());
    EXPECT_TRUE(store_->keys().Claim("new", 1h).won());
    Reopen();
    EXPECT_EQ(store_->stats().keys, 1);
  }

  FakeTime time_;
  Durability durability_ = Miniature(time_);
  SimulatedDisk disk_;
  std::optional<Store> store_;
  int keys_ = 0;
};

TEST_F(FullOfKeys, SpendsAndCompletes) {
  const std::vector<Token> tokens = store_->tokens().IssueMany("owner", 1h, 100).value();
  auto begun = store_->requests().Begin({.scope = "s", .key = "k", .fingerprint = "f"});
  Fill();
  EXPECT_TRUE(begun.guard->Complete("paid").won());
  for (const Token& token : tokens) {
    ASSERT_TRUE(store_->tokens().Consume(token, "owner").won());
    LetThreadsRun();
  }
}

TEST_F(FullOfKeys, GetsOutByClearing) {
  Fill();
  Transaction transaction(EngineOf(*store_));
  transaction.LockAll();
  transaction.Clear(Database(0));
  Position position = 0;
  ASSERT_EQ(transaction.Commit(position), absl::OkStatus());
  ASSERT_EQ(LogOf(*store_).Wait(position), absl::OkStatus());
  ExpectToBeOut();
}

TEST_F(FullOfKeys, ErasesARangeWhoseNamesWouldNotFitTheKeptRoom) {
  const auto change = [&](auto write) {
    Transaction transaction(EngineOf(*store_));
    transaction.LockAll();
    write(transaction, EngineOf(*store_).MakeKey(Database(0), "scores"));
    Position position = 0;
    const absl::Status status = transaction.Commit(position);
    return status.ok() ? LogOf(*store_).Wait(position) : status;
  };
  int members = 0;
  const auto add = [&](Transaction& transaction, const Key& key) {
    transaction.SetScore(key, std::string(3'000, 'm') + std::to_string(members), members);
  };
  for (LetThreadsRun(); change(add).ok(); LetThreadsRun()) ++members;
  ASSERT_TRUE(Mentions(store_->stats().write_status, "No space left"));
  ASSERT_EQ(change([&](Transaction& t, const Key& key) { t.EraseRanks(key, 1, members - 1); }),
            absl::OkStatus());
  Reopen();
  EXPECT_EQ(ContentsOf(*store_).at({Database(0), "scores"}).fields.size(), 1);
}

TEST_F(FullOfKeys, GetsOutBySingleDeletes) {
  Fill();
  EraseOneByOne();
  EXPECT_EQ(store_->stats().failed_compactions, 0);
  ExpectToBeOut();
}

TEST_F(FullOfKeys, GetsOutAfterABurstThatTheCompactorNeverSaw) {
  LetThreadsRun();
  Fill(/*writes_in_a_burst=*/1'000);
  EraseOneByOne();
  ExpectToBeOut();
}

TEST_F(FullOfKeys, GetsOutAfterRestartsWhileSomethingElseTakesAllThatIsFree) {
  Fill();
  for (int restarts = 0; restarts < 5; ++restarts) {
    store_.reset();
    disk_.set_capacity(disk_.used_bytes());
    Reopen();
    LetThreadsRun();
  }
  EraseOneByOne();
  ExpectToBeOut();
}

TEST_F(FullOfKeys, GetsOutIfTheDiskFilledWhileItWasClosed) {
  while (keys_ < 300) ASSERT_TRUE(PutTen());
  LetThreadsRun();
  store_.reset();
  disk_.set_capacity(disk_.used_bytes());
  Reopen();
  EraseOneByOne();
  ExpectToBeOut();
}

TEST_F(FullOfKeys, DoesNotGiveTheLogTheSpaceThatACompactionNeeds) {
  Fill();
  Reopen();
  LogOf(*store_).compactor().Request();
  do {
    ASSERT_EQ(LogOf(*store_).compactor().Step().status(), absl::OkStatus());
    LogOf(*store_).journal().Prepare();
    PutTen();
  } while (LogOf(*store_).compactor().finished() == 0);
  LetThreadsRun();
  EraseOneByOne();
  ExpectToBeOut();
}

TEST_F(FullOfKeys, KeepsTheSnapshotsShareOfALogFileThatIsBeingMade) {
  const auto held_after_a_step = [&] {
    EXPECT_TRUE(LogOf(*store_).compactor().Step().ok());
    return disk_.files()[journal::kNewSnapshotName].size();
  };
  LetThreadsRun();
  while (keys_ < 30) ASSERT_TRUE(PutTen());
  std::size_t held_meanwhile = 0;
  disk_.set_hook([&](Operation operation, const std::string& file) {
    if (operation == Operation::kSync && file == journal::kNewSegmentName) {
      held_meanwhile = held_after_a_step();
    }
    return absl::OkStatus();
  });
  LogOf(*store_).journal().Prepare();
  disk_.set_hook(nullptr);
  EXPECT_GE(held_meanwhile, held_after_a_step());
}

TEST_F(FullOfKeys, CompactsForALargeWriteThoughSmallOnesStillFit) {
  durability_.slack_bytes = 1 << 30;
  Reopen();
  // Under a quota the disk seems to have space, so nothing but the refusal starts a compaction.
  disk_.set_capacity(100 * kCapacity);
  disk_.set_hook([&](Operation operation, const std::string&) {
    const bool over = operation == Operation::kReserve && disk_.used_bytes() > kCapacity;
    return over ? absl::ResourceExhaustedError("Disk quota exceeded") : absl::OkStatus();
  });
  const std::string large(10 * kBlockBytes, 'v');
  while (store_->keys().Put("k", large).ok()) LetThreadsRun();
  ASSERT_EQ(store_->stats().write_status, absl::OkStatus());
  LetThreadsRun();
  EXPECT_EQ(store_->keys().Put("k", large), absl::OkStatus());
}

TEST_F(FullOfKeys, SlowsDeletesMoreAsTheKeptRoomRunsOut) {
  int pauses = 0;
  durability_.journal.pause = [&] { ++pauses; };
  Reopen();
  Fill();
  std::vector<int> taken;
  for (int key = 0; pauses = 0, store_->keys().Erase(std::to_string(key)).won(); ++key) {
    taken.push_back(pauses);
  }
  ASSERT_GE(taken.size(), 3);
  EXPECT_GT(taken.front(), 0);
  EXPECT_GT(taken.back(), taken.front());
  store_.reset();
}

TEST_F(FullOfKeys, GetsOutWhenTheSnapshotIsFarLargerThanTheMemoryInUse) {
  durability_.slack_bytes = 1 << 30;  // So that no early compaction corrects the estimate.
  Reopen();
  int fields = 0;
  for (LetThreadsRun(); ChangeTenFields(fields, /*erase=*/false); LetThreadsRun()) fields += 10;
  ASSERT_GT(fields * 400, kCapacity / 4);
  for (int first = 0; first < fields; first += 10) {
    LetThreadsRun();
    ASSERT_TRUE(ChangeTenFields(first, /*erase=*/true)) << first;
  }
  EXPECT_EQ(store_->stats().failed_compactions, 0);
  ExpectToBeOut();
}

TEST_F(FullOfKeys, LeavesRoomForTheNextSnapshotWhenItFillsDuringACompaction) {
  durability_.journal.max_segment_bytes = 64 * kBlockBytes;
  durability_.slack_bytes = 1 << 30;
  disk_.set_capacity(3 * kCapacity);
  Reopen();
  int fields = 0;
  for (;; fields += 10) {
    // With one step for each write, the compactor cannot keep up.
    LogOf(*store_).journal().Prepare();
    LogOf(*store_).compactor().Step().IgnoreError();
    if (ChangeTenFields(fields, /*erase=*/false)) continue;
    LetThreadsRun();
    if (!ChangeTenFields(fields, /*erase=*/false)) break;
  }
  ASSERT_GT(fields * 400, 3 * kCapacity / 4);
  EXPECT_EQ(Compact(*store_), absl::OkStatus());
  EXPECT_EQ(store_->stats().failed_compactions, 0);
}

TEST_F(FullOfKeys, RefusesNothingWhileASmallDiskHasRoomForTheLiveKeys) {
  durability_.slack_bytes = 1 << 30;
  Reopen();
  for (int writes = 0; writes < 400; ++writes) {
    keys_ = 0;
    ASSERT_TRUE(PutTen()) << writes;
    LetThreadsRun();
  }
}

TEST_F(FullOfKeys, HoldsLessWhileItIsClosedAndStillGetsOut) {
  // Enough to fill the first log file, after which more are made ahead.
  for (int writes = 0; writes < 3; ++writes) ASSERT_TRUE(PutTen());
  LetThreadsRun();
  const std::size_t held_while_open = disk_.files()[journal::kNewSnapshotName].size();
  store_.reset();
  EXPECT_LT(disk_.files()[journal::kNewSnapshotName].size(), held_while_open * 2 / 3);
  disk_.set_capacity(disk_.used_bytes());
  Reopen();
  EraseOneByOne();
  EXPECT_EQ(store_->stats().keys, 0);
}

TEST_F(FullOfKeys, CompactsAfterSomeoneRemovesTheSnapshotsRoom) {
  ASSERT_TRUE(PutTen());
  LetThreadsRun();
  ASSERT_EQ(disk_.Mount()->Remove(journal::kNewSnapshotName), absl::OkStatus());
  EXPECT_EQ(Compact(*store_), absl::OkStatus());
  EXPECT_TRUE(PutTen());
}

using FailingCompaction = FullOfKeys;

TEST_F(FailingCompaction, ShowsInTheStatsUntilOneSucceeds) {
  ASSERT_TRUE(PutTen());
  disk_.set_hook([](Operation, const std::string& file) {
    return file == journal::kNewSnapshotName ? absl::ResourceExhaustedError("Too many open files")
                                             : absl::OkStatus();
  });
  EXPECT_FALSE(Compact(*store_).ok());
  EXPECT_FALSE(Settle(*store_).ok());
  EXPECT_EQ(store_->stats().failed_compactions, 2);
  EXPECT_TRUE(Mentions(store_->stats().compaction_status, "Too many open files"));
  disk_.set_hook(nullptr);
  EXPECT_EQ(Settle(*store_), absl::OkStatus());
  EXPECT_EQ(store_->stats().compactions, 1);
  EXPECT_EQ(store_->stats().compaction_status, absl::OkStatus());
}

TEST_F(FailingCompaction, IsNotWrittenAgainUntilThereIsMoreSpace) {
  while (keys_ < 300) ASSERT_TRUE(PutTen());
  disk_.set_capacity(disk_.used_bytes() + 12 * kBlockBytes);
  EXPECT_FALSE(Compact(*store_).ok());
  disk_.set_hook([](Operation operation, const std::string&) {
    EXPECT_NE(operation, Operation::kWrite);
    return absl::OkStatus();
  });
  EXPECT_FALSE(Settle(*store_).ok());
  disk_.set_hook(nullptr);
  disk_.set_capacity(kCapacity);
  EXPECT_EQ(Settle(*store_), absl::OkStatus());
}

TEST_F(FailingCompaction, LosesNothingWhereverMemoryRunsOut) {
  while (keys_ < 100) ASSERT_TRUE(PutTen());
  const Contents before = ContentsOf(*store_);
  bool failed = true;
  for (int allowed = 0; failed; ++allowed) {
    {
      const testing::FailingAllocations failing(allowed);
      Compact(*store_).IgnoreError();
      failed = failing.failed();
    }
    ASSERT_EQ(Settle(*store_), absl::OkStatus());
    Reopen();
    ASSERT_TRUE(ContentsOf(*store_) == before) << allowed;
  }
}

}  // namespace
}  // namespace once::internal
