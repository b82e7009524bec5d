#include <atomic>
#include <thread>

#include "harness.h"

namespace once::resp {
namespace {

using std::chrono_literals::operator""ms;

const std::string kQueued = "+QUEUED\r\n";
const std::string kNotRun = "*-1\r\n";

class Transactions : public RespTest {
 protected:
  std::string Exec(std::initializer_list<std::string_view> commands) {
    EXPECT_EQ(Run("MULTI"), kOk);
    for (const std::string_view command : commands) EXPECT_EQ(Run(command), kQueued) << command;
    return Run("EXEC");
  }
};

TEST_F(Transactions, NothingHappensBeforeExecOrAfterDiscard) {
  EXPECT_EQ(Run("MULTI\r\nSET k v"), kOk + kQueued);
  EXPECT_EQ(Connection(*this).Run("GET k"), kNil);
  EXPECT_EQ(Run("DISCARD\r\nGET k"), kOk + kNil);
  EXPECT_EQ(Run("EXEC"), Error("ERR EXEC without MULTI"));
}

TEST_F(Transactions, AnErrorWhileRunningUndoesNothing) {
  EXPECT_EQ(Exec({"SET k v", "INCR k", "GET k"}),
            "*3\r\n" + kOk + Error(kNotAnInteger) + Bulk("v"));
}

TEST_F(Transactions, AnErrorWhileQueueingRunsNothing) {
  for (const char* bad : {"NOSUCH", "GET", "SUBSCRIBE c", "SHUTDOWN"}) {
    Run("MULTI\r\nSET k v");
    EXPECT_TRUE(Run(bad).starts_with("-ERR"));
    EXPECT_EQ(Run("EXEC"), Error("EXECABORT Transaction discarded because of previous errors."));
    EXPECT_EQ(Run("EXISTS k"), Integer(0));
  }
}

TEST_F(Transactions, ACommandThatNeedsTheWholeStoreRunsEachCommandOnce) {
  Connection listener(*this);
  listener.Run("SUBSCRIBE c");
  EXPECT_EQ(Exec({"INCR n", "PUBLISH c m", "DBSIZE"}),
            "*3\r\n" + Integer(1) + Integer(1) + Integer(1));
  EXPECT_EQ(listener.Read(), Array({"message", "c", "m"}));
}

TEST_F(Transactions, SelectTakesEffectInItsTurnAndStays) {
  EXPECT_EQ(Exec({"INCR n", "SELECT 3", "INCRBY n 5", "DBSIZE"}),
            "*4\r\n" + Integer(1) + kOk + Integer(5) + Integer(1));
  EXPECT_EQ(Run("GET n\r\nSELECT 0\r\nGET n"), Bulk("5") + kOk + Bulk("1"));
}

TEST_F(Transactions, AnyChangeToAWatchedKeyStopsExec) {
  Connection other(*this);
  for (const char* change : {"SET k v", "DEL k", "EXPIRE k 100", "FLUSHALL", "SET k w\r\nSET k v",
                             "DEL k\r\nHSET k f v"}) {
    Run("SET k v\r\nWATCH k");
    other.Run(change);
    EXPECT_EQ(Exec({"SET done 1"}), kNotRun) << change;
  }
  EXPECT_EQ(Run("EXISTS done"), Integer(0));
}

TEST_F(Transactions, WatchersOfOneKeyEachSeeTheWritesSinceTheirOwnWatch) {
  Connection early(*this);
  Connection leaving(*this);
  early.Run("WATCH k");
  leaving.Run("WATCH k");
  Run("SET k v\r\nWATCH k");
  leaving.Run("UNWATCH");
  EXPECT_EQ(Exec({}), "*0\r\n");
  EXPECT_EQ(early.Run("MULTI\r\nEXEC"), kOk + kNotRun);
}

TEST_F(Transactions, AmongManyWatchesOnlyThatOfTheWrittenKeyIsTold) {
  Start({}, {.shards = 1});
  Connection other(*this);
  for (const bool hits : {false, true}) {
    for (int key = 0; key < 5000; ++key) Run("WATCH w" + std::to_string(key));
    for (int key = 0; key < 5000; ++key) other.Run("SET k" + std::to_string(key) + " v");
    if (hits) other.Run("SET w2500 v");
    EXPECT_EQ(Exec({}), hits ? kNotRun : "*0\r\n");
  }
}

TEST_F(Transactions, AKeyThatCameAndWentOrExpiredCountsAsChanged) {
  Run("WATCH k");
  Connection(*this).Run("SET k v\r\nDEL k");
  EXPECT_EQ(Exec({}), kNotRun);
  Run("SET k v PX 50\r\nWATCH k");
  Advance(70ms);
  EXPECT_EQ(Exec({}), kNotRun);
}

TEST_F(Transactions, WhatChangesNothingDoesNotStopExec) {
  Run("SET k v\r\nWATCH k none");
  Connection other(*this);
  other.Run("GET k\r\nSET k w NX\r\nDEL none\r\nSELECT 1\r\nSET k w");
  other.Run("SELECT 0");
  for (int i = 0; i < 5000; ++i) other.Run({"SET", "other" + std::to_string(i), "v"});
  EXPECT_EQ(Exec({"DEL k"}), "*1\r\n" + Integer(1));
}

TEST_F(Transactions, AWatchEndsWithUnwatchExecDiscardOrReset) {
  for (const char* end : {"UNWATCH", "MULTI\r\nEXEC", "MULTI\r\nDISCARD", "RESET"}) {
    Run("WATCH k");
    Run(end);
    Run("SET k v");
    EXPECT_EQ(Exec({}), "*0\r\n") << end;
  }
}

TEST_F(Transactions, ATransactionPastTheLimitIsAbortedAndHoldsNoMemory) {
  Start({.limits = {.transaction_bytes = 1000}});
  Run("MULTI\r\nSET k v");
  EXPECT_TRUE(Run({"SET", "big", std::string(1000, 'v')}).starts_with("-ERR transaction is too"));
  EXPECT_EQ(Run("SET k v"), kQueued);
  EXPECT_EQ(connection().session().transaction_bytes(), 0U);
  EXPECT_TRUE(Run("EXEC").starts_with("-EXECABORT"));
  EXPECT_EQ(Run("EXISTS k"), Integer(0));
}

TEST_F(Transactions, AWatchPastTheLimitCannotBeOverlooked) {
  Start({.limits = {.transaction_bytes = 1000}});
  EXPECT_TRUE(Run("WATCH a b c d e f g h i j k l m n o p").starts_with("-ERR transaction is too"));
  EXPECT_TRUE(Exec({"SET k v"}).starts_with("-EXECABORT"));
}

TEST_F(Transactions, WatchingAKeyAgainCostsNothingAndForgetsNothing) {
  Start({.limits = {.transaction_bytes = 1000}});
  for (int i = 0; i < 100; ++i) ASSERT_EQ(Run("WATCH k k"), kOk);
  Run("SET k v\r\nWATCH k");
  EXPECT_EQ(Exec({}), kNotRun);
}

TEST_F(Transactions, AFlushTakesEffectInItsTurn) {
  EXPECT_EQ(Exec({"SET a 1", "FLUSHALL", "GET a", "SET b 2"}), "*4\r\n" + kOk + kOk + kNil + kOk);
  EXPECT_EQ(Run("KEYS *"), Array({"b"}));
}

TEST_F(Transactions, TheClockFreezesNoEarlierThanTheFirstLock) {
  Run("SET k v EX 1000000000");
  const std::jthread ticker([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(1ms)) Advance(10ms);
  });
  constexpr std::string_view kScript = R"(
    local function now() local t = redis.call('time') return t[1] * 1000 + t[2] / 1000 end
    local first, later = now()
    repeat later = now() until later > first + 5
    return redis.call('pttl', 'k') <= redis.call('pexpiretime', 'k') - later + 3)";
  EXPECT_EQ(Run({"EVAL", kScript, "0"}), Integer(1));
}

TEST_F(Transactions, AFailedTransactionLeavesNoWriteMessageOrChangeOfConnection) {
  Start({.limits = {.reply_bytes = 2000}});
  Run({"SET", "big", std::string(1500, 'v')});
  Connection listener(*this);
  listener.Run("SUBSCRIBE c");
  EXPECT_TRUE(Exec({"SET k v", "PUBLISH c m", "CLIENT SETNAME n", "HELLO 3", "GET big", "GET big",
                    "SELECT 1"})
                  .starts_with("-ERR the reply would be larger"));
  EXPECT_EQ(Run("GET k\r\nCLIENT GETNAME\r\nEXISTS big"), kNil + kNil + Integer(1));
  EXPECT_EQ(listener.Read(), "");
}

TEST_F(Transactions, LinkedInCallersNeverSeeHalfOfOne) {
  Run("SET k v");
  std::atomic<bool> done = false;
  std::thread linked_in([&] {
    // The key is absent only in the middle of a transaction.
    while (!done) ASSERT_FALSE(store().keys().Claim("k", "intruder", 60000ms).won());
  });
  for (int i = 0; i < 3000; ++i) {
    EXPECT_EQ(Exec({"DEL k", "INCR n", i % 10 == 0 ? "DBSIZE" : "PING", "SET k v"}).at(0), '*');
  }
  done = true;
  linked_in.join();
}

TEST_F(Transactions, RacingIncrementsUnderWatchLoseNoUpdate) {
  Run("SET n 0");
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      Connection own(*this);
      for (int done = 0; done < 500;) {
        const int seen = std::stoi(Bulks(own.Run("WATCH n\r\nGET n")).at(0));
        done +=
            !own.Run("MULTI\r\nSET n " + std::to_string(seen + 1) + "\r\nEXEC").ends_with(kNotRun);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(Run("GET n"), Bulk("2000"));
}

}  // namespace
}  // namespace once::resp
