// Opening a durable store.

#include <chrono>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "journal/out_of_memory.h"
#include "once/store.h"
#include "store/durable_log.h"
#include "store/local_backend.h"
#include "store/replay.h"

namespace once {
namespace internal {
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
  Replay replay(*engine);
  const journal::Visitor visitor{
      .on_records = [&](std::string_view effects) { return replay.Apply(effects); },
      .on_progress = Throttled(engine->clock(), options)};
  if (absl::Status opened = log->Open(std::move(folder), visitor); !opened.ok()) return opened;
  replay.Finish(durability.boot_id);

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

// once-server keeps its store one level down, and an empty one beside that would forget its claims.
absl::Status RefuseAServersDir(journal::Folder& folder) {
  if (journal::FindJournal(folder).ok()) return absl::OkStatus();
  const std::string inner_path = folder.PathOf("once-data");
  const auto inner = journal::OpenFolder(inner_path, journal::Access::kRead);
  if (!inner.ok() || !journal::FindJournal(**inner).ok()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(folder.PathOf(""),
                                                    " is the dir of a once-server, whose store is ",
                                                    inner_path, "; open that, or another folder"));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> OpenEngine(std::unique_ptr<journal::Folder> folder,
                                                   const Options& options,
                                                   const Durability& durability) {
  return journal::UnlessOutOfMemory([&]() -> absl::StatusOr<std::unique_ptr<Engine>> {
    try {
      return Recover(std::move(folder), options, durability);
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::resource_unavailable_try_again) throw;
      return absl::ResourceExhaustedError(absl::StrCat("cannot start a thread: ", error.what()));
    }
  });
}

}  // namespace internal

absl::StatusOr<Store> Store::Open(const std::filesystem::path& dir, const Options& options) {
  auto folder = journal::OpenFolder(
      dir, options.must_exist ? journal::Access::kWrite : journal::Access::kCreate);
  if (!folder.ok()) return folder.status();
  if (absl::Status alone = internal::RefuseAServersDir(**folder); !alone.ok()) return alone;
  auto engine = internal::OpenEngine(*std::move(folder), options, {});
  if (!engine.ok()) return engine.status();
  return internal::MakeLocalStore(*std::move(engine));
}

}  // namespace once
