// What clients see of a full store and of the journal.

#include "harness.h"

namespace once::resp {
namespace {

using internal::Position;

const std::string kOom = Error("OOM command not allowed when used memory > 'maxmemory'.");

// Numbers what it is given, and never syncs.
struct CountingLog : internal::Log {
  absl::StatusOr<Position> RecordTimePast(internal::Millis) override { return 0; }
  absl::StatusOr<Position> Append(std::string_view, bool) override {
    if (!failure.ok()) return failure;
    return ++appended;
  }
  absl::Status status() const override { return absl::OkStatus(); }
  Position synced() const override { return 0; }
  absl::Status Wait(Position) override { return absl::OkStatus(); }
  void OnSynced(Position, Callback<absl::Status>) override {}
  bool congested() const override { return false; }
  Position pause_until() const override { return 0; }
  void WaitForRoom() override {}
  void Describe(Stats& stats) const override {
    stats.write_status = stats.compaction_status = failure;
  }

  Position appended = 0;
  absl::Status failure;
};

class Journalled : public RespTest {
 protected:
  Journalled() {
    auto log = std::make_unique<CountingLog>();
    log_ = log.get();
    Start({}, {}, std::move(log));
  }

  CountingLog& log() { return *log_; }

 private:
  CountingLog* log_;
};

TEST_F(Journalled, ATransactionIsOneUnit) {
  Run("MULTI\r\nSET a 1\r\nHSET b f v\r\nONCE.ISSUE ann 1000\r\nEXEC");
  EXPECT_EQ(log().appended, 1U);
  EXPECT_EQ(connection().session().position(), 1U);
}

TEST_F(Journalled, EveryReadWaitsForTheWritesThatItReveals) {
  Run("SET k v\r\nDEL k");
  for (const char* read : {"GET k", "DEL k", "EXISTS k", "DBSIZE", "KEYS *", "SCAN 0"}) {
    Connection reader(*this);
    reader.Run(read);
    EXPECT_EQ(reader.session().position(), 2U) << read;
  }
}

TEST_F(Journalled, AMessageWaitsForTheWritesBeforeItAndInItsTransaction) {
  Connection listener(*this);
  listener.Run("SUBSCRIBE c");
  Run("SET k v\r\nPUBLISH c first");
  listener.Read();
  EXPECT_EQ(listener.session().position(), 1U);
  Run("MULTI\r\nPUBLISH c second\r\nDEL k\r\nEXEC");
  listener.Read();
  EXPECT_EQ(listener.session().position(), 2U);
}

TEST_F(Journalled, AWriteThatCannotBeLoggedIsAnErrorAndInfoSaysWhy) {
  Run("SET k v");
  log().failure = absl::ResourceExhaustedError("the disk\nis full");
  EXPECT_EQ(Run("DEL k\r\nGET k"), Error("ERR the disk is full") + Bulk("v"));
  const std::string info = Run("INFO");
  EXPECT_NE(info.find("\r\nonce_write_status:the disk is full\r\n"), std::string::npos);
  EXPECT_NE(info.find("\r\nonce_compaction_status:the disk is full\r\n"), std::string::npos);
  EXPECT_NE(info.find("\r\naof_last_bgrewrite_status:err\r\n"), std::string::npos);
  EXPECT_NE(info.find("\r\naof_last_write_status:err\r\n"), std::string::npos);
}

TEST_F(Journalled, AFlushThatCannotBeLoggedDeletesNothingThenOrLater) {
  Run("SET k v");
  log().failure = absl::ResourceExhaustedError("the disk is full");
  EXPECT_EQ(Run("FLUSHALL\r\nGET k\r\nGET k"),
            Error("ERR the disk is full") + Bulk("v") + Bulk("v"));
  log().failure = absl::OkStatus();
  EXPECT_EQ(Run("FLUSHALL\r\nGET k"), kOk + kNil);
  EXPECT_EQ(log().appended, 2U);
}

using StoreLimits = RespTest;

TEST_F(StoreLimits, AFullStoreRefusesNewEntriesAndStillGivesUpOldOnes) {
  Start({}, {.max_memory_bytes = 100'000});
  const std::string token = Bulks(Run("ONCE.ISSUE ann 60000")).at(0);
  int stored = 0;
  while (Run({"SET", std::to_string(stored), "v"}) == kOk) ASSERT_LT(++stored, 100'000);
  for (const char* write : {"SET k v NX", "INCR n", "HSET h f v", "ONCE.ISSUE ann 1000"}) {
    EXPECT_EQ(Run(write), kOom) << write;
  }
  EXPECT_TRUE(Run("MULTI\r\nDEL 0\r\nMSET a 1 b 2\r\nEXEC").ends_with("+QUEUED\r\n" + kOom));
  EXPECT_NE(Run("INFO once").find("once_write_status:OOM"), std::string::npos);
  EXPECT_EQ(Run("DBSIZE"), Integer(stored));
  EXPECT_EQ(Run("SET 0 w NX"), kNil);
  EXPECT_EQ(Run({"ONCE.CONSUME", token, "ann"}), Integer(1));
  EXPECT_EQ(Run("DEL 0 1\r\nSET k v"), Integer(2) + kOk);
}

TEST_F(StoreLimits, AKeyPastTheLimitUndoesItsWholeCommand) {
  EXPECT_EQ(Run({"MSET", "a", "1", std::string(65'537, 'k'), "2"}),
            Error("ERR key exceeds the limit of 64 KiB"));
  EXPECT_EQ(Run("DBSIZE"), Integer(0));
  EXPECT_EQ(Run({"SET", std::string(65'536, 'k'), "v"}), kOk);
}

}  // namespace
}  // namespace once::resp
