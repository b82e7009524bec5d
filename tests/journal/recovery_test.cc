// What opening a durable store owes its caller, beyond the entries themselves.

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <system_error>
#include <vector>

#include "fixtures.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;

// Time passes whenever someone looks.
class HurriedTime : public FakeTime {
 public:
  [[nodiscard]] std::int64_t BootNanos() const override {
    return FakeTime::BootNanos() + ++readings_ * 100 * Clock::kNanosPerMilli;
  }

 private:
  mutable std::int64_t readings_ = 0;
};

class Recovery : public testing::Test {
 protected:
  static constexpr int kKeys = 100;

  Recovery() {
    const Store store = OpenOn(disk_, durability_).value();
    for (int key = 0; key < kKeys; ++key) {
      EXPECT_TRUE(store.keys().Put(std::to_string(key), value_).ok());
      EXPECT_TRUE(key != kKeys / 2 || Compact(store).ok());
    }
  }

  Store Open(const Options& options) {
    return MakeLocalStore(OpenEngine(disk_.Mount(), options, durability_).value());
  }

  const std::string value_ = std::string(20'000, 'v');
  FakeTime time_;
  Durability durability_ = Miniature(time_);
  SimulatedDisk disk_;
};

TEST_F(Recovery, ReportsProgressOnlyIfItTakesLong) {
  std::vector<std::uint64_t> reports;
  std::uint64_t total = 0;
  Options options;
  options.on_recovery_progress = [&](std::uint64_t bytes_read, std::uint64_t bytes_total) {
    reports.push_back(bytes_read);
    total = bytes_total;
  };
  Open(options);
  EXPECT_TRUE(reports.empty());

  const HurriedTime hurried;
  durability_.time = &hurried;
  const std::uint64_t stored = disk_.used_bytes() - disk_.files()[journal::kNewSnapshotName].size();
  Open(options);
  ASSERT_GT(reports.size(), 2);
  EXPECT_TRUE(std::ranges::is_sorted(reports));
  EXPECT_LT(reports.front(), stored / 2);
  EXPECT_GT(reports.back(), stored / 2);
  EXPECT_LE(reports.back(), total);
  EXPECT_EQ(total, stored);
}

TEST_F(Recovery, IsRefusedIfAThreadCannotStart) {
  static int allowed = 0;
  durability_.journal.start_thread = [](const char* name,
                                        std::function<void(std::stop_token)> body) {
    if (--allowed >= 0) return StartThread(name, std::move(body));
    throw std::bad_alloc();  // As `StartThread` does.
  };
  for (const int threads : {0, 1, 2}) {
    allowed = threads;
    EXPECT_TRUE(absl::IsResourceExhausted(OpenOn(disk_, durability_).status()));
  }
  allowed = 3;
  EXPECT_EQ(Open({}).stats().keys, kKeys);
}

TEST_F(Recovery, LosesNothingUnderALowerMemoryLimit) {
  for (int run = 0; run < 2; ++run) {
    const Store store = Open({.max_memory_bytes = kKeys * value_.size() / 4, .shards = 4});
    for (int key = 0; key < kKeys; ++key) {
      ASSERT_TRUE(store.keys().Get(std::to_string(key)).value() == value_);
    }
    EXPECT_TRUE(absl::IsResourceExhausted(store.keys().Claim("new", 1h).status()));
    ASSERT_TRUE(Compact(store).ok());
  }
}

TEST_F(Recovery, KeepsFencingNumbersRisingAcrossBootsWithAClockThatGoesBack) {
  std::uint64_t highest = 0;
  for (std::uint64_t boot = 2; boot < 6; ++boot) {
    time_.StepWallClock(-24h);
    durability_.boot_id = {boot, boot};
    // A copy of the files stands for a crash, which leaves no closing anchor.
    SimulatedDisk::Files crashed;
    {
      const Store store = OpenOn(disk_, durability_).value();
      for (int i = 0; i < 3; ++i) {
        const std::uint64_t fence = store.locks().Acquire("lock", 1s).value().fence();
        EXPECT_GT(fence, highest);
        highest = fence;
      }
      ASSERT_TRUE(boot % 2 == 0 || Compact(store).ok());
      crashed = disk_.files();
    }
    SimulatedDisk after(crashed);
    EXPECT_GT(OpenOn(after, durability_)->locks().Acquire("other", 1s).value().fence(), highest);
  }
}

}  // namespace
}  // namespace once::internal
