#include "crash_simulation.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace once::internal {
namespace {

using namespace std::chrono_literals;

constexpr int kStepsInARun = 200;

std::uint64_t FromEnvironment(const char* name, std::uint64_t otherwise) {
  const char* const text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

class Run {
 public:
  Run(std::uint64_t seed, const Workload& workload, const SkipSync& skip_sync)
      : random_(seed), workload_(workload), skip_sync_(skip_sync) {}
  ~Run() { Abandon(); }

  absl::Status Go() {
    absl::Status status = Reopen();
    // Fencing numbers start from the wall clock, which would hide the loss of the stored ones.
    time_.StepWallClock(-24h);
    for (int step = 0; status.ok() && step < kStepsInARun; ++step) {
      Step();
      status = CheckCrashes();
      if (status.ok() && (!store_ || next_disk_)) status = Reopen();
    }
    return status;
  }

  [[nodiscard]] std::uint64_t crashes_checked() const { return crashes_checked_; }

 private:
  struct State {
    Contents contents;
    std::uint64_t highest_fence = 0;
  };
  struct Crash {
    SimulatedDisk::Files files;
    std::size_t answered;
  };

  void Step() {
    DurableLog& log = LogOf(*store_);
    const std::uint64_t choice = random_() % 100;
    if (choice < 62) {
      Operate();
    } else if (choice < 84) {
      for (std::uint64_t steps = 1 + random_() % 4; steps > 0; --steps) log.Upkeep();
    } else if (choice < 87) {
      log.compactor().Request();
    } else if (choice < 91) {
      log.journal().Prepare();
    } else if (choice < 95) {
      log.journal().Notify();
    } else if (choice < 99) {
      time_.Advance(random_() % 700 * 1ms);
      EngineOf(*store_).Tidy();
    } else {
      store_.reset();
      answered_ = model_.size() - 1;
    }
  }

  void Operate() {
    const Contents before = ContentsOf(*store_);
    const Answered answered = workload_(*store_, before, random_);
    State after{ContentsOf(*store_), EngineOf(*store_).HighestFence()};
    if (after.contents == before) return;
    model_.push_back(std::move(after));
    const std::size_t index = model_.size() - 1;
    if (answered == Answered::kYes) {
      answered_ = index;
    } else if (random_() % 4 == 0) {
      DurableLog& log = LogOf(*store_);
      log.OnSynced(log.journal().appended(), [this, index](const absl::Status& status) {
        if (status.ok()) answered_ = std::max(answered_, index);
      });
    }
  }

  absl::Status BeforeChange(SimulatedDisk::Operation operation, const std::string& file) {
    crashes_.push_back({disk_->AfterPowerCut(random_), answered_});
    if (!next_disk_ && random_() % 70 == 0) {
      next_disk_ = random_() % 2 == 0 ? disk_->AfterKill()
                                      : std::make_unique<SimulatedDisk>(crashes_.back().files);
      next_answered_ = answered_;
    }
    return skip_sync_ && skip_sync_(operation, file) ? absl::CancelledError() : absl::OkStatus();
  }

  void Abandon() {
    disk_->set_hook(nullptr);
    store_.reset();
  }

  absl::Status Reopen() {
    do {
      Abandon();
      if (next_disk_) {
        disk_ = std::move(next_disk_);
        answered_ = next_answered_;
      }
      disk_->set_hook(std::bind_front(&Run::BeforeChange, this));
      absl::StatusOr<Store> store = OpenOn(*disk_, Miniature(time_));
      if (!store.ok()) return store.status();
      store_ = *store;
      if (absl::Status right = CheckCrashes(); !right.ok()) return right;
    } while (next_disk_);
    if (absl::Status right = Compare(*store_, answered_); !right.ok()) return right;
    // From here on it may answer from whatever it has recovered.
    model_ = {{ContentsOf(*store_), model_[answered_].highest_fence}};
    answered_ = 0;
    return absl::OkStatus();
  }

  absl::Status CheckCrashes() {
    for (const Crash& crash : std::exchange(crashes_, {})) {
      ++crashes_checked_;
      SimulatedDisk disk(crash.files);
      const absl::StatusOr<Store> store = OpenOn(disk, Miniature(time_));
      absl::Status right = store.ok() ? Compare(*store, crash.answered) : store.status();
      if (!right.ok()) return right;
    }
    return absl::OkStatus();
  }

  absl::Status Compare(const Store& recovered, std::size_t answered) {
    Engine& engine = EngineOf(recovered);
    if (engine.HighestFence() < model_[answered].highest_fence) {
      return absl::DataLossError("the fencing numbers went back");
    }
    const Contents contents = ContentsOf(recovered);
    const Millis now = engine.clock().Now();
    for (std::size_t index = answered; index < model_.size(); ++index) {
      std::erase_if(model_[index].contents, [&](const auto& e) { return e.second.deadline < now; });
      if (model_[index].contents == contents) return absl::OkStatus();
    }
    return absl::DataLossError("the recovered store equals no state since the last answer");
  }

  std::mt19937_64 random_;
  const Workload& workload_;
  const SkipSync& skip_sync_;
  FakeTime time_;
  std::unique_ptr<SimulatedDisk> disk_ = std::make_unique<SimulatedDisk>();
  std::optional<Store> store_;

  std::vector<State> model_{1};
  std::size_t answered_ = 0;  // An index of `model_`.
  // They are checked after the step that they interrupted, when its outcome is in the model.
  std::vector<Crash> crashes_;
  std::uint64_t crashes_checked_ = 0;
  // The crash that the run will go on from.
  std::unique_ptr<SimulatedDisk> next_disk_;
  std::size_t next_answered_ = 0;
};

}  // namespace

absl::Status SimulateCrashes(const Workload& workload, std::uint64_t crashes,
                             const SkipSync& skip_sync) {
  std::uint64_t seed = FromEnvironment("ONCE_CRASH_SEED", 1);
  for (std::uint64_t checked = 0; checked < crashes; ++seed) {
    Run run(seed, workload, skip_sync);
    if (const absl::Status status = run.Go(); !status.ok()) {
      return {status.code(), absl::StrCat("ONCE_CRASH_SEED=", seed, ": ", status.message())};
    }
    checked += run.crashes_checked();
  }
  return absl::OkStatus();
}

std::uint64_t CrashesWanted() { return FromEnvironment("ONCE_CRASHES", 600); }

}  // namespace once::internal
