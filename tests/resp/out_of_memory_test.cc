// Most of these tests fail the first allocation of some commands, then the second, and so on.

#include <openssl/evp.h>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "base/out_of_memory.h"
#include "harness.h"
#include "support/failing_allocations.h"

namespace once::resp {
namespace {

using ::once::testing::FailingAllocations;

const std::string kOom = Error(kOutOfMemory);
const std::string kLong(300, 'v');

class OutOfMemory : public RespTest {
 protected:
  // Calls `attempt` on a new store, with one more allocation each time, until Starved has enough.
  void ForEachFailure(const std::function<void()>& attempt) {
    for (allowed_ = 0, failed_ = true; failed_ && !HasFailure(); ++allowed_) {
      SCOPED_TRACE("after " + std::to_string(allowed_) + " allocations");
      Start({}, {.max_memory_bytes = 16 << 20, .shards = 4});
      attempt();
    }
    EXPECT_GT(allowed_, 1);
  }

  std::string Starved(const std::string& input) {
    std::string output;
    output.reserve(4096);  // As a server's buffer is, after its first replies.
    const FailingAllocations failing(allowed_);
    connection().session().Feed(input, output, SIZE_MAX);
    failed_ = failing.failed();
    return output;
  }

  bool closing() { return connection().session().closing(); }

  std::string Contents() {
    return Connection(*this).Run(
        "MGET a b c\r\nHMGET h f g\r\nHMGET i f g\r\nPTTL h\r\nDBSIZE\r\nSMEMBERS s\r\n"
        "LRANGE l 0 -1\r\nZRANGE z 0 -1 WITHSCORES");
  }

  // `command` either does what it does with memory to spare, or nothing, and its reply says which.
  void ExpectAllOrNothing(const std::string& setup, const std::string& command) {
    SCOPED_TRACE(command);
    const auto prepare = [&] {
      // On another worker, so that the command finds no buffers ready.
      Connection(*this).Run("SET a " + kLong + "\r\nHSET h f " + kLong + "\r\nPEXPIRE h 9000");
      Connection(*this).Run("DEL s z l\r\nSADD s a b\r\nZADD z 1 a 2 b\r\nRPUSH l a b c");
      Run(setup);
    };
    Start();
    prepare();
    const std::string before = Contents();
    const std::string reply = connection().Send(command);
    const std::string after = Contents();
    ForEachFailure([&] {
      prepare();
      const std::string output = Starved(command);
      if (output == reply) {
        EXPECT_EQ(Contents(), after);
        return;
      }
      EXPECT_EQ(output, kOom);
      EXPECT_EQ(Contents(), before);
      if (closing()) return;
      prepare();
      EXPECT_EQ(connection().Send(command), reply);
    });
  }

 private:
  int allowed_ = 0;
  bool failed_ = false;
};

TEST_F(OutOfMemory, ACommandHappensWholeOrIsRefused) {
  for (const std::string& command :
       {Array({"MSET", "a", "1", "b", kLong, "c", kLong}),
        Array({"HSET", "h", "f", "1", "g", kLong}), Array({"RENAME", "h", "i"}),
        Array({"RENAME", "a", "h"}), Array({"GETDEL", "a"}),
        Array({"DEL", "a", "h", "x", "y", "z"}), Array({"FLUSHALL"})}) {
    ExpectAllOrNothing("", command);
  }
}

TEST_F(OutOfMemory, ACommandOnACollectionHappensWholeOrIsRefused) {
  for (const std::string& command :
       {Array({"SADD", "s", "c", "d", kLong}), Array({"ZADD", "z", "3", "a", "0", kLong}),
        Array({"ZPOPMAX", "z"}), Array({"LPUSH", "l", "d", kLong}), Array({"LTRIM", "l", "1", "1"}),
        Array({"APPEND", "a", kLong})}) {
    ExpectAllOrNothing("", command);
  }
}

TEST_F(OutOfMemory, ATransactionHappensWholeOrIsRefused) {
  ExpectAllOrNothing("WATCH a\r\nMULTI\r\nCLIENT SETNAME " + kLong +
                         "\r\nHDEL h f\r\nSET b 1\r\nDBSIZE\r\nSELECT 1\r\nSET c 1",
                     Array({"EXEC"}));
}

TEST_F(OutOfMemory, ATransactionThatCopiesManyCollectionsHappensWholeOrIsRefused) {
  std::string sets;
  std::string queued = "MULTI\r\nDEL a";
  for (int key = 0; key < 24; ++key) {
    const std::string name = "set" + std::to_string(key);
    sets += Array({"DEL", name}) + Array({"SADD", name, "first", "second"});
    queued += "\r\nSADD " + name + " third";
  }
  ExpectAllOrNothing(sets + queued, Array({"EXEC"}));
}

TEST_F(OutOfMemory, APageOfTopIsAnsweredWholeOrIsRefused) {
  ForEachFailure([&] {
    for (int database = 0; database < 16; ++database) {
      Run("SELECT " + std::to_string(database) + "\r\nSET a 1");
    }
    const std::string output = Starved("ONCE.ADMIN TOP 0\r\n");
    if (output == kOom) return;
    EXPECT_EQ(output, Connection(*this).Run("ONCE.ADMIN TOP 0"));
  });
}

TEST_F(OutOfMemory, AScriptCannotCatchItAndGoOnFromHalfACommand) {
  for (const char* script : {
           "redis.pcall('mset', 'b', ARGV[1], 'c', ARGV[1]) return redis.call('del', 'a')",
           "pcall(redis.call, 'rename', 'h', 'i') return {redis.call('incr', 'b'), ARGV[1]}",
           "coroutine.resume(coroutine.create(function() redis.call('hset', 'h', 'g', ARGV[1]) "
           "end))",
           "local _, f = pcall(loadstring, 'return cjson.encode({table.concat(ARGV)})') "
           "return redis.call('set', 'b', f())",
           "redis.call('del', 'a') redis.call('xadd')",
       }) {
    ExpectAllOrNothing("", Array({"EVAL", script, "0", kLong}));
  }
}

TEST_F(OutOfMemory, APipelineAnswersEveryCommandThatHadAnEffect) {
  const std::string input = "INCR n\r\nSET a \"" + kLong + "\"\r\nINCR n\r\nECHO " + kLong +
                            "\r\nINCR n\r\n*2\r\n$4\r\nECHO\r\n$100\r\nunfinished";
  ForEachFailure([&] {
    Run("SET n 0");
    const std::string output = Starved(input);
    EXPECT_TRUE(output.ends_with("\r\n")) << output;
    EXPECT_EQ(Connection(*this).Run("GET n"),
              Bulk(std::to_string(std::ranges::count(output, ':'))));
  });
}

TEST_F(OutOfMemory, NoCommandRunsBehindARefusedWatchOrInAHalfQueuedTransaction) {
  const std::string input = "WATCH a b\r\nMULTI\r\nSET b " + kLong + "\r\nSET c 1\r\n";
  ForEachFailure([&] {
    Starved(input);
    Connection(*this).Run("SET a 1");
    Run("EXEC");
    EXPECT_EQ(Connection(*this).Run("EXISTS b c"), Integer(0));
  });
}

TEST_F(OutOfMemory, ASubscriberGetsEveryCommittedMessageOrIsClosed) {
  ForEachFailure([&] {
    Connection listener(*this);
    listener.Run("SUBSCRIBE c");
    Run("MULTI\r\nSET b 1\r\nPUBLISH c " + kLong);
    const bool refused = Starved("EXEC\r\n") == kOom;
    EXPECT_EQ(Connection(*this).Run("EXISTS b"), Integer(refused ? 0 : 1));
    if (listener.session().killed()) {
      EXPECT_EQ(listener.wakes(), 1);
    } else {
      EXPECT_EQ(listener.Read(), refused ? "" : Array({"message", "c", kLong}));
    }
  });
}

TEST_F(OutOfMemory, HalfASubscriptionClosesItsConnection) {
  const std::string input = Array({"SUBSCRIBE", "c", kLong});
  ForEachFailure([&] {
    const bool refused = Starved(input) == kOom;
    EXPECT_EQ(closing(), refused);
  });
}

TEST_F(OutOfMemory, NoPasswordIsRightWhileOpenSslCannotDigestIt) {
  Start({.password = "pw"});
  // With no provider to fetch from, a digest fails as it does with no memory.
  EVP_set_default_properties(nullptr, "provider=none");
  const std::string reply = Run("AUTH wrong");
  EVP_set_default_properties(nullptr, "");
  EXPECT_EQ(reply, kOom);
  EXPECT_FALSE(connection().session().authenticated());
}

}  // namespace
}  // namespace once::resp
