#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "api/backend.h"
#include "api/events.h"
#include "api/local_backend.h"
#include "api/patience.h"
#include "durable/durable_log.h"
#include "once/testing.h"
#include "testing/fake_time.h"
#include "testing/simulated_disk.h"
#include "testing/test_log.h"

namespace once::testing {
namespace {

using internal::FakeTime;
using journal::SimulatedDisk;

// The thread that made the test's store would be the one to advance the clock, so its own waits do
// that. Any other thread really pauses, since the test may be about to end what it waits for.
class TestWaitClock final : public internal::WaitClock {
 public:
  explicit TestWaitClock(std::shared_ptr<FakeTime> time) : time_(std::move(time)) {}

  [[nodiscard]] std::chrono::nanoseconds Now() const override {
    return std::chrono::nanoseconds(time_->BootNanos());
  }
  void Sleep(std::chrono::milliseconds pause) override {
    std::this_thread::get_id() == tests_thread_ ? time_->Advance(pause) : WaitClock::Sleep(pause);
  }

 private:
  const std::shared_ptr<FakeTime> time_;
  const std::thread::id tests_thread_ = std::this_thread::get_id();
};

// One run of the store, from an open to a crash. The handles that a test has given out share it, so
// the clock and the disk outlive the store.
struct Process {
  std::shared_ptr<FakeTime> time;
  std::unique_ptr<SimulatedDisk> disk;
  std::optional<Store> store{};
  internal::Engine* engine = nullptr;
  internal::TestLog* log = nullptr;
};

// Small files keep each sync quick, since the disk copies the file.
internal::Durability ThreadlessAndSmall(const FakeTime& time) {
  internal::Durability durability;
  durability.journal.start_thread = nullptr;
  durability.journal.min_segment_bytes = durability.journal.max_segment_bytes = 128 << 10;
  durability.slack_bytes = 1 << 20;
  durability.time = &time;
  return durability;
}

std::shared_ptr<Process> Start(const Options& options, const std::shared_ptr<FakeTime>& time,
                               std::unique_ptr<SimulatedDisk> disk) {
  auto process = std::make_shared<Process>(Process{time, std::move(disk)});
  auto engine = internal::OpenEngine(process->disk->Mount(), options, ThreadlessAndSmall(*time));
  if (!engine.ok()) throw std::runtime_error(engine.status().ToString());
  process->engine = engine->get();
  process->log = &internal::TestLog::AttachTo(**engine);
  process->store = internal::MakeLocalStore(*std::move(engine));
  return process;
}

}  // namespace

class TestStore::Impl {
 public:
  explicit Impl(Options options)
      : options_(std::move(options)), on_event_(std::exchange(options_.on_event, nullptr)) {
    // An application's own options may insist on a store that a first run has made.
    options_.must_exist = false;
    Open(std::make_unique<SimulatedDisk>());
  }

  Store store() {
    const std::lock_guard lock(mutex_);
    return *store_;
  }

  [[nodiscard]] std::chrono::system_clock::time_point now() const {
    return std::chrono::system_clock::time_point(std::chrono::nanoseconds(time_->WallNanos()));
  }

  void Advance(std::chrono::milliseconds span) {
    constexpr std::chrono::sys_days kLastDay = std::chrono::year(2200) / 12 / 31;
    const std::lock_guard lock(mutex_);
    if (span.count() < 0 ||
        span > std::chrono::floor<std::chrono::milliseconds>(kLastDay - now())) {
      throw std::invalid_argument("the clock moves only forwards, and not past the year 2200");
    }
    time_->Advance(span);
    process_->engine->Tidy();
    process_->engine->Tidy();  // The first round alone would show the jump as `expiry_lag`.
    ReportChanges();
  }

  void Fail(absl::Status cause) {
    if (cause.ok()) throw std::invalid_argument("a failure needs a cause that is not OK");
    const std::lock_guard lock(mutex_);
    process_->log->set_fault(std::move(cause));
    ReportChanges();
  }

  // The store goes a little over its limit, so that freeing an entry does not make room. It stays
  // within the sixteenth that a full store keeps for issued tokens and for resolving.
  void Fill() {
    const std::lock_guard lock(mutex_);
    process_->engine->SetBallast(0);
    const Stats stats = store_->stats();
    const std::uint64_t full = stats.max_memory_bytes + stats.max_memory_bytes / 32 + 1;
    if (full > stats.memory_bytes) {
      process_->engine->SetBallast(static_cast<std::int64_t>(full - stats.memory_bytes));
    }
    ReportChanges();
  }

  void Heal() {
    const std::lock_guard lock(mutex_);
    process_->engine->SetBallast(0);
    process_->log->set_fault(absl::OkStatus());
    // The first report covers the writes that were refused meanwhile, and the second their end.
    ReportChanges();
    ReportChanges();
  }

  void Crash() {
    const std::lock_guard lock(mutex_);
    if (left_by_crash_ != nullptr) return;
    process_->log->Crash();
    left_by_crash_ = process_->disk->AfterKill();
  }

  void Reopen() {
    const std::lock_guard lock(mutex_);
    Crash();
    Open(left_by_crash_->AfterKill());
  }

 private:
  void Open(std::unique_ptr<SimulatedDisk> disk) {
    process_ = Start(options_, time_, std::move(disk));
    process_->store->backend().set_wait_clock(wait_clock_);
    store_ = Store(std::shared_ptr<internal::Backend>(process_, &process_->store->backend()));
    left_by_crash_ = nullptr;
    changes_ = {};
    if (on_event_) on_event_(internal::Opened(store_->stats(), "the test's disk"));
  }

  void ReportChanges() {
    if (!on_event_ || left_by_crash_ != nullptr) return;
    // The callback may call this object, so `changes_` must be done with first.
    std::vector<StoreEvent> events;
    changes_.Report(store_->stats(), [&](const StoreEvent& event) { events.push_back(event); });
    for (const StoreEvent& event : events) on_event_(event);
  }

  Options options_;
  const std::function<void(const StoreEvent&)> on_event_;
  const std::shared_ptr<FakeTime> time_ = std::make_shared<FakeTime>();
  const std::shared_ptr<TestWaitClock> wait_clock_ = std::make_shared<TestWaitClock>(time_);

  std::recursive_mutex mutex_;  // Guards the rest. `on_event_` may ask for the store.
  std::shared_ptr<Process> process_;
  std::optional<Store> store_;                    // Shares `process_`.
  std::unique_ptr<SimulatedDisk> left_by_crash_;  // Null while the process lives.
  internal::Changes changes_;
};

TestStore::TestStore(const Options& options) : impl_(std::make_unique<Impl>(options)) {}
TestStore::~TestStore() = default;

Store TestStore::store() const { return impl_->store(); }
std::chrono::system_clock::time_point TestStore::now() const { return impl_->now(); }
void TestStore::Advance(std::chrono::milliseconds span) { impl_->Advance(span); }
void TestStore::Fail(absl::Status cause) { impl_->Fail(std::move(cause)); }
void TestStore::Fill() { impl_->Fill(); }
void TestStore::Heal() { impl_->Heal(); }
void TestStore::Crash() { impl_->Crash(); }
void TestStore::Reopen() { impl_->Reopen(); }

}  // namespace once::testing
