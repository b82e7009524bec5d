// What needs the library beside once-admin: shared folders, a backup that races with writes, and a
// store's own clock. test_admin.py has the rest.

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <sstream>
#include <string>
#include <thread>

#include "api/backend.h"
#include "durable/backup.h"
#include "durable/rebuild.h"
#include "durable/replay.h"
#include "engine/adoption.h"
#include "once/remote.h"
#include "once/server.h"
#include "once/share.h"
#include "remote/layout.h"
#include "rules/request_name.h"
#include "support/failing_allocations.h"
#include "support/fake_time.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

Request Order(const std::string& key) {
  return {.scope = "ann", .key = key, .fingerprint = "", .lease = 1h};
}

Answer::Kind RunOrder(const Store& store, const std::string& key) {
  return store.requests().Run(Order(key), [] { return Report::Done("paid"); }).kind;
}

// Each string and member of database 0.
std::map<std::string, std::string> KeysOf(Engine& engine) {
  std::map<std::string, std::string> keys;
  ForEachEntry(engine, 0, [&](Space, std::string_view key, const Entry& entry) {
    keys[std::string(key)] = entry.value();
    entry.collection().VisitAll([&](const Member& member) {
      keys[std::string(key).append(".").append(member.name)] = member.value;
      return true;
    });
  });
  return keys;
}

class AdminTest : public ::testing::Test {
 protected:
  AdminTest() { EXPECT_NE(mkdtemp(root_.data()), nullptr); }
  ~AdminTest() override { fs::remove_all(root_); }

  [[nodiscard]] fs::path Path(const char* name) const { return fs::path(root_) / name; }

  // Runs once-admin in the test's folder, and returns its exit status.
  int Admin(const std::string& words) {
    const std::string line = "cd '" + root_ + "' && '" ONCE_ADMIN "' " + words + " >out </dev/null";
    const int status = std::system(line.c_str());
    std::stringstream text;
    text << std::ifstream(Path("out")).rdbuf();
    output_ = text.str();
    return WEXITSTATUS(status);
  }
  [[nodiscard]] bool Printed(const std::string& text) const {
    return output_.find(text) != std::string::npos;
  }

 private:
  std::string root_ = fs::temp_directory_path() / "once-admin-XXXXXX";
  std::string output_;
};

TEST_F(AdminTest, ASharedFolderIsOperatedThroughItsHolder) {
  const Store store = Share(Path("store"), {.max_memory_bytes = 64 << 20}).value();
  const Token token = store.tokens().Issue("ann", 1h).value();
  ASSERT_EQ(RunOrder(store, "done"), Answer::Kind::kRan);
  const std::string fence = std::to_string(store.requests().Begin(Order("lost")).guard->fence());

  EXPECT_EQ(Admin("store status --json"), 0);
  EXPECT_TRUE(Printed("\"max_memory_bytes\": 67108864"));
  EXPECT_EQ(Admin("store top"), 0);
  EXPECT_TRUE(Printed("kind=requests scope=\"ann\" entries=2"));
  EXPECT_EQ(Admin("store unknown"), 1);
  EXPECT_EQ(Admin("store resolve ann lost " + fence + " retry"), 0);
  EXPECT_EQ(Admin("store inspect ann lost"), 1);
  EXPECT_EQ(Admin("store backup copy"), 0);
  EXPECT_EQ(Admin("store check"), 2);
  EXPECT_EQ(Admin("store purge --owner ann --yes"), 0);
  EXPECT_TRUE(store.tokens().Consume(token, "ann").refused());

  ASSERT_EQ(Admin("new restore copy"), 0);
  EXPECT_EQ(RunOrder(Store::Open(Path("new")).value(), "done"), Answer::Kind::kReplayed);
}

TEST_F(AdminTest, ABackupIsTheStoreAtItsLastPage) {
  const Store store = Store::Open(Path("store"), {.shards = 64}).value();
  Engine& engine = EngineOf(store);
  std::mt19937 random(17);
  Position position = 0;
  // Each transaction changes two keys, which are seldom in one page.
  const auto write = [&] {
    Transaction transaction(engine);
    transaction.LockAll();
    for (int i = 0; i < 2; ++i) {
      const std::string name = std::to_string(random() % 300);
      const std::string text = std::to_string(random() % 200);
      const Key key = engine.MakeKey(Database(0), name);
      const unsigned choice = random() % 1000;
      if (choice == 0) transaction.Flush(Database(0), Transaction::Freeing::kInCommit);
      if (choice % 5 == 0) transaction.Erase(key);
      if (choice % 5 == 1) transaction.Put(key, text);
      if (choice % 5 == 2) transaction.EraseMember(key, text);
      if (choice % 5 == 3) transaction.SetField(key, text, name);
      if (choice % 20 == 4) transaction.AddToSet(key, text);
      if (choice % 20 == 9) transaction.SetScore(key, text, choice);
      if (choice % 20 == 14) transaction.Push(key, End::kFront, text);
      if (choice % 20 == 19) transaction.Append(key, text);
    }
    ASSERT_TRUE(transaction.Commit(position).ok());
  };
  for (int round = 0; round < 5; ++round) {
    for (int i = 0; i < 200; ++i) write();
    Engine copy({.shards = 4});
    Replay replay(copy);
    for (const auto backup = Backup::Start(engine).value(); !backup->done();) {
      for (int i = 0; i < 3; ++i) write();
      ASSERT_TRUE(replay.Apply(backup->NextPage(position).value()).ok());
    }
    ASSERT_FALSE(KeysOf(engine).empty());
    ASSERT_EQ(KeysOf(copy), KeysOf(engine));
  }
}

TEST_F(AdminTest, ABackupThatLosesAWriteFailsAndTheWriteDoesNot) {
  const Store store = Store::Open(Path("store"), {.max_memory_bytes = 32 << 20}).value();
  const auto backup = Backup::Start(EngineOf(store)).value();
  EXPECT_TRUE(store.keys().Claim("large", std::string(5 << 20, 'x')).won());
  EXPECT_TRUE(store.keys().Claim("small", "x").won());
  Position position = 0;
  EXPECT_TRUE(absl::IsResourceExhausted(backup->NextPage(position).status()));
}

TEST(TapTest, AnIdleReaderGivesWayAndLearnsOfIt) {
  Tap tap;
  const Tap::Reader first = tap.Open(1000, 0).value();
  EXPECT_TRUE(tap.Take(first, 5));
  EXPECT_FALSE(tap.Open(1000, Tap::kPatience + 4));
  const Tap::Reader second = tap.Open(1000, Tap::kPatience + 5).value();
  tap.Add("effects");
  EXPECT_FALSE(tap.Take(first, Tap::kPatience + 5));
  tap.Close(first);
  EXPECT_EQ(tap.Take(second, Tap::kPatience + 5), "effects");
}

TEST(TapTest, ALackOfMemoryIsALoss) {
  Tap tap;
  const Tap::Reader reader = tap.Open(1000, 0).value();
  const std::string effects(100, 'x');
  {
    const testing::FailingAllocations failing(0);
    tap.Add(effects);
  }
  tap.Add(effects);
  EXPECT_FALSE(tap.Take(reader, 0));
}

TEST(AdoptionTest, ARequestKeepsItsLeaseWhenTheWallClockHasBeenSet) {
  FakeTime time;
  const Store store = StoreOn(time, {.shards = 1});
  time.StepWallClock(24h);
  const Millis wall = time.WallNanos() / 1'000'000;
  RequestEntry request{.header = {.stage = RequestEntry::Stage::kOpen,
                                  .started = wall,
                                  .lease_end = wall + 1000,
                                  .keep = 1000}};
  Scratch scratch;
  const auto key = remote::Layout("p:").EntryKey(kRequestSpace, RequestName("ann", "k").text());
  ASSERT_TRUE(store.keys().Claim(key.text, request.Encode(scratch), 1h).won());

  Adoption adoption{.prefix = "p:"};
  Position position = 0;
  ASSERT_EQ(AdoptStep(EngineOf(store), 0, adoption, position).value(), 0);
  const auto state = [&] { return store.requests().Inspect("ann", "k").value().value().state; };
  EXPECT_EQ(state(), RequestInfo::State::kRunning);
  time.Advance(1002ms);
  EXPECT_EQ(state(), RequestInfo::State::kUnknown);
}

TEST(AdoptionTest, CodesAndRotatedTicketsExpireOnTimeWhenTheWallClockHasBeenSet) {
  FakeTime time;
  const Store store = StoreOn(time, {.shards = 1});
  time.StepWallClock(24h);
  const Store clients = StoreOn(time, {.shards = 1});  // Its times are Unix times, as theirs are.
  const std::string first = clients.tickets().Issue("session", "ann", 48h).value();
  const std::string ticket = clients.tickets().Rotate("session", first, 1h).value().successor;
  const std::string anns = clients.codes().Issue("login", "ann").value();
  const std::string bobs = clients.codes().Issue("login", "bob").value();
  ForEachEntry(EngineOf(clients), 0, [&](Space space, std::string_view name, const Entry& entry) {
    const auto key = remote::Layout("p:").CohortKey(0, space, name);
    ASSERT_TRUE(store.keys().Claim(key.text, entry.value(), 48h).won());
  });

  Adoption adoption{.prefix = "p:"};
  Position position = 0;
  ASSERT_EQ(AdoptStep(EngineOf(store), 0, adoption, position).value(), 0);
  EXPECT_TRUE(store.codes().Verify("login", "ann", anns).won());
  time.Advance(2h);
  EXPECT_FALSE(store.codes().Verify("login", "bob", bobs).won());
  EXPECT_FALSE(store.tickets().Redeem("session", ticket).won());
}

TEST_F(AdminTest, AdoptingKeepsEveryKindOfEntry) {
  const Store store = Store::InMemory();
  const auto server = Server::Start(store, {.port = 0}).value();
  const std::string address = "://127.0.0.1:" + std::to_string(server.port());
  const Store old = Connect("redis" + address, {.key_prefix = "shop:"}).value();
  const Token token = old.tokens().Issue("an owner of many bytes", 1h).value();
  ASSERT_TRUE(old.keys().Claim("claim", 1h).won());
  ASSERT_EQ(RunOrder(old, "done"), Answer::Kind::kRan);
  const std::uint64_t fence = old.requests().Begin(Order("lost")).guard->fence();
  const Admission running = old.requests().Begin(Order("running"));
  const Version version = old.records().Create("order", "cart").value();
  const OutcomeOf<Lease> lock = old.locks().Acquire("lock", 1h);
  const std::string ticket = old.tickets().Issue("reset", "ann", 1h).value();
  const std::string code = old.codes().Issue("login", "ann").value();
  while (old.requests().ListUnknown("0")->requests.empty()) std::this_thread::yield();

  ASSERT_EQ(Admin("once" + address + " adopt shop:"), 0);
  EXPECT_EQ(store.stats().keys, 1);
  EXPECT_TRUE(old.tokens().Consume(token, "an owner of many bytes").refused());
  EXPECT_TRUE(store.tokens().Consume(token, "an owner of many bytes").won());
  EXPECT_TRUE(store.keys().Claim("claim", 1h).refused());
  EXPECT_EQ(RunOrder(store, "done"), Answer::Kind::kReplayed);
  EXPECT_EQ(RunOrder(store, "running"), Answer::Kind::kRunning);
  EXPECT_EQ(store.stats().unknown_requests, 1);
  EXPECT_TRUE(store.requests().ResolveAsRetry("ann", "lost", fence).won());
  EXPECT_GT(store.records().Update("order", version, "paid").value(), version);
  EXPECT_TRUE(store.locks().Acquire("lock", 1h).refused());
  EXPECT_GT(store.locks().Acquire("another", 1h).value().fence(), lock.value().fence());
  EXPECT_TRUE(store.tickets().Redeem("reset", ticket).won());
  EXPECT_TRUE(store.codes().Verify("login", "ann", code).won());
}

}  // namespace
}  // namespace once::internal
