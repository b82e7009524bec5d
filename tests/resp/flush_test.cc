// FLUSHALL and FLUSHDB with ASYNC, which hide the keys at once and free them later.

#include <atomic>
#include <string>
#include <thread>

#include "resp/harness.h"

namespace once::resp {
namespace {

using namespace std::chrono_literals;

class Flush : public RespTest {
 protected:
  Flush() { Start({.limits = {.reply_bytes = 2000}}, {.shards = 4}); }

  void Fill(int keys, const std::string& options = "") {
    for (int key = 0; key < keys; ++key) {
      ASSERT_EQ(Run("SET " + std::to_string(key) + " " + std::string(40, 'v') + options), kOk);
    }
  }
  uint64_t memory() { return store().stats().memory_bytes; }
};

TEST_F(Flush, HidesEveryKeyAtOnceAndFreesThemInTheBackground) {
  Fill(3000);
  Run("HSET h old v\r\nONCE.ISSUE ann 60000");
  const uint64_t full = memory();
  EXPECT_EQ(Run("FLUSHALL ASYNC"), kOk);
  EXPECT_EQ(memory(), full);
  EXPECT_EQ(Run("GET 1\r\nDEL 2\r\nDBSIZE\r\nKEYS *"), kNil + Integer(0) + Integer(0) + Array({}));
  EXPECT_FALSE(store().keys().CompareAndDelete("3", std::string(40, 'v')).won());
  EXPECT_TRUE(store().keys().Claim("4", "new", 1h).won());
  EXPECT_EQ(Run("HSET h new v\r\nHKEYS h\r\nEXPIRE h 100"),
            Integer(1) + Array({"new"}) + Integer(1));
  EXPECT_EQ(store().stats().keys, 2);
  EXPECT_EQ(store().stats().tokens, 1);
  Advance(1ms);
  EXPECT_LT(memory(), 1000);
  EXPECT_EQ(Run("GET 4\r\nHLEN h\r\nDBSIZE"), Bulk("new") + Integer(1) + Integer(2));
}

TEST_F(Flush, WithoutAsyncTheMemoryIsFreeByTheReply) {
  for (const char* flush :
       {"FLUSHALL", "FLUSHDB SYNC", "MULTI\r\nFLUSHDB\r\nEXEC", "FLUSHDB ASYNC\r\nFLUSHDB"}) {
    Fill(1000);
    Run(flush);
    EXPECT_EQ(memory(), 0) << flush;
  }
}

TEST_F(Flush, LeavesOtherDatabasesAlone) {
  Run("SET k 0\r\nSELECT 1\r\nSET k 1\r\nFLUSHDB ASYNC");
  Advance(1ms);
  EXPECT_EQ(Run("GET k\r\nSELECT 0\r\nGET k"), kNil + kOk + Bulk("0"));
}

TEST_F(Flush, NoKeyComesBackHoweverManyFlushesWaitToBeFreed) {
  for (int round = 0; round < 200; ++round) {
    if (round == 100) Advance(1ms);
    const std::string key = std::to_string(round);
    ASSERT_EQ(Run("SET " + key + " v\r\nKEYS *\r\nFLUSHALL ASYNC\r\nKEYS *"),
              kOk + Array({key}) + kOk + Array({}));
  }
}

TEST_F(Flush, AFullStoreTakesWritesStraightAfterIt) {
  Start({}, {.max_memory_bytes = 200'000});
  for (int key = 0; Run({"SET", std::to_string(key), "v"}) == kOk;) ASSERT_LT(++key, 100'000);
  EXPECT_EQ(Run("FLUSHALL ASYNC"), kOk);
  EXPECT_EQ(Run({"SET", "large", std::string(100'000, 'v')}), kOk);
  EXPECT_LE(memory(), 200'000);
}

TEST_F(Flush, MakesRoomForTheLaterWritesOfItsTransaction) {
  for (const char* flush : {"FLUSHALL", "FLUSHALL ASYNC"}) {
    Start({}, {.max_memory_bytes = 200'000});
    for (int key = 0; Run({"SET", std::to_string(key), "v"}) == kOk;) ASSERT_LT(++key, 100'000);
    Run("MULTI");
    Run(flush);
    Run({"SET", "large", std::string(100'000, 'v')});
    EXPECT_EQ(Run("EXEC"), "*2\r\n" + kOk + kOk) << flush;
    EXPECT_EQ(Run("DBSIZE"), Integer(1)) << flush;
  }
}

TEST_F(Flush, IsUndoneWithItsTransaction) {
  Fill(500, " PX 10");
  Run("SET kept v");
  Connection watcher(*this);
  watcher.Run("WATCH kept");
  // The writes make the shards grow, and the last command makes the reply too large.
  Run("MULTI\r\nSET early v\r\nFLUSHALL ASYNC\r\nSET kept other\r\nFLUSHDB ASYNC");
  Run({"EVAL", "for i = 1, 3000 do redis.call('set', 'new' .. i, 'v') end", "0"});
  Run({"ECHO", std::string(3000, 'e')});
  EXPECT_TRUE(Run("EXEC").starts_with("-ERR the reply would be larger"));
  EXPECT_EQ(Run("DBSIZE\r\nGET kept"), Integer(501) + Bulk("v"));
  EXPECT_EQ(watcher.Run("MULTI\r\nEXEC"), kOk + "*0\r\n");
  Advance(1s);
  EXPECT_EQ(Run("KEYS *\r\nDBSIZE"), Array({"kept"}) + Integer(1));
}

TEST_F(Flush, StopsOnlyTheExecsThatWatchAKeyThatExisted) {
  Run("SET k v");
  Connection present(*this);
  Connection absent(*this);
  Connection later(*this);
  present.Run("WATCH k");
  absent.Run("WATCH none");
  Run("FLUSHALL ASYNC");
  later.Run("WATCH k");
  Advance(1ms);
  EXPECT_EQ(present.Run("MULTI\r\nEXEC"), kOk + "*-1\r\n");
  EXPECT_EQ(absent.Run("MULTI\r\nEXEC"), kOk + "*0\r\n");
  EXPECT_EQ(later.Run("MULTI\r\nEXEC"), kOk + "*0\r\n");
}

TEST_F(Flush, IsAtomicForOtherThreadsWhileItsKeysAreFreed) {
  const std::jthread flusher([this](const std::stop_token& stop) {
    for (Connection other(*this); !stop.stop_requested(); Advance(1ms)) other.Run("FLUSHALL ASYNC");
  });
  for (int round = 0; round < 2000; ++round) {
    Run("MSET a v b v c v d v e v");
    const std::string count = Run("EXISTS a b c d e");
    ASSERT_TRUE(count == Integer(0) || count == Integer(5)) << count;
  }
}

// Giving memory back waits for shards, whose holders may be waiting for their turn to publish.
class BesideAPublisher : public Flush {
 protected:
  // Publishes after a write on another thread, until the result is destroyed.
  std::jthread KeepPublishing() {
    return std::jthread([this](const std::stop_token& stop) {
      Connection subscriber(*this);
      subscriber.Run("SUBSCRIBE news");
      for (Connection other(*this); !stop.stop_requested(); subscriber.Read()) {
        other.Run("MULTI\r\nDEL k\r\nPUBLISH news m\r\nEXEC");
        published_ = true;
      }
    });
  }
  void AwaitPublisher() {
    for (published_ = false; !published_;) std::this_thread::yield();
  }

 private:
  std::atomic<bool> published_ = false;
};

TEST_F(BesideAPublisher, ATransactionThatFlushesAndPublishesEnds) {
  const std::jthread publisher = KeepPublishing();
  for (int round = 0; round < 20; ++round) {
    Fill(2000);
    AwaitPublisher();
    EXPECT_EQ(Run("MULTI\r\nPUBLISH news m\r\nFLUSHALL"), kOk + "+QUEUED\r\n+QUEUED\r\n");
    ASSERT_EQ(Run("EXEC"), "*2\r\n" + Integer(1) + kOk);
    ASSERT_EQ(memory(), 0);
  }
}

TEST_F(BesideAPublisher, ATransactionThatMustPackAndPublishesEnds) {
  Start({}, {.max_memory_bytes = 8 << 20, .shards = 4});
  const std::jthread publisher = KeepPublishing();
  // Each size of value leaves gaps that the next cannot use.
  for (const size_t bytes : {1000, 1500, 2200, 3300}) {
    AwaitPublisher();
    const auto name = [&](size_t key) { return std::to_string(bytes * 10'000 + key); };
    const size_t keys = (4 << 20) / bytes;
    for (size_t key = 0; key < keys; ++key) {
      Run("MULTI\r\nPUBLISH news m");
      Run({"SET", name(key), std::string(bytes, 'v')});
      ASSERT_EQ(Run("EXEC"), "*2\r\n" + Integer(1) + kOk);
    }
    for (size_t key = 0; key < keys; ++key) {
      if (key % 8 != 0) Run({"DEL", name(key)});
    }
  }
  EXPECT_FALSE(service().engine().table().needs_packing());
}

}  // namespace
}  // namespace once::resp
