// Opening a durable store.

#include <chrono>
#include <memory>
#include <utility>

#include "base/out_of_memory.h"
#include "durable/durable_log.h"
#include "durable/replay.h"

namespace once::internal {
namespace {

// Passes on the journal's progress twice a second, so a short recovery reports none.
auto Throttled(const Clock& clock, const Options& options) {
  constexpr Millis kEveryMs = 500;
  return [&, last = clock.Now()](std::uint64_t bytes_read, std::uint64_t bytes_total) mutable {
    if (!options.on_recovery_progress || clock.Now() - last < kEveryMs) return;
    last = clock.Now();
    options.on_recovery_progress(bytes_read, bytes_total);
  };
}

absl::StatusOr<std::unique_ptr<Engine>> Recover(std::unique_ptr<journal::Folder> folder,
                                                const Options& options,
                                                const Durability& durability) {
  if (options.must_exist) {
    if (absl::Status found = journal::FindJournal(*folder); !found.ok()) return found;
  }
  auto engine = std::make_unique<Engine>(options, durability.time);
  auto log = std::make_unique<DurableLog>(*engine, durability);
  Replay replay(*engine, Replay::Passes::kAsNeeded);
  const journal::Visitor visitor{
      .on_records = [&](std::string_view effects) { return replay.Apply(effects); },
      .on_progress = Throttled(engine->clock(), options),
      .read_again = [&] { return replay.EndPass(durability.boot_id); }};
  if (absl::Status opened = log->Open(std::move(folder), visitor); !opened.ok()) return opened;
  replay.Finish(durability.boot_id);
  engine->MarkRequests();

  // On a full disk, a store that has an anchor already can still be read and compacted.
  absl::Status anchored = log->WriteAnchor();
  if (!anchored.ok() && !(absl::IsResourceExhausted(anchored) && replay.anchor())) return anchored;

  engine->AttachLog(std::move(log));
  if (durability.journal.start_thread != nullptr) {
    DurableLog::Of(*engine).StartUpkeep();
    engine->StartHousekeeping();
  }
  return engine;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> OpenEngine(std::unique_ptr<journal::Folder> folder,
                                                   const Options& options,
                                                   const Durability& durability) {
  return UnlessOutOfMemory([&] { return Recover(std::move(folder), options, durability); });
}

}  // namespace once::internal
