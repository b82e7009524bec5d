// What an application sees of its store: events, metrics and health.

#include "once/monitoring.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "api/events.h"
#include "engine/engine.h"
#include "once/testing.h"

namespace once {
namespace {

using Kinds = std::vector<StoreEvent::Kind>;
using std::chrono::hours;

TEST(Events, ARealStoreSaysWhetherItIsNewOrRecovered) {
  const std::string folder = ::testing::TempDir() + "once-events-" + std::to_string(getpid());
  std::vector<StoreEvent> events;
  const Options options = {.on_event = [&](const StoreEvent& event) {
    if (event.kind != StoreEvent::kRecovering) events.push_back(event);
  }};
  EXPECT_TRUE(Store::Open(folder, options).ok());
  EXPECT_TRUE(Store::Open(folder, options).ok());
  std::filesystem::remove_all(folder);
  ASSERT_EQ(events.size(), 2U);
  EXPECT_EQ(events[0].kind, StoreEvent::kCreated);
  EXPECT_EQ(events[1].kind, StoreEvent::kRecovered);
  EXPECT_NE(events[1].message.find(folder), std::string::npos) << events[1];
}

TEST(Events, ProgressGoesToBothCallbacks) {
  std::string seen;
  internal::ReportingRecovery({.on_recovery_progress = [&](auto, auto) { seen += "called; "; },
                               .on_event = [&](const StoreEvent& event) { seen += event.message; }})
      .on_recovery_progress(1 << 20, 3 << 20);
  EXPECT_EQ(seen, "called; recovering: 1 of 3 MiB");
}

TEST(Events, ARefusalJustBeforeClosingIsStillReported) {
  absl::Status cause;
  const Options options = {.max_memory_bytes = 1 << 20,
                           .on_event = [&](const StoreEvent& event) { cause.Update(event.cause); }};
  EXPECT_EQ(Store::InMemory(options).records().Create("large", std::string(2 << 20, 'x')),
            testing::kError);
  EXPECT_TRUE(absl::IsResourceExhausted(cause)) << cause;
}

TEST(Events, TheCallbackMayCloseItsStore) {
  std::optional<Store> store;
  std::promise<void> assigned;
  const auto closed = std::make_shared<std::promise<void>>();
  store = Store::InMemory({.max_memory_bytes = 1, .on_event = [&, closed](const StoreEvent&) {
                             assigned.get_future().wait();
                             store.reset();
                             closed->set_value();
                           }});
  const std::future<void> done = closed->get_future();
  assigned.set_value();
  done.wait();
  EXPECT_FALSE(store.has_value());
}

class ChangesTest : public ::testing::Test {
 protected:
  Kinds Look(const Stats& stats) {
    Kinds kinds;
    changes_.Report(stats, [&](const StoreEvent& event) { kinds.push_back(event.kind); });
    return kinds;
  }

 private:
  internal::Changes changes_;
};

TEST_F(ChangesTest, AFailureThatLastsIsReportedOnce) {
  Stats failing;
  failing.write_status = failing.compaction_status = absl::ResourceExhaustedError("no space");
  EXPECT_EQ(Look({}), Kinds());
  EXPECT_EQ(Look(failing), (Kinds{StoreEvent::kWritesRefused, StoreEvent::kCompactionFailed}));
  EXPECT_EQ(Look(failing), Kinds());
  EXPECT_EQ(Look({}), (Kinds{StoreEvent::kWritesResumed, StoreEvent::kCompactionResumed}));
}

TEST_F(ChangesTest, ACompactionThatFailedBetweenTwoLooksIsReported) {
  Stats stats;
  stats.failed_compactions = 1;
  EXPECT_EQ(Look(stats), (Kinds{StoreEvent::kCompactionFailed, StoreEvent::kCompactionResumed}));
  EXPECT_EQ(Look(stats), Kinds());

  stats.failed_compactions = 2;
  stats.compaction_status = absl::InternalError("cannot write");
  EXPECT_EQ(Look(stats), Kinds{StoreEvent::kCompactionFailed});
  stats.failed_compactions = 3;
  stats.compaction_status = absl::OkStatus();
  EXPECT_EQ(Look(stats), Kinds{StoreEvent::kCompactionResumed});
}

TEST_F(ChangesTest, AFullDiskIsReportedWhileMemoryIsFull) {
  Stats stats;
  stats.write_status = internal::MemoryFullError();
  EXPECT_EQ(Look(stats), Kinds{StoreEvent::kWritesRefused});
  stats.write_status = absl::ResourceExhaustedError("no space left on the disk");
  EXPECT_EQ(Look(stats), Kinds{StoreEvent::kWritesRefused});
  EXPECT_EQ(Look(stats), Kinds());
}

TEST(Monitoring, MetricsAndHealthFollowTheStore) {
  testing::TestStore test;
  const Store store = test.store();
  const auto shows = [&store](const std::string& line) {
    return PrometheusText(store).find("\n" + line + "\n") != std::string::npos;
  };
  ASSERT_TRUE(store.tokens().Issue("ann", hours(1)).ok());
  EXPECT_TRUE(shows("once_issued_total 1"));
  EXPECT_TRUE(shows("once_writable 1"));
  EXPECT_TRUE(Health(store).ok());
  test.Fill();
  EXPECT_TRUE(shows("once_writable 0"));
  EXPECT_TRUE(absl::IsResourceExhausted(Health(store)));
}

}  // namespace
}  // namespace once
