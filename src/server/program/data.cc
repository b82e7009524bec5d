#include "server/program/data.h"

#include <cstdint>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "server/program/process.h"

namespace once::server {
namespace {

namespace fs = std::filesystem;

// Taking Redis's place with an empty store would forget every claim that it holds.
absl::Status RefuseFirstStartBesideRedis(const Config& config, const fs::path& folder) {
  std::error_code error;
  const bool first_start = !fs::exists(folder, error) || fs::is_empty(folder, error);
  if (!first_start || config.ignore_redis_data) return absl::OkStatus();
  for (const std::string& name :
       {config.redis_snapshot, config.redis_log_folder, config.redis_log}) {
    const fs::path path = folder.parent_path() / name;
    if (name.empty() || !fs::exists(path, error)) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        path.string(),
        " is Redis's data, which once-server does not read, and starting empty would forget the "
        "claims in it. Copy the keys from the running Redis with once-import, as "
        "docs/migrating.md describes. To start with an empty store here, for that copy or for "
        "good, pass --ignore-redis-data yes"));
  }
  return absl::OkStatus();
}

void LogProgress(uint64_t read, uint64_t total) {
  Log(absl::StrCat("recovering: ", read >> 20, " of ", total >> 20, " MiB"));
}

}  // namespace

absl::StatusOr<fs::path> DataFolder(const Config& config) {
  std::error_code error;
  const fs::path dir = fs::canonical(config.dir, error);
  if (!error && fs::is_directory(dir, error)) return dir / "once-data";
  return absl::InvalidArgumentError(
      absl::StrCat("dir ", config.dir, ": ", error ? error.message() : "Not a directory"));
}

absl::StatusOr<Store> OpenStore(const Config& config) {
  const Options options = {.max_memory_bytes = config.max_memory_bytes,
                           .on_recovery_progress = LogProgress};
  if (!config.durable()) return Store::InMemory(options);
  const absl::StatusOr<fs::path> folder = DataFolder(config);
  if (!folder.ok()) return folder.status();
  if (absl::Status status = RefuseFirstStartBesideRedis(config, *folder); !status.ok()) {
    return status;
  }
  return Store::Open(*folder, options);
}

}  // namespace once::server
