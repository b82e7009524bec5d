// Requests, records and locks in a real folder.

#include <unistd.h>

#include <filesystem>
#include <mutex>

#include "requests/fixture.h"

namespace once {
namespace {

class RestartTest : public StoreFixture {
 protected:
  RestartTest() { Restart(); }
  ~RestartTest() override {
    Reopen({});
    std::filesystem::remove_all(folder_);
  }

  void Restart() {
    Reopen({});
    store = Store::Open(folder_).value();
  }

 private:
  std::string folder_ = testing::TempDir() + "once-restart-" + std::to_string(getpid());
};

TEST_F(RestartTest, DoneStaysDoneAndUnknownStaysUnknownAndIsCounted) {
  const std::string token = store.tokens().Issue("alice", 1h)->ToString();
  Request submit = Pay(token);
  submit.issued = true;
  ASSERT_EQ(Charge(submit).kind, Kind::kRan);
  Start(Pay("dropped"));
  Restart();
  EXPECT_EQ(store.stats().unknown_requests, 1);
  EXPECT_EQ(store.requests().ListUnknown("0")->requests.at(0).key, "dropped");
  EXPECT_EQ(Charge(Pay("dropped")).kind, Kind::kUnknown);
  EXPECT_EQ(Charge(submit).response, "paid");
  EXPECT_TRUE(store.tokens().Consume(token, "alice").refused());
  EXPECT_EQ(charges, 1);
}

TEST_F(RestartTest, FencesAndVersionsNeverGoBackWhenTheirEntriesAreGone) {
  // Far beyond the time, which a new store would start from.
  internal::EngineOf(store).RaiseFences(std::uint64_t{1} << 52);
  std::uint64_t fence = 0;
  Version version = 0;
  for (int restarts = 0; restarts < 3; ++restarts) {
    const std::uint64_t next_fence = store.locks().Acquire("job", 1h).value().fence();
    EXPECT_GT(next_fence, std::exchange(fence, next_fence));
    const Version next_version = store.records().Create("k", "v").value();
    EXPECT_GT(next_version, std::exchange(version, next_version));
    ASSERT_TRUE(store.records().Erase("k", version).won());
    Restart();
  }
}

TEST_F(RestartTest, AGuardMayBeDroppedByACallbackWhileTheStoreCloses) {
  constexpr int kRequests = 200;
  int started = 0;
  std::mutex mutex;
  for (int n = 0; n < kRequests; ++n) {
    store.requests().Begin(Pay(std::to_string(n)), [&](const Admission& admission) {
      const std::lock_guard lock(mutex);
      started += admission.guard ? 1 : 0;
    });
  }
  Restart();
  EXPECT_EQ(started, kRequests);
  EXPECT_EQ(store.stats().requests, kRequests);
}

}  // namespace
}  // namespace once
