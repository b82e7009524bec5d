// What a remote store's threads do when the system refuses them memory or another thread.

#include "remote/workers.h"

#include <pthread.h>

#include <atomic>
#include <memory>
#include <new>

#include "remote/repairs.h"
#include "remote/stores.h"
#include "support/failing_allocations.h"

namespace once {
namespace {

using namespace std::chrono_literals;

// While it lives, no thread can start, since none could have its stack.
class NoMoreThreads {
 public:
  NoMoreThreads() {
    pthread_getattr_default_np(&before_);
    pthread_attr_t huge;
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, std::size_t{1} << 60);
    pthread_setattr_default_np(&huge);
    pthread_attr_destroy(&huge);
  }
  NoMoreThreads(const NoMoreThreads&) = delete;
  NoMoreThreads& operator=(const NoMoreThreads&) = delete;
  ~NoMoreThreads() {
    pthread_setattr_default_np(&before_);
    pthread_attr_destroy(&before_);
  }

 private:
  pthread_attr_t before_{};
};

class Scarcity : public StoreTest {
 protected:
  Outcome ClaimLater(std::string_view key) {
    return Eventual<Outcome>([&](auto done) { store->keys().Claim(key, 1h, std::move(done)); });
  }
};
INSTANTIATE_TEST_SUITE_P(Each, Scarcity, ::testing::ValuesIn(RemoteStores()));

TEST_P(Scarcity, ACallThatGetsNoThreadFailsUnsent) {
  {
    const NoMoreThreads none;
    EXPECT_TRUE(absl::IsResourceExhausted(ClaimLater("key").status()));
  }
  EXPECT_EQ(Show(ClaimLater("key")), "won");
}

TEST_P(Scarcity, ACallThatGetsNoNewThreadWaitsForAnOldOne) {
  std::promise<void> queued;
  store->keys().Claim("first", 1h, [later = queued.get_future()](const Outcome&) { later.wait(); });
  const NoMoreThreads none;
  const auto second = Eventual<Outcome>([&](auto done) {
    store->keys().Claim("second", 1h, std::move(done));
    queued.set_value();
  });
  EXPECT_EQ(Show(second), "won");
}

TEST_P(Scarcity, ACallThatRunsOutOfMemoryAnywhereCostsThePoolNoConnection) {
  options.max_connections = 1;
  const Store narrow = Connect(url(), options).value();
  for (int allowed = 0;; ++allowed) {
    const std::string key = std::to_string(allowed);
    // The first call may lose its connection, and the second then fails while it opens another.
    int failures = 0;
    for (int call = 0; call < 2; ++call) {
      const testing::FailingAllocations failing(allowed);
      try {
        narrow.keys().Put(key, "a value that is too long to be held in place", 1h).IgnoreError();
      } catch (const std::bad_alloc&) {
        ++failures;
      }
    }
    ASSERT_TRUE(narrow.keys().Put(key, "value", 1h).ok());
    if (failures == 0) break;
  }
}

TEST_P(Scarcity, EveryCallbackRunsOnceWhereverAWorkerRunsOutOfMemory) {
  options.max_connections = 1;  // So one thread runs every call, in order.
  const Store narrow = Connect(url(), options).value();
  const Keys& keys = narrow.keys();
  for (int allowed = 0;; ++allowed) {
    std::optional<testing::FailingAllocations> failing;
    keys.Claim("start", 1h, [&](const Outcome&) { failing.emplace(allowed); });
    bool failed = false;
    const auto status = Eventual<absl::Status>([&](auto done) {
      keys.Put("key", "value", 1h, [&, done = std::move(done)](absl::Status put) mutable {
        failed = failing->failed();
        failing.reset();
        done(std::move(put));
      });
    });
    if (failed) continue;
    EXPECT_TRUE(status.ok()) << status;
    EXPECT_GT(allowed, 0);
    break;
  }
}

TEST(WorkersTest, EveryCallbackRunsOnceWhereverSubmittingRunsOutOfMemory) {
  constexpr int kTasks = 20;  // Enough for the queue to grow.
  for (const int allowed : {0, 1, 2, 3, 4, 5, 6, 8, 12, 100}) {
    std::atomic<int> calls = 0;
    {
      remote::Workers workers(2, kPatience);
      const testing::FailingAllocations failing(allowed);
      for (int n = 0; n < kTasks; ++n) {
        workers.Submit([](internal::Position&) {}, [&calls](const absl::Status&) { ++calls; });
      }
    }
    EXPECT_EQ(calls, kTasks) << allowed;
  }
}

TEST(WorkersTest, AWorkerOutlivesACallbackThatRunsOutOfMemory) {
  std::atomic<int> calls = 0;
  {
    remote::Workers workers(1, kPatience);
    for (int n = 0; n < 2; ++n) {
      workers.Submit([](internal::Position&) {},
                     [&calls](const absl::Status&) {
                       ++calls;
                       throw std::bad_alloc();
                     });
    }
  }
  EXPECT_EQ(calls, 2);
}

TEST(RepairsTest, ARepairIsRepeatedAfterItRanOutOfMemory) {
  std::promise<int> repaired;
  remote::Repairs repairs;
  repairs.Add([&repaired, runs = 0]() mutable {
    if (++runs == 1) throw std::bad_alloc();
    repaired.set_value(runs);
    return absl::OkStatus();
  });
  EXPECT_EQ(repaired.get_future().get(), 2);
}

TEST(RepairsTest, ARepairThatGetsNoThreadRunsAtTheClose) {
  int runs = 0;
  {
    const NoMoreThreads none;
    remote::Repairs repairs;
    repairs.Add([&runs] {
      ++runs;
      return absl::OkStatus();
    });
    EXPECT_EQ(runs, 0);
  }
  EXPECT_EQ(runs, 1);
}

}  // namespace
}  // namespace once
