#include "engine/engine.h"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>

#include "base/random.h"
#include "engine/watch.h"
#include "rules/entries.h"

namespace once::internal {
namespace {

Hasher::Seeds RandomSeeds() {
  Hasher::Seeds seeds;
  for (std::uint64_t& seed : seeds) seed = RandomBits().lo;
  return seeds;
}

std::size_t MemoryLimit(std::size_t max_memory_bytes) {
  return max_memory_bytes != 0 ? max_memory_bytes : AllowedMemoryBytes() / 4 * 3;
}

bool TryBriefly(Lock& lock) ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true, lock) {
  constexpr int kTries = 200;  // Longer than an ordinary operation holds it.
  for (int i = 0; i < kTries; ++i) {
    if (lock.TryAcquire()) return true;
  }
  return false;
}

}  // namespace

absl::Status MemoryFullError() {
  static const auto* const kError = new absl::Status(
      absl::ResourceExhaustedError("OOM the store has reached its limit on memory"));
  return *kError;
}

Engine::Engine(const Options& options, const TimeSource* time)
    : clock_(time),
      owner_secret_(RandomBits()),
      options_(options),
      table_(options.shards, MemoryLimit(options.max_memory_bytes),
             TableAddressBytes(MemoryLimit(options.max_memory_bytes)), RandomSeeds(), clock_.Now()),
      states_(table_.shards().size()),
      unknown_(states_.size()),
      last_tidy_(clock_.Now()) {
  MemoryFullError().IgnoreError();  // Makes the status while there is memory for it.
  // Starting from the time in microseconds keeps the numbers rising even across the restart of a
  // store in memory, and below 2^53, where Lua and JavaScript still count exactly.
  RaiseFences(static_cast<std::uint64_t>(clock_.NowNanos() / 1000));
}

Engine::~Engine() {
  if (housekeeper_) housekeeper_->Stop();  // It stays, since the log's callbacks may wake it.
  // The log's threads use the engine, `log_` included, until they have stopped.
  std::default_delete<Log>()(log_.get());
  static_cast<void>(log_.release());
}

void Engine::RaiseFences(std::uint64_t floor) {
  for (ShardState& state : states_) state.fence.Set(std::max(state.fence.get(), floor));
}

std::uint64_t Engine::HighestFence() const {
  std::uint64_t highest = 0;
  for (const ShardState& state : states_) highest = std::max(highest, state.fence.get());
  return highest;
}

void Engine::SetMemoryLimit(std::size_t max_memory_bytes) {
  table_.SetMaxBytes(MemoryLimit(max_memory_bytes));
  NoteUse();
}

bool Engine::CanHaveMemoryLimit(std::size_t max_memory_bytes) const {
  return TableAddressBytes(MemoryLimit(max_memory_bytes)) <=
         TableAddressBytes(MemoryLimit(options_.max_memory_bytes));
}

void Engine::StartHousekeeping() {
  last_tidy_ = clock_.Now();
  last_resident_bytes_ = table_.resident_bytes();
  housekeeper_.emplace(StartThread, "once-expiry", [this] { return KeepHouse(); });
}

Worker::Rest Engine::KeepHouse() {
  constexpr std::chrono::milliseconds kTick(Wheel::kTickMs);
  constexpr int kTicksPerLook = 1000 / Wheel::kTickMs;
  const bool woke = std::exchange(slept_, false);
  if (woke) last_tidy_ = clock_.Now();
  Tidy();
  if (log_ != nullptr) log_->NoteUse();
  if (const MutexLock lock(tick_hook_mutex_); tick_hook_) tick_hook_();
  // The table gives memory back a little in each tick.
  const std::int64_t resident = table_.resident_bytes();
  if (std::exchange(last_resident_bytes_, resident) != resident || woke) {
    std::ignore = idleness_.NoteUse();
  }
  ticks_ = (ticks_ + 1) % kTicksPerLook;
  if (ticks_ != 0 || !idleness_.Advance()) return kTick;

  // A write that `NextWork` misses comes after this, so it finds the store asleep and wakes it.
  const Millis next = table_.NextWork();
  const Millis now = clock_.Now();
  if (next < now + kTicksPerLook * Wheel::kTickMs || !idleness_.asleep()) {
    std::ignore = idleness_.NoteUse();
    return kTick;
  }
  slept_ = true;
  expiry_lag_ = 0;
  clock_.Uncalibrate();
  return next == kNever ? Worker::kUntilWoken : std::chrono::milliseconds(next - now);
}

void Engine::SetTickHook(std::function<void()> hook) {
  const MutexLock lock(tick_hook_mutex_);
  tick_hook_ = std::move(hook);
}

void Engine::WakeUp() { housekeeper_->Wake(); }

void Engine::Tidy() {
  clock_.Calibrate();
  table_.FreeFlushed();
  const Millis now = clock_.Now();
  table_.Reclaim(now);
  // Counting drops the marks of requests that have expired, and nobody else may ever count.
  if (Stats unused; now / 1000 != last_tidy_ / 1000) CountUnknown(unused);
  expiry_lag_ = std::max<Millis>(clock_.Now() - last_tidy_ - Wheel::kTickMs, 0);
  last_tidy_ = now;
}

bool Engine::PrefetchBox(const Key& key) {
  const Table::Spot spot = table_.SpotOf(key.hash);
  if (!table_.TryAcquire(spot)) return true;
  const Slot* const found = table_.Find(key.hash, [](const Slot&) { return true; });
  const auto* const box =
      reinterpret_cast<const char*>(found != nullptr && found->boxed() ? found->box() : nullptr);
  spot.shard->lock.Release();
  if (box == nullptr) return false;
  // These offsets cover a key and a value of usual size.
  for (const int offset : {0, 64, 120}) __builtin_prefetch(box + offset);
  return true;
}

bool Engine::HasRoom(std::size_t bytes, Reserve reserve) const {
  const std::int64_t over = reserve == Reserve::kUse ? table_.max_bytes() / 16 : 0;
  if (!table_.HasRoom(static_cast<std::int64_t>(bytes) - over)) return false;
  // A few large writes would use up the room that a full disk keeps for many small ones.
  constexpr std::size_t kSmallBytes = 4096;
  if (bytes <= kSmallBytes || log_ == nullptr) return true;
  Stats disk;
  log_->Describe(disk);
  return disk.write_status.ok();
}

void Engine::MarkRequests(Shard& shard) {
  table_.Acquire(shard);
  const ReleaseOnExit release(shard.lock);
  request_marks(shard.number).MarkAll(table_, shard.number);
  request_marks(shard.number).Recount(table_, clock_.Now(), unknown_[shard.number]);
}

void Engine::CountUnknown(Stats& stats) {
  const Millis now = clock_.Now();
  Millis oldest_lapse = now;
  for (Shard& shard : table_.shards()) {
    RequestMarks::Unknown& unknown = unknown_[shard.number];
    // If the shard stays busy, its last count is used.
    if (TryBriefly(shard.lock)) {
      const ReleaseOnExit release(shard.lock);
      request_marks(shard.number).Recount(table_, now, unknown);
    }
    stats.unknown_requests += unknown.count.get();
    if (unknown.count.get() > 0) oldest_lapse = std::min(oldest_lapse, unknown.oldest_lapse.get());
  }
  stats.oldest_unknown_age = std::chrono::milliseconds(now - oldest_lapse);
}

Stats Engine::stats() const {
  Stats stats;
  stats.tokens = table_.Count(kTokenSpace).entries;
  for (int number = 0; number < kDatabases; ++number) {
    stats.keys += table_.Count(Database(number)).entries;
  }
  stats.requests = table_.Count(kRequestSpace).entries;
  stats.records = table_.Count(kRecordSpace).entries;
  stats.locks = table_.Count(kLockSpace).entries;
  stats.tickets = table_.Count(kTicketSpace).entries;
  stats.codes = table_.Count(kCodeSpace).entries;
  for (const Shard& shard : table_.shards()) {
    const auto count = [&](Event event) {
      return shard.events[static_cast<std::size_t>(event)].get();
    };
    stats.issued += count(Event::kIssued);
    stats.consumed += count(Event::kConsumed);
    stats.refused += count(Event::kRefused);
    stats.replayed += count(Event::kReplayed);
    stats.mismatched += count(Event::kMismatched);
    stats.stale_completions += count(Event::kStaleCompletion);
    AddCredentialEvents(count, stats);
    stats.refused_for_space += count(Event::kRefusedForSpace);
    stats.expired += shard.expired.get();
    stats.lock_contentions += shard.contentions.get();
  }
  stats.memory_bytes = static_cast<std::uint64_t>(table_.used_bytes());
  stats.max_memory_bytes = static_cast<std::uint64_t>(table_.max_bytes());
  stats.table_bytes = table_.slot_bytes();
  stats.expiry_lag = std::chrono::milliseconds(expiry_lag_.load());
  // The store reports that it is full once an ordinary entry no longer fits.
  constexpr std::int64_t kOrdinaryEntryBytes = 4096;
  if (!table_.HasRoom(
          std::clamp(table_.max_bytes() / 16, Table::kBytesPerEntry, kOrdinaryEntryBytes))) {
    stats.write_status = MemoryFullError();
  }
  if (log_ != nullptr) log_->Describe(stats);
  return stats;
}

}  // namespace once::internal
