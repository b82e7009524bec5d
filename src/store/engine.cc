#include "store/engine.h"

#include <algorithm>
#include <chrono>

#include "store/random.h"

namespace once::internal {
namespace {

Hasher::Seeds RandomSeeds() {
  Hasher::Seeds seeds;
  for (std::uint64_t& seed : seeds) seed = RandomBits().lo;
  return seeds;
}

std::size_t MemoryLimit(const Options& options) {
  return options.max_memory_bytes != 0 ? options.max_memory_bytes : AllowedMemoryBytes() / 4 * 3;
}

}  // namespace

absl::Status MemoryFullError() {
  static const auto* const kError = new absl::Status(
      absl::ResourceExhaustedError("OOM command not allowed when used memory > 'maxmemory'."));
  return *kError;
}

Engine::Engine(const Options& options, const TimeSource* time)
    : clock_(time),
      owner_secret_(RandomBits()),
      options_(options),
      table_(options.shards, MemoryLimit(options), TableAddressBytes(MemoryLimit(options)),
             RandomSeeds(), clock_.Now()),
      states_(table_.shards().size()),
      last_tidy_(clock_.Now()) {
  MemoryFullError().IgnoreError();
  for (const Shard& shard : table_.shards()) request_marks(shard.number).set_shard(shard.number);
  // Starting from the time in microseconds keeps the numbers rising even across the restart of a
  // store in memory, and below 2^53, where Lua and JavaScript still count exactly.
  RaiseFences(static_cast<std::uint64_t>(clock_.NowNanos() / 1000));
}

Engine::~Engine() {
  housekeeper_.reset();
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

void Engine::StartHousekeeping() {
  last_tidy_ = clock_.Now();
  housekeeper_.emplace(StartThread, "once-expiry", [this]() -> journal::Worker::Rest {
    Tidy();
    return std::chrono::milliseconds(Wheel::kTickMs);
  });
}

void Engine::Tidy() {
  clock_.Calibrate();
  const Millis now = clock_.Now();
  table_.Reclaim(now);
  expiry_lag_ = std::max<Millis>(clock_.Now() - last_tidy_ - Wheel::kTickMs, 0);
  last_tidy_ = now;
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
    stats.refused_for_space += count(Event::kRefusedForSpace);
    stats.expired += shard.expired.get();
    stats.lock_contentions += shard.contentions.get();
  }
  stats.memory_bytes = static_cast<std::uint64_t>(table_.used_bytes());
  stats.max_memory_bytes = static_cast<std::uint64_t>(table_.max_bytes());
  stats.table_bytes = table_.slot_bytes();
  stats.expiry_lag = std::chrono::milliseconds(expiry_lag_.load());
  // Full, for all purposes, once an ordinary entry no longer fits.
  constexpr std::int64_t kOrdinaryEntryBytes = 4096;
  if (!table_.HasRoom(
          std::clamp(table_.max_bytes() / 16, Table::kBytesPerEntry, kOrdinaryEntryBytes))) {
    stats.write_status = MemoryFullError();
  }
  if (log_ != nullptr) log_->Describe(stats);
  return stats;
}

}  // namespace once::internal
