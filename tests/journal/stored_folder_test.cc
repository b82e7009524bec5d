// Every release must read the folders that earlier ones wrote. Never rewrite one that a release has
// shipped: for a new format, add a folder.

#include <gtest/gtest.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include "engine/tokens.h"
#include "fixtures.h"
#include "journal/format.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;

constexpr char kLongOwner[] = "an owner that is kept as a hash";
constexpr const char* kUuids[] = {
    "123e4567-e89b-42d3-a456-426614174000", "123e4567e89b42d3a456426614174000",
    "123E4567-E89B-42D3-A456-426614174000", "123E4567E89B42D3A456426614174000"};

// Everything is written twice, under names that begin with these: before a compaction, and after.
constexpr const char* kParts[] = {"snapshot:", "log:"};

Token TokenNamed(std::string name) {
  name.resize(sizeof(Token));
  return Token(Load<Token::Bytes>(name.data()));
}

Request RequestNamed(const std::string& key) {
  return {.scope = "scope", .key = key, .fingerprint = "fingerprint", .note = "note"};
}

const StateMachine& Orders() {
  static const StateMachine machine("unpaid", {{"unpaid", "paid"}});
  return machine;
}

void WriteTable(Engine& engine, const std::string& part) {
  Transaction transaction(engine);
  transaction.LockAll();
  for (const char* name : {"live", "spent", "released"}) {
    IssueToken(transaction, TokenKey(engine, TokenNamed(part + name)), kLongOwner, 3'600'000);
  }
  ConsumeToken(transaction, TokenKey(engine, TokenNamed(part + "spent")), kLongOwner);
  for (int database = 0; database < kDatabases; ++database) {
    transaction.Put(engine.MakeKey(Database(database), part + "database"),
                    std::to_string(database));
  }
  transaction.Clear(Database(7));
  const std::string name = part + "hash";
  const Key hash = engine.MakeKey(Database(1), name);
  for (const char* field : {"kept", "erased"}) transaction.SetField(hash, field, "value");
  transaction.EraseMember(hash, "erased");
  transaction.SetDeadline(hash, transaction.now() + 3'600'000);
  Position position = 0;
  ASSERT_TRUE(transaction.Commit(position).ok());
}

void WriteTheRest(const Store& store, const std::string& part) {
  const auto ignore = [](const auto& /*result*/) {};
  for (const char* uuid : kUuids) store.keys().Put(part + uuid, uuid, 1h, ignore);
  store.keys().Put(part + "large", std::string(5'000, '\0'), kForever, ignore);
  store.keys().Put(part + "expired", "1", 1s, ignore);
  store.records().Create(part + "order", Orders(), "42", kForever, ignore);
  store.records().Move(part + "order", Orders(), "paid", ignore);
  ASSERT_TRUE(store.requests().Begin(RequestNamed(part + "done")).guard->Complete("paid").won());
  ASSERT_TRUE(store.requests().Begin(RequestNamed(part + "unknown")).guard.has_value());
}

Request IssuedRequest(const std::string& key) {
  return {.scope = kLongOwner, .key = key, .fingerprint = "fingerprint", .issued = true};
}

// Leaves one request running, as a crash would, and one released.
auto WriteOpenRequests(const Store& store, const std::string& part) {
  const std::string token = TokenNamed(part + "released").ToString();
  EXPECT_TRUE(store.requests().Begin(IssuedRequest(token)).guard->Release().won());
  return store.requests().Begin(RequestNamed(part + "running"));
}

// Run with --gtest_also_run_disabled_tests. It does nothing if the folder is there.
TEST(StoredFolder, DISABLED_Write) {
  const auto path =
      std::filesystem::path(STORED_FOLDERS) / ("v" + std::to_string(journal::kFormatVersion));
  ASSERT_TRUE(std::filesystem::create_directories(path));
  const FakeTime time;
  SimulatedDisk disk;
  const Store store = OpenOn(disk, Miniature(time)).value();
  std::vector<Lease> leases;
  std::vector<decltype(WriteOpenRequests(store, ""))> running;
  for (const std::string part : kParts) {
    WriteTable(EngineOf(store), part);
    WriteTheRest(store, part);
    running.push_back(WriteOpenRequests(store, part));
    leases.push_back(store.locks().Acquire(part + "lock", 1h).value());
    ASSERT_TRUE(part != kParts[0] || Compact(store).ok());
  }
  for (const auto& [name, bytes] : disk.files()) {
    if (!name.ends_with(".tmp")) std::ofstream(path / name, std::ios::binary) << bytes;
  }
}

void ExpectKeys(const Store& store, const std::string& part, Millis written_at) {
  const Contents contents = ContentsOf(store);
  const auto find = [&](int database, const std::string& key) {
    const auto found = contents.find({Database(database), part + key});
    return found == contents.end() ? Content{"absent"} : found->second;
  };
  const Millis in_an_hour = written_at + 3'600'000;
  for (const char* uuid : kUuids) EXPECT_TRUE(find(0, uuid) == (Content{uuid, {}, in_an_hour}));
  for (int database = 0; database < kDatabases; ++database) {
    EXPECT_EQ(find(database, "database").value,
              database == 7 ? "absent" : std::to_string(database));
  }
  EXPECT_TRUE(find(1, "hash") == (Content{"", {{"kept", "value"}}, in_an_hour, Type::kHash}));
  EXPECT_TRUE(find(0, "large") == Content{std::string(5'000, '\0')});
  EXPECT_EQ(find(0, "expired").value, "absent");
}

void ExpectOpenRequests(const Store& store, const std::string& part) {
  EXPECT_FALSE(store.requests().Begin(RequestNamed(part + "running")).guard.has_value());
  EXPECT_EQ(store.requests().Inspect("scope", part + "running")->value().note, "note");
  const std::string token = TokenNamed(part + "released").ToString();
  EXPECT_TRUE(store.requests().Begin(IssuedRequest(token)).guard.has_value());
}

SimulatedDisk::Files Stored(const std::string& name) {
  return ReadFolder(std::filesystem::path(STORED_FOLDERS) / name);
}

// Opens the folder twice, to show that what this release adds to it does no harm either.
void ExpectWhole(const SimulatedDisk::Files& files, bool has_open_requests = true) {
  FakeTime time;
  const Millis written_at = time.WallNanos() / Clock::kNanosPerMilli;
  time.Advance(1min);
  time.StepWallClock(-24h);
  SimulatedDisk disk(files);
  ASSERT_EQ(OpenOn(disk, Miniature(time)).status(), absl::OkStatus());
  const Store store = OpenOn(disk, Miniature(time)).value();
  for (const std::string part : kParts) {
    SCOPED_TRACE(part);
    ExpectKeys(store, part, written_at);
    EXPECT_TRUE(store.tokens().Consume(TokenNamed(part + "spent"), kLongOwner).refused());
    EXPECT_TRUE(store.tokens().Consume(TokenNamed(part + "live"), kLongOwner).won());
    EXPECT_EQ(store.requests().Begin(RequestNamed(part + "done")).answer.response, "paid");
    const RequestInfo unknown = store.requests().Inspect("scope", part + "unknown")->value();
    EXPECT_EQ(unknown.state, RequestInfo::State::kUnknown);
    EXPECT_EQ(unknown.note, "note");
    const Record order = store.records().Get(part + "order")->value();
    EXPECT_EQ(order.value + " " + order.state, "42 paid");
    EXPECT_TRUE(store.locks().Acquire(part + "lock", 1s).refused());
    EXPECT_GT(store.locks().Acquire(part + "new", 1s).value().fence(), order.version);
    if (has_open_requests) ExpectOpenRequests(store, part);
  }
}

// Its log files do not give the size at which they were made.
TEST(StoredFolder, OfEarlyVersion1IsRead) {
  ExpectWhole(Stored("v1"), /*has_open_requests=*/false);
}

// Written by the library of release 0.1.0.
TEST(StoredFolder, OfTheFirstReleaseIsRead) { ExpectWhole(Stored("v1-0.1.0")); }

TEST(StoredFolder, OfTheFirstReleaseIsReadWhereverTheFirstRunAfterItCrashes) {
  FakeTime time;
  time.Advance(1min);
  std::mt19937_64 random(1);
  std::vector<SimulatedDisk::Files> remains;
  SimulatedDisk disk(Stored("v1-0.1.0"));
  disk.set_hook([&](SimulatedDisk::Operation, const std::string&) {
    remains.push_back(disk.files());
    remains.push_back(disk.AfterPowerCut(random));
    return absl::OkStatus();
  });
  {
    const Store store = OpenOn(disk, Miniature(time)).value();
    LogOf(store).journal().Prepare();
    ASSERT_EQ(Compact(store), absl::OkStatus());
  }
  ASSERT_GT(remains.size(), 50);
  for (const SimulatedDisk::Files& files : remains) ExpectWhole(files);
}

TEST(StoredFolder, OfVersion2IsRead) { ExpectWhole(Stored("v2")); }

}  // namespace
}  // namespace once::internal
