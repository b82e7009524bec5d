#include "durable/restore.h"

#include <string>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/random.h"
#include "durable/backup_file.h"
#include "durable/rebuild.h"
#include "durable/replay.h"
#include "engine/adoption.h"
#include "rules/request_entry.h"

namespace once::internal {
namespace {

namespace fs = std::filesystem;

// Gives the folder's real path, if it may take a new store.
absl::StatusOr<fs::path> FindVacant(const fs::path& folder) {
  std::error_code error;
  fs::path path = fs::weakly_canonical(fs::absolute(folder, error), error);
  if (!path.has_filename()) path = path.parent_path();
  const bool taken = !error && fs::exists(path, error) &&
                     !(fs::is_directory(path, error) && fs::is_empty(path, error));
  if (error) {
    return absl::FailedPreconditionError(absl::StrCat(folder.string(), ": ", error.message()));
  }
  if (!taken) return path;
  return absl::AlreadyExistsError(folder.string() + " is not empty; restore into a new folder");
}

absl::Status WriteStore(Engine& engine, const Durability& durability, const fs::path& path) {
  auto folder = journal::OpenFolder(path, journal::Access::kCreate);
  if (!folder.ok()) return folder.status();
  DurableLog log(engine, durability);
  const journal::Visitor nothing{.on_records = [](auto) { return MalformedEffectError(); }};
  const absl::Status opened = log.Open(*std::move(folder), nothing);
  return opened.ok() ? ReplaceHistory(log) : opened;
}

// Writes the store beside `path`, and then renames it.
absl::Status Install(Engine& engine, const Durability& durability, const fs::path& path) {
  const auto parent = journal::OpenFolder(path.parent_path(), journal::Access::kRead);
  if (!parent.ok()) return parent.status();
  const fs::path draft =
      path.parent_path() / absl::StrCat("once-restore-", absl::Hex(journal::NewFileId()), ".tmp");
  std::error_code error;
  const absl::Cleanup remove_draft = [&] { WithinMemory([&] { fs::remove_all(draft, error); }); };
  if (absl::Status written = WriteStore(engine, durability, draft); !written.ok()) return written;
  // This replaces an empty folder, and fails on any other.
  fs::rename(draft, path, error);
  if (!error) return (*parent)->Sync();
  return absl::FailedPreconditionError(
      absl::StrCat("cannot put the store at ", path.string(), ": ", error.message(),
                   "; if that is a mount point, restore into a new folder inside it"));
}

}  // namespace

absl::StatusOr<Restored> Restore(const fs::path& backup, const fs::path& folder, KeyFilter is_claim,
                                 absl::FunctionRef<absl::Status(double share_read)> go_on) {
  const absl::StatusOr<fs::path> path = FindVacant(folder);
  if (!path.ok()) return path.status();

  Engine engine({});
  Replay replay(engine);
  std::string kept;
  absl::Status status = ReadBackup(backup, [&](std::string_view effects, double share_read) {
    kept.clear();
    absl::Status applied = Sift(engine, effects, Source::kLog, kNever, is_claim, kept);
    if (applied.ok()) applied = replay.Apply(kept);
    return applied.ok() ? go_on(share_read) : applied;
  });
  if (!status.ok()) return status;
  const std::optional<Anchor>& anchor = replay.anchor();
  if (!anchor) return absl::DataLossError(backup.string() + " does not say when it was made");

  const Durability durability{.journal = {}};
  replay.Finish(durability.boot_id);
  engine.set_owner_secret(RandomBits());
  // A new engine's numbers start at the clock in microseconds, and the replay has only raised them.
  SkipLostFences(engine);

  Restored restored{.highest_fence = engine.HighestFence()};
  restored.backed_up += std::chrono::milliseconds(anchor->wall_nanos / Clock::kNanosPerMilli);
  ForEachEntry(
      engine, engine.clock().Now(), [&](Space space, std::string_view key, const Entry& entry) {
        const std::optional<HostedKey> hosted = HostedKey::Parse(key);
        if (space != kRequestSpace && !(hosted && hosted->space == kRequestSpace)) {
          ++restored.keys;
        } else {
          ++(RequestEntry::Decode(entry.value()).done() ? restored.done : restored.unknown);
        }
      });
  if (status = Install(engine, durability, *path); !status.ok()) return status;
  return restored;
}

}  // namespace once::internal
