// The state of a local store: its table, its clock, and its journal if it has one. Read and change
// it through a `Transaction`.

#ifndef ONCE_ENGINE_ENGINE_H_
#define ONCE_ENGINE_ENGINE_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "base/clock.h"
#include "base/process.h"
#include "base/worker.h"
#include "engine/log.h"
#include "engine/request_marks.h"
#include "once/options.h"
#include "once/stats.h"
#include "rules/requests.h"
#include "rules/spaces.h"
#include "table/table.h"

namespace once::internal {

class Watch;
struct WatchedKeys;

class Engine {
 public:
  // `time` outlives the engine. Null means the system's clocks.
  explicit Engine(const Options& options, const TimeSource* time = nullptr);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // Setting up, in this order, before other threads use the engine.

  // A durable store restores these two, and the clock.
  void set_owner_secret(Bits secret) { owner_secret_ = secret; }
  void RaiseFences(std::uint64_t floor);
  // Finds the open requests among the entries that a shard recovered.
  void MarkRequests(Shard& shard);
  // From now on transactions are journalled. The log is destroyed before the table. Returns the
  // log that it replaces, if any.
  std::unique_ptr<Log> AttachLog(std::unique_ptr<Log> log) {
    log_.swap(log);
    return log;
  }
  // Starts the thread that calls `Tidy`. A test may call that itself instead.
  void StartHousekeeping();

  // The rest is safe from any thread.

  // The key views `text`.
  [[nodiscard]] Key MakeKey(Space space, std::string_view text) const {
    return table_.codec().MakeKey(space, text);
  }
  // Starts loading what a transaction on the key will need.
  [[gnu::always_inline]] void Prefetch(const Key& key) {
    table_.PrefetchWide(key);
    __builtin_prefetch(&states_[table_.ShardNumber(key.hash)]);
  }
  // The same for a token, which has no census and seldom leaves its home bucket.
  [[gnu::always_inline]] void PrefetchToken(const Key& key) {
    table_.SpotOf(key.hash).Prefetch();
    __builtin_prefetch(&states_[table_.ShardNumber(key.hash)]);
  }

  // The two steps of `Table::PrefetchSummary`, for a batch of keys.
  [[gnu::always_inline]] void PrefetchSummary(const Key& key) {
    table_.PrefetchSummary(key);
    __builtin_prefetch(&states_[table_.ShardNumber(key.hash)]);
  }
  [[gnu::always_inline]] void PrefetchSlot(const Key& key) { table_.PrefetchSlot(key.hash); }

  // Starts loading the key's box, if its bucket is loaded already. Returns false if it has none.
  bool PrefetchBox(const Key& key);

  // `expiring` is not known for tokens.
  [[nodiscard]] Census census(Space space) const { return table_.Count(space); }
  // As `RequestLimits::HasRoom`.
  [[nodiscard]] bool HasRoom(std::size_t bytes, Reserve reserve) const;
  // Replaces `Options::max_memory_bytes`, though `options()` keeps the first value. Entries stay,
  // even if they exceed the new limit.
  void SetMemoryLimit(std::size_t max_memory_bytes);
  // False if the table did not reserve the address space for that limit, as under `ulimit -v`.
  [[nodiscard]] bool CanHaveMemoryLimit(std::size_t max_memory_bytes) const;
  // As `Table::SetBallast`.
  void SetBallast(std::int64_t bytes) { table_.SetBallast(bytes); }

  // Call this after a change to the table, since the thread that tidies it sleeps while the store
  // is idle. A caller that relies on `Clock::Horizon` need not: in a sleeping store the horizon
  // settles nothing, so the call becomes a transaction.
  [[gnu::always_inline]] void NoteUse() {
    if (idleness_.NoteUse()) [[unlikely]] {
      WakeUp();
    }
  }

  // The housekeeper calls `hook` in each tick, so never while the store sleeps. Once this returns,
  // the hook that it replaced is not running.
  void SetTickHook(std::function<void()> hook);

  // One round of giving back the memory of expired, deleted and flushed entries. One thread at a
  // time.
  void Tidy();

  // Takes no lock, and leaves out the figures of unknown requests.
  [[nodiscard]] Stats stats() const;
  // Adds those, which costs a look at every shard. It waits for no lock, since the caller
  // may hold some.
  void CountUnknown(Stats& stats);
  // No fencing number given so far is higher.
  [[nodiscard]] std::uint64_t HighestFence() const;

  // In a forked child nothing else may be called, not even the destructor.
  [[nodiscard]] bool forked() const { return fork_guard_.forked(); }

  // Null for a store in memory.
  [[nodiscard]] Log* log() const { return log_.get(); }
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] Bits owner_secret() const { return owner_secret_; }
  // Only for the code in engine/ and durable/.
  Table& table() { return table_; }
  Clock& clock() { return clock_; }

  // This thread must hold the shard, which a build with assertions checks.
  Tally<std::uint64_t>& fence(std::uint32_t shard) { return HeldState(shard).fence; }
  RequestMarks& request_marks(std::uint32_t shard) { return HeldState(shard).request_marks; }
  [[nodiscard]] bool has_watches(const Shard& shard) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.lock) {
    return states_[shard.number].has_watches;
  }

  static void Count(Shard& shard, Event event) ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.lock) {
    shard.events[static_cast<std::size_t>(event)].Add(1);
  }

 private:
  friend class Transaction;
  friend class Watch;

  // What the store keeps for each shard, in one cache line. The shard's lock guards it, so reach it
  // through `HeldState`, except to read `fence`.
  struct alignas(64) ShardState {
    Position position = 0;  // Of the last write. Even a miss depends on it.
    Tally<std::uint64_t> fence;
    bool has_watches = false;
    std::unique_ptr<WatchedKeys> watched;
    RequestMarks request_marks;
  };
  static_assert(sizeof(ShardState) == 64);

  ShardState& HeldState(std::uint32_t shard) {
    table_.shards()[shard].lock.AssertHeld();
    return states_[shard];
  }

  // The step of the housekeeper.
  Worker::Rest KeepHouse();
  void WakeUp();

  ForkGuard fork_guard_;
  Idleness idleness_;
  Clock clock_;
  Bits owner_secret_;
  Options options_;
  Table table_;
  std::vector<ShardState> states_;
  std::vector<RequestMarks::Unknown> unknown_;  // For each shard.
  std::unique_ptr<Log> log_;

  std::atomic<Millis> expiry_lag_{0};
  Millis last_tidy_;
  // Only the housekeeper uses these three.
  bool slept_ = false;
  int ticks_ = 0;
  std::int64_t last_resident_bytes_ = 0;
  Mutex tick_hook_mutex_;
  std::function<void()> tick_hook_ ABSL_GUARDED_BY(tick_hook_mutex_);
  std::optional<Worker> housekeeper_;
};

// What a write gets when memory is full. Its message starts with "OOM". It needs no memory once
// any engine has been made.
absl::Status MemoryFullError();

}  // namespace once::internal

#endif  // ONCE_ENGINE_ENGINE_H_
