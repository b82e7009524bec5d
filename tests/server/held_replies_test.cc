// The server over a journal that syncs only when the test says so.

#include <gtest/gtest.h>

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "api/local_backend.h"
#include "once/server.h"
#include "server/test_client.h"

namespace once::server {
namespace {

using internal::Position;

// Each append takes one position.
class ManualLog : public internal::Log {
 public:
  absl::StatusOr<Position> RecordTimePast(internal::Millis) override { return 0; }
  absl::StatusOr<Position> Append(std::string_view, bool) override {
    const std::lock_guard lock(mutex_);
    if (!status_.ok()) return status_;
    changed_.notify_all();
    return ++appended_;
  }
  absl::Status status() const override { return Read(status_); }
  Position synced() const override { return Read(synced_); }
  bool congested() const override { return Read(congested_); }
  Position pause_until() const override {
    const std::lock_guard lock(mutex_);
    return status_.ok() && synced_ < pause_until_ ? pause_until_ : 0;
  }
  void OnSynced(Position position, Callback<absl::Status> done) override {
    Change([&] { waiters_.emplace(position, std::move(done)); });
  }
  absl::Status Wait(Position) override {
    ADD_FAILURE() << "an event loop waited for the disk";
    return absl::OkStatus();
  }
  void WaitForRoom() override { ADD_FAILURE() << "an event loop waited for the disk"; }
  void Describe(Stats&) const override {}

  void Sync(Position position) {
    Change([&] { synced_ = position; });
  }
  void Fail() {
    Change([&] { status_ = absl::DataLossError("the disk\r\nis gone"); });
  }
  void Congest(bool congested) {
    Change([&] { congested_ = congested; });
  }
  void PauseUntil(Position position) {
    Change([&] { pause_until_ = position; });
  }
  void AwaitWaiter() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !waiters_.empty(); });
  }
  void AwaitAppends(Position count) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return appended_ >= count; });
  }
  Position appended() const { return Read(appended_); }
  size_t waiters() const {
    const std::lock_guard lock(mutex_);
    return waiters_.size();
  }

 private:
  template <typename T>
  T Read(const T& member) const {
    const std::lock_guard lock(mutex_);
    return member;
  }

  template <typename Edit>
  void Change(Edit edit) {
    const std::lock_guard lock(mutex_);
    edit();
    changed_.notify_all();
    while (!waiters_.empty() && (waiters_.begin()->first <= synced_ || !status_.ok())) {
      auto waiter = waiters_.extract(waiters_.begin());
      waiter.mapped()(waiter.key() <= synced_ ? absl::OkStatus() : status_);
    }
  }

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Position appended_ = 0;
  Position synced_ = 0;
  Position pause_until_ = 0;
  bool congested_ = false;
  absl::Status status_;
  std::multimap<Position, Callback<absl::Status>> waiters_;
};

class HeldReplies : public testing::Test {
 protected:
  HeldReplies() {
    auto owned_log = std::make_unique<ManualLog>();
    log = owned_log.get();
    auto engine = std::make_unique<internal::Engine>(Options());
    engine->AttachLog(std::move(owned_log));
    store = internal::MakeLocalStore(std::move(engine));
    server = Server::Start(*store, {.port = 0, .io_threads = 1}).value();
  }

  // There is one loop, so once it has answered these it has dealt with all that came before.
  void LetTheLoopCatchUp() {
    TestClient bystander(*server);
    for (int i = 0; i < 3; ++i) ASSERT_EQ(bystander.Call("PING"), "+PONG");
  }

  ManualLog* log;
  std::optional<Store> store;
  std::optional<Server> server;
};

TEST_F(HeldReplies, AWriteAndWhatSawItWaitForTheSync) {
  TestClient winner(*server);
  TestClient loser(*server);
  winner.Send("SET claim 1 NX");
  log->AwaitAppends(1);
  loser.Send("SET claim 1 NX");
  LetTheLoopCatchUp();
  EXPECT_FALSE(winner.has_input());
  EXPECT_FALSE(loser.has_input());
  EXPECT_EQ(log->waiters(), 1U);

  log->Sync(1);
  EXPECT_EQ(winner.ReadLine(), "+OK");
  EXPECT_EQ(loser.ReadLine(), "$-1");
}

TEST_F(HeldReplies, AWaitersElementWaitsForTheOneSyncOfItsPushAndPop) {
  TestClient waiter(*server);
  TestClient pusher(*server);
  waiter.Send("BLPOP queue 0");
  LetTheLoopCatchUp();
  pusher.Send("RPUSH queue job");
  log->AwaitAppends(1);
  LetTheLoopCatchUp();
  EXPECT_FALSE(waiter.has_input());
  EXPECT_EQ(log->appended(), 1U);

  log->Sync(1);
  EXPECT_TRUE(waiter.ReadUpTo("job"));
}

TEST_F(HeldReplies, AKilledClientStillGetsWhatItHadPopped) {
  TestClient victim(*server);
  TestClient killer(*server);
  killer.Send("RPUSH queue job");
  log->AwaitAppends(1);
  victim.Send("BLPOP queue 0");
  log->AwaitAppends(2);
  killer.Send("CLIENT KILL TYPE normal");
  LetTheLoopCatchUp();
  EXPECT_FALSE(victim.has_input());

  log->Sync(2);
  EXPECT_TRUE(victim.ReadUpTo("job"));
}

TEST_F(HeldReplies, AConnectionGoesOnWorkingAndIsAnsweredSyncBySync) {
  TestClient client(*server);
  for (const Position count : {1, 2}) {
    client.Send("INCR n");
    log->AwaitAppends(count);
  }
  log->Sync(1);
  EXPECT_EQ(client.ReadLine(), ":1");
  LetTheLoopCatchUp();
  EXPECT_FALSE(client.has_input());
  log->Sync(2);
  EXPECT_EQ(client.ReadLine(), ":2");
}

TEST_F(HeldReplies, AMessageWaitsForTheWritePublishedWithIt) {
  TestClient subscriber(*server);
  TestClient publisher(*server);
  subscriber.Send("SUBSCRIBE c");
  ASSERT_TRUE(subscriber.ReadUpTo(":1"));
  publisher.Send("MULTI\r\nSET k v\r\nPUBLISH c unlocked\r\nEXEC");
  log->AwaitAppends(1);
  LetTheLoopCatchUp();
  EXPECT_FALSE(subscriber.has_input());
  log->Sync(1);
  EXPECT_TRUE(subscriber.ReadUpTo("unlocked"));
}

TEST_F(HeldReplies, AFailedSyncIsNeverASuccess) {
  TestClient client(*server);
  for (const Position count : {1, 2, 3}) {
    client.Send("INCR n");
    log->AwaitAppends(count);
  }
  log->Sync(1);
  log->Fail();
  EXPECT_EQ(client.ReadLine(), ":1");
  EXPECT_EQ(client.ReadLine(),
            "-IOERR the command may or may not have happened: the disk  is gone");
  EXPECT_EQ(client.ReadLine(), "closed");
  EXPECT_TRUE(TestClient(*server).Call("GET n").starts_with("-"));
  EXPECT_TRUE(TestClient(*server).Call("INFO").starts_with("$"));
}

TEST_F(HeldReplies, ACongestedJournalPausesThoseWhoWaitForIt) {
  TestClient client(*server);
  log->Congest(true);
  client.Send("INCR n");
  log->AwaitAppends(1);
  client.Send("INCR n");
  LetTheLoopCatchUp();
  EXPECT_EQ(log->appended(), 1U);

  log->Congest(false);
  log->Sync(1);
  log->AwaitAppends(2);
  log->Sync(2);
  EXPECT_TRUE(client.ReadUpTo(":2"));
}

TEST_F(HeldReplies, NobodyAppendsWhileThatCouldWaitForTheDisk) {
  TestClient client(*server);
  log->PauseUntil(1);
  client.Send("INCR n");
  log->AwaitWaiter();
  EXPECT_EQ(log->appended(), 0U);
  log->Sync(1);
  EXPECT_EQ(client.ReadLine(), ":1");

  log->PauseUntil(2);
  client.Send("INCR n");
  log->AwaitWaiter();
  EXPECT_EQ(log->appended(), 1U);
  log->Fail();
  EXPECT_TRUE(client.ReadLine().starts_with("-"));
}

TEST_F(HeldReplies, StoppingWaitsForTheSync) {
  TestClient client(*server);
  TestClient idle(*server);
  ASSERT_EQ(idle.Call("PING"), "+PONG");
  client.Send("SET k v");
  log->AwaitAppends(1);
  const std::jthread stopper([&] { server.reset(); });
  EXPECT_EQ(idle.ReadLine(), "closed");
  EXPECT_FALSE(client.has_input());
  log->Sync(1);
  EXPECT_EQ(client.ReadLine(), "+OK");
  EXPECT_EQ(client.ReadLine(), "closed");
}

}  // namespace
}  // namespace once::server
