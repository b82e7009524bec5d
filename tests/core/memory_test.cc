#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "core/shapes.h"
#include "engine/transaction.h"
#include "support/fake_time.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;

TEST(Memory, ExpiredEntriesGiveTheirSlotsBack) {
  FakeTime time;
  const Store store = StoreOn(time);
  const std::uint64_t empty_bytes = store.stats().table_bytes;
  ASSERT_TRUE(store.tokens().IssueMany("a", 10min, 200'000).ok());
  EXPECT_GT(store.stats().table_bytes, 4 * empty_bytes);
  time.Advance(10min + Wheel::kTickMs * 1ms);
  EngineOf(store).Tidy();
  EXPECT_EQ(store.stats().expired, 200'000U);
  EXPECT_EQ(store.stats().table_bytes, empty_bytes);
}

TEST(Memory, ConsumedTokensGiveTheirSlotsBackLongBeforeTheirDeadline) {
  FakeTime time;
  const Store store = StoreOn(time);
  const std::uint64_t empty_bytes = store.stats().table_bytes;
  const std::vector<Token> tokens = store.tokens().IssueMany("a", 24h, 100'000).value();
  ASSERT_TRUE(store.tokens().ConsumeMany(tokens, "a").back().won());
  time.Advance(3s);
  EngineOf(store).Tidy();
  EXPECT_EQ(store.stats().table_bytes, empty_bytes);
}

TEST(Memory, AFewSurvivorsAreMovedTogetherAndKeepAllThatTheyHad) {
  constexpr int kKeys = 50'000;
  constexpr auto kCentury = 100 * 366 * 24h;  // Too far off for a slot.
  FakeTime time;
  const Store store = StoreOn(time);
  Engine& engine = EngineOf(store);
  const Key hash = engine.MakeKey(Database(0), "a hash, whose key is in its box");
  const auto value = [](int n) { return std::to_string(n) + std::string(200, 'v'); };
  Transaction transaction(engine);
  Position position = 0;
  transaction.Lock(hash);
  transaction.SetField(hash, "name", "field");
  ASSERT_TRUE(transaction.Commit(position).ok());
  for (int n = 0; n < kKeys; ++n) {
    ASSERT_TRUE(store.keys().Put(KeyNumber(n), value(n), n % 49 == 0 ? kCentury : 1h).ok());
    ASSERT_TRUE(store.keys().Put(std::string(30, 'k') + std::to_string(n), "", 1h).ok());
  }
  time.Advance(2h);
  engine.Tidy();
  EXPECT_GT(engine.table().codec().heap().usage().gap_bytes, 8U << 20);
  {
    const std::jthread user([&] {
      for (int n = 0; n < kKeys; n += 49) {
        EXPECT_EQ(store.keys().Get(KeyNumber(n)).value(), value(n));
        EXPECT_TRUE(store.keys().Claim("passing", value(n), 1h).won());
        EXPECT_TRUE(store.keys().CompareAndDelete("passing", value(n)).won());
      }
    });
    for (int tick = 0; tick < 50; ++tick) engine.Tidy();
  }
  EXPECT_LT(engine.table().codec().heap().usage().gap_bytes, 1U << 20);

  transaction.Lock(hash);
  Digits digits;
  EXPECT_EQ(transaction.Get(hash)->collection().Find("name", digits), "field");
  transaction.Rollback();
  for (int n = 0; n < kKeys; n += 49) {
    const std::string text = KeyNumber(n);
    const Key key = engine.MakeKey(Database(0), text);
    transaction.Lock(key);
    const Entry entry = transaction.Get(key).value();
    EXPECT_EQ(entry.value(), value(n));
    EXPECT_EQ(entry.deadline(), transaction.now() + (kCentury - 2h) / 1ms);
    transaction.Rollback();
  }
}

TEST(Memory, TheStoreReclaimsWithNoCallFromItsUser) {
  const Store store = Store::InMemory();
  ASSERT_TRUE(store.tokens().IssueMany("a", 1ms, 1000).ok());
  const auto patience = std::chrono::steady_clock::now() + 1min;
  while (store.stats().tokens > 0 && std::chrono::steady_clock::now() < patience) {
    std::this_thread::yield();
  }
  EXPECT_EQ(store.stats().tokens, 0U);
}

TEST(Memory, AUsualKeyFitsItsSlot) {
  const Store store = Store::InMemory();
  const auto put = [&](std::uint64_t from, std::uint64_t to) {
    for (std::uint64_t i = from; i < to; ++i) {
      const std::string key = KeyNumber(i * 12);
      ASSERT_TRUE(store.keys().Put(key, i % 2 == 0 ? "1" : key.substr(6), 1h).ok());
    }
  };
  put(0, 200);
  const std::uint64_t before = store.stats().memory_bytes;
  put(200, 300);
  EXPECT_EQ(store.stats().memory_bytes - before, 100U * Table::kBytesPerEntry);
}

TEST(Memory, AFullStoreRefusesNewEntriesAndEvictsNothing) {
  const Store store = Store::InMemory({.max_memory_bytes = 200'000});
  ASSERT_TRUE(store.keys().Claim("in flight", 1h).won());
  std::vector<Token> tokens;
  while (store.stats().refused_for_space == 0) {
    const auto token = store.tokens().Issue("a", 1h);
    if (token.ok()) tokens.push_back(*token);
    ASSERT_LE(tokens.size(), 4000U);
  }
  EXPECT_EQ(store.stats().memory_bytes, 200'000U);
  EXPECT_TRUE(absl::IsResourceExhausted(store.stats().write_status));
  EXPECT_TRUE(absl::IsResourceExhausted(store.keys().Claim("new", 1h).status()));
  EXPECT_TRUE(store.keys().Claim("in flight", 1h).refused());
  EXPECT_TRUE(store.keys().CompareAndSwap("in flight", "1", "2").won());
  EXPECT_FALSE(store.keys().Put("in flight", std::string(100, 'v')).ok());
  EXPECT_EQ(store.keys().Get("in flight").value(), "2");

  for (const Token& token : tokens) ASSERT_TRUE(store.tokens().Consume(token, "a").won());
  EXPECT_TRUE(store.keys().Claim("new", 1h).won());
  EXPECT_TRUE(store.stats().write_status.ok());
}

TEST(Memory, AStoreTooSmallForAnyEntrySaysThatItIsFull) {
  const Store store = Store::InMemory({.max_memory_bytes = 1});
  EXPECT_TRUE(absl::IsResourceExhausted(store.tokens().Issue("a", 1h).status()));
  EXPECT_TRUE(absl::IsResourceExhausted(store.stats().write_status));
}

TEST(Memory, TheDefaultLimitAndTheAddressSpaceHeedResourceLimits) {
  const auto under = [](int resource, rlim_t bytes, auto measure) {
    rlimit limit{};
    getrlimit(resource, &limit);
    const rlimit lower{bytes, limit.rlim_max};
    // A sanitizer has mapped more than this, so nothing may be mapped before it is lifted.
    setrlimit(resource, &lower);
    const std::size_t measured = measure();
    setrlimit(resource, &limit);
    return measured;
  };
  EXPECT_EQ(under(RLIMIT_DATA, 200 << 20, AllowedByResourceLimits), 100U << 20);
  EXPECT_EQ(under(RLIMIT_AS, 800 << 20, AllowedByResourceLimits), 200U << 20);
  EXPECT_EQ(under(RLIMIT_AS, 800 << 20, [] { return TableAddressBytes(1); }), 200U << 20);
}

TEST(Memory, TheDefaultLimitHeedsTheTightestCgroup) {
  const std::filesystem::path root = testing::TempDir() + "once-cgroup-" + std::to_string(getpid());
  const auto write = [&](const std::filesystem::path& name, const char* text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  };
  EXPECT_EQ(AllowedMemoryBytes(root), PhysicalMemoryBytes());
  write("proc/self/cgroup", "0::/system.slice/once.service");
  write("sys/fs/cgroup/system.slice/once.service/memory.max", "max");
  write("sys/fs/cgroup/system.slice/memory.max", "2000000");
  EXPECT_EQ(AllowedMemoryBytes(root), 2'000'000U);
  write("proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/abc");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000000");
  EXPECT_EQ(AllowedMemoryBytes(root), 1'000'000U);
  std::filesystem::remove_all(root);
  EXPECT_EQ(Store::InMemory().stats().max_memory_bytes, AllowedMemoryBytes() / 4 * 3);
}

}  // namespace
}  // namespace once::internal
