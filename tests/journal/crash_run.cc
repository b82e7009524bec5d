#include "crash_run.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "crash_clocks.h"
#include "crash_model.h"
#include "support/failing_allocations.h"

namespace once::internal {
namespace {

constexpr int kStepsInARun = 250;
constexpr std::uint64_t kRoomy = UINT64_MAX;

class Run {
 public:
  Run(const Simulation& simulation, std::uint64_t seed, Coverage& coverage)
      : simulation_(simulation), coverage_(coverage), random_(seed) {}
  ~Run() { Abandon(); }

  absl::Status Go() {
    Reopen();
    // Fencing numbers start from the wall clock, which would hide the loss of the stored ones.
    StepWallClock(-kDay);
    for (; verdict_.ok() && step_ < kStepsInARun; ++step_) {
      Step();
      Check();
    }
    if (verdict_.ok()) Recuperate();
    return verdict_;
  }

 private:
  // The circumstances in which the store stopped.
  struct Stop {
    std::size_t answered = 0;  // The index of a state of the model.
    bool compacting = false;
    bool power_cut = false;
  };
  struct Crash {
    std::unique_ptr<SimulatedDisk> disk;
    Stop stop;
  };

  bool OneIn(std::uint64_t chances) { return random_() % chances == 0; }
  DurableLog& log() { return LogOf(*store_); }

  void Require(const absl::Status& status) {
    if (status.ok()) return;
    verdict_.Update({status.code(), absl::StrCat("step ", step_, ": ", status.message())});
  }
  void Cover(const std::string& kind) {
    if (stop_.compacting) coverage_.missing.erase(kind);
  }

  // The steps.

  void Step() {
    stop_.compacting = log().compactor().running();
    const std::uint64_t choice = random_() % 100;
    if (choice < 44) {
      Operate();
    } else if (choice < 48) {
      Overlap();
    } else if (choice < 68) {
      Upkeep();
    } else if (choice < 76) {
      Background([this] { log().journal().Prepare(); });
    } else if (choice < 79) {
      Background([this] { log().journal().Notify(); });
    } else if (choice < 86) {
      PassTime();
    } else if (choice < 91) {
      AskForExpired();
    } else if (choice < 93) {
      StepWallClock(AnySpan(random_, 2 * kDay) * (OneIn(2) ? 1 : -1));
    } else if (choice < 98) {
      FillOrFreeDisk();
    } else {
      Close();
    }
  }

  void Operate() {
    const Action action = simulation_.workload(*store_, model_.contents(), random_);
    const std::uint64_t fence_before = EngineOf(*store_).HighestFence();
    Position position = 0;
    const absl::Status status = Starve(OneIn(6), 64, [&] { return action.run(position); });
    if (starved_) Cover(event::kStarvedWrite);
    if (absl::IsAborted(status)) return Cover(event::On(action.subject, event::kUndone));
    if (absl::IsResourceExhausted(status) && (starved_ || may_be_full_)) {
      if (!starved_) Cover(event::kDiskRefused);
      return Cover(event::On(action.subject, event::kFailed));
    }
    const bool in_doubt = absl::IsUnavailable(status) && may_be_full_;
    if (!in_doubt) Require(status);
    if (in_doubt && ContentsOf(*store_) == model_.contents()) return;

    Contents after = action.predict ? model_.contents() : ContentsOf(*store_);
    if (action.predict) action.predict(after);
    if (after == model_.contents()) return;
    Cover(event::kWrite);
    Cover(event::On(action.subject, event::kWrite));
    const std::uint64_t fence = EngineOf(*store_).HighestFence();
    model_.Write(std::move(after), fence > fence_before ? fence : 0);
    in_doubt ? Cover(event::kInDoubt) : Answer(position);
  }

  // As an event loop would: at once, later, or not before it has gone on to other work.
  void Answer(Position position) {
    const auto answer = [this, index = model_.newest()](const absl::Status& status) {
      const testing::SpareAllocations spare;
      if (status.ok()) stop_.answered = std::max(stop_.answered, index);
      if (absl::IsUnavailable(status)) Cover(event::kInDoubt);
    };
    if (position == 0) {
      answer(absl::OkStatus());
    } else if (OneIn(3)) {
      answer(Starve(OneIn(6), 4, [&] { return log().Wait(position); }));
    } else if (OneIn(4)) {
      log().OnSynced(position, answer);
    }
  }

  // Writes a group, during whose write and sync further groups begin and land, and so on within
  // those. A power cut may then find any of them absent, torn or whole.
  void Overlap() {
    if (!log().Wait(log().journal().appended()).ok()) return;
    WriteWithoutWaiting();
    unanswered_.clear();
  }

  void WriteWithoutWaiting() {
    const std::string key = absl::StrCat("overlapping ", random_() % 3);
    const std::string value =
        absl::StrCat(std::string(AnyScale(random_, 6000), 'o'), model_.newest());
    const auto put = [&](const Current&) { return Change::Put(value, kNever); };
    Position position = 0;
    const absl::Status status =
        store_->backend().Update(Database(kDatabases - 1), key, put, position);
    if (!status.ok()) return may_be_full_ ? void() : Require(status);
    model_.Write(ContentsOf(*store_), 0);
    unanswered_.emplace_back(position, model_.newest());

    const std::uint64_t syncs = store_->stats().syncs;
    log().Hasten();
    may_overlap_ = true;
    log().journal().SyncDelegated(0);
    may_overlap_ = false;
    if (store_->stats().syncs > syncs && log().synced() < position) Cover(event::kOvertaking);
    for (const auto& [awaited, index] : unanswered_) {
      if (awaited <= log().synced()) stop_.answered = std::max(stop_.answered, index);
    }
    crashes_.push_back(CutPower());
    if (!next_ && OneIn(12)) next_ = OneIn(2) ? CutPower() : Crash{disk_->AfterKill(), stop_};
  }

  void Upkeep() {
    if (!stop_.compacting && OneIn(2)) log().compactor().Request();
    const std::uint64_t finished = log().compactor().finished();
    std::uint64_t steps = AnyScale(random_, 24);
    Background([&] {
      for (; steps > 0 && log().compactor().finished() == finished; --steps) log().Upkeep();
    });
    // Every snapshot is read, before another can replace it.
    if (log().compactor().finished() != finished) crashes_.push_back(CutPower());
  }

  void Background(absl::FunctionRef<void()> work) {
    Starve(OneIn(10), 64, [&] {
      work();
      return absl::OkStatus();
    }).IgnoreError();
    if (starved_) Cover(event::kStarvedUpkeep);
  }

  void PassTime() {
    const Millis span = static_cast<Millis>(random_() % 900);
    clocks_.Advance(span);
    model_.Advance(span);
    ShowClocks();
    if (OneIn(2)) Background([this] { EngineOf(*store_).Tidy(); });
  }

  void StepWallClock(Millis step) {
    clocks_.wall += step;
    ShowClocks();
    Cover(step > 0 ? event::kWallAhead : event::kWallBack);
  }

  void ShowClocks() {
    clocks_.ShowOn(time_);
    timeline_.Note(clocks_, model_.now());
  }

  void AskForExpired() {
    if (model_.untold().empty()) return;
    const auto place = static_cast<std::ptrdiff_t>(random_() % model_.untold().size());
    const EntryName name = std::next(model_.untold().begin(), place)->first;
    if (model_.contents().contains(name)) return;
    const absl::Status status = Starve(OneIn(6), 4, [&] {
      const auto look = [](const Current&) { return Change::Keep(); };
      Position position = 0;
      absl::Status read = store_->backend().Update(name.first, name.second, look, position);
      return read.ok() ? log().Wait(position) : read;
    });
    if (!status.ok() && (starved_ || may_be_full_)) return;
    Require(status);
    // The crashes so far came before the answer.
    CheckCrashes();
    if (next_) return;
    model_.TellAbsent(name);
    Cover(event::kExpiryTold);
    crashes_.push_back(CutPower());
  }

  void FillOrFreeDisk() {
    if (capacity_ != kRoomy) return FreeDisk();
    if (OneIn(2)) return NoticeRoom();
    // Another program may also take the room that the store gives back.
    const std::uint64_t used = disk_->used_bytes();
    capacity_ = OneIn(3) ? random_() % used : used + AnyScale(random_, 1 << 16);
    disk_->set_capacity(capacity_);
    // On a file system that copies on write, even overwriting needs room.
    writes_fail_ = OneIn(3);
    may_be_full_ = true;
  }

  void FreeDisk() {
    Cover(event::kDiskFreed);
    capacity_ = kRoomy;
    writes_fail_ = false;
    disk_->set_capacity(capacity_);
  }

  // Lets the store find out that the disk has room, after which it may refuse no write. A
  // compaction that began on the full disk must end first.
  void NoticeRoom() {
    if (log().compactor().running()) return;
    while (log().journal().Prepare() == Worker::Rest::zero()) {
    }
    may_be_full_ = false;
  }

  void Close() {
    const bool starve = OneIn(2);
    if (starve) Cover(event::kStarvedClosing);
    Starve(starve, 8, [this] {
      store_.reset();
      return absl::OkStatus();
    }).IgnoreError();
    if (!starved_ && !writes_fail_) stop_.answered = model_.newest();
  }

  // Once the troubles are over, the store works as if there had been none.
  void Recuperate() {
    calm_ = true;
    FreeDisk();
    Require(Settle(*store_));
    crashes_.push_back(CutPower());
    NoticeRoom();
    Require(Compact(*store_));
    Require(store_->stats().write_status);
    Close();
    Check();
  }

  // Runs `work`, if `starve` with up to `most` allocations, and sets `starved_` if one failed.
  absl::Status Starve(bool starve, std::uint64_t most, absl::FunctionRef<absl::Status()> work) {
    const auto allowed = static_cast<std::int64_t>(AnyScale(random_, most) - 1);
    absl::Status status = absl::ResourceExhaustedError("std::bad_alloc");
    const testing::FailingAllocations failing(starve && !calm_ ? allowed : INT64_MAX);
    try {
      status = work();
    } catch (const std::bad_alloc&) {
      // The status says so.
    }
    starved_ = failing.failed();
    return status;
  }

  // Crashes and restarts.

  Crash CutPower() {
    Crash crash{std::make_unique<SimulatedDisk>(disk_->AfterPowerCut(random_)), stop_};
    crash.stop.power_cut = true;
    return crash;
  }

  absl::Status BeforeChange(SimulatedDisk::Operation operation, const std::string& file) {
    const testing::SpareAllocations spare;
    while (may_overlap_ && unanswered_.size() < journal::kLanes && OneIn(2)) {
      may_overlap_ = false;
      WriteWithoutWaiting();
      may_overlap_ = true;
    }
    if (OneIn(8)) crashes_.push_back(CutPower());
    if (!next_ && !calm_ && OneIn(150)) {
      next_ = OneIn(2) ? CutPower() : Crash{disk_->AfterKill(), stop_};
    }
    if (writes_fail_ && operation == SimulatedDisk::Operation::kWrite) {
      return absl::ResourceExhaustedError("No space left on device");
    }
    const bool skip = simulation_.skip_sync && simulation_.skip_sync(operation, file);
    return skip ? absl::CancelledError() : absl::OkStatus();
  }

  void Abandon() {
    disk_->set_hook(nullptr);
    store_.reset();
  }

  Restart RestartAfter(const Stop& stop) {
    Restart restart = AnyRestart(clocks_, stop.power_cut, random_);
    restart.downtime_within_boots += downtime_within_boots_;
    if (stop.compacting) {
      for (const char* kind : restart.events) coverage_.missing.erase(kind);
    }
    return restart;
  }

  static absl::StatusOr<Store> Open(SimulatedDisk& disk, const Clocks& clocks, FakeTime& time) {
    clocks.ShowOn(time);
    Durability durability = Miniature(time);
    durability.journal.slow_sync = {};
    durability.boot_id = {1, clocks.boot_id};
    return OpenOn(disk, durability);
  }

  static Recovered Examine(const Store& store, const Resumption& allowed, const Restart& restart) {
    return {.contents = ContentsOf(store),
            .highest_fence = EngineOf(store).HighestFence(),
            .now = EngineOf(store).clock().Now(),
            .allowed = allowed,
            .downtime_within_boots = restart.downtime_within_boots};
  }

  void Reopen() {
    while (verdict_.ok() && (!store_ || next_)) {
      Abandon();
      if (next_) {
        disk_ = std::move(next_->disk);
        stop_ = std::exchange(next_, std::nullopt)->stop;
      }
      disk_->set_capacity(capacity_);
      disk_->set_hook(std::bind_front(&Run::BeforeChange, this));
      const Restart restart = RestartAfter(stop_);
      stop_.power_cut = false;
      clocks_ = restart.clocks;
      downtime_within_boots_ = restart.downtime_within_boots;
      const Resumption allowed = timeline_.ResumeAt(clocks_);
      timeline_.Note(clocks_, allowed);

      const absl::Status status = Starve(OneIn(2), 2048, [&] {
        absl::StatusOr<Store> store = Open(*disk_, clocks_, time_);
        if (store.ok()) store_ = *store;
        return store.status();
      });
      if (starved_) Cover(event::kStarvedOpening);
      if (!starved_ || !absl::IsResourceExhausted(status)) Require(status);
      CheckCrashes();
      if (store_ && !next_) Resume(Examine(*store_, allowed, restart));
    }
  }

  void Resume(Recovered recovered) {
    Require(model_.Check(recovered, stop_.answered));
    model_.Resume(std::move(recovered), stop_.answered);
    stop_ = {};
    downtime_within_boots_ = 0;
    may_be_full_ = capacity_ != kRoomy;
    if (!may_be_full_ && !starved_) timeline_.Clear();
    timeline_.Note(clocks_, model_.now());
  }

  // The checks.

  void Check() {
    if (store_) {
      const std::string difference = Difference(model_.contents(), ContentsOf(*store_));
      if (!difference.empty()) Require(absl::InternalError("in the running store, " + difference));
      if (EngineOf(*store_).clock().Now() != model_.now()) {
        Require(absl::InternalError("the store's clock does not follow elapsed time"));
      }
    }
    CheckCrashes();
    Reopen();
  }

  void CheckCrashes() {
    for (const auto& [disk, stop] : std::exchange(crashes_, {})) {
      if (!verdict_.ok()) return;
      ++coverage_.crashes;
      const Restart restart = RestartAfter(stop);
      disk->set_capacity(capacity_);
      FakeTime time;
      const absl::StatusOr<Store> store = Open(*disk, restart.clocks, time);
      if (!store.ok()) return Require(store.status());
      const Resumption allowed = timeline_.ResumeAt(restart.clocks);
      Require(model_.Check(Examine(*store, allowed, restart), stop.answered));
    }
  }

  const Simulation& simulation_;
  Coverage& coverage_;
  std::mt19937_64 random_;
  int step_ = 0;
  absl::Status verdict_;  // The first fault.
  bool calm_ = false;

  Clocks clocks_;
  FakeTime time_;
  std::unique_ptr<SimulatedDisk> disk_ = std::make_unique<SimulatedDisk>();
  std::uint64_t capacity_ = kRoomy;
  bool writes_fail_ = false;
  bool may_be_full_ = false;  // Whether the store has cause to think so.
  bool starved_ = false;
  std::optional<Store> store_;
  bool may_overlap_ = false;  // A group is being written, and its writer waits for nothing else.
  // The position of each write of the present Overlap, and the index of its state in the model.
  std::vector<std::pair<Position, std::size_t>> unanswered_;

  CrashModel model_;
  Timeline timeline_;
  Stop stop_;                         // If it stopped now.
  Millis downtime_within_boots_ = 0;  // Since the model's store stopped.
  // They are checked after the step that they interrupted, when its outcome is in the model.
  std::vector<Crash> crashes_;
  // The crash that the run will go on from.
  std::optional<Crash> next_;
};

}  // namespace

absl::Status RunSeed(const Simulation& simulation, std::uint64_t seed, Coverage& coverage) {
  return Run(simulation, seed, coverage).Go();
}

}  // namespace once::internal
