#include "programs/once-server/data.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "base/descriptor.h"
#include "journal/format.h"
#include "programs/once-server/process.h"

namespace once::server {
namespace {

namespace fs = std::filesystem;

constexpr char kFolderName[] = "once-data";

// Every store has a segment of the log. A file named "snapshot" might be anyone's.
bool HoldsStore(const fs::path& folder) {
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; file != end; file.increment(error)) {
    if (journal::SegmentNumber(file->path().filename())) return true;
  }
  return false;
}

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

absl::Status MakeMarker(const fs::path& path) {
  const auto sync = [](const fs::path& name, int flags) {
    const internal::Descriptor file(open(name.c_str(), flags | O_CLOEXEC, 0644));
    return file.valid() && fsync(file.get()) == 0;
  };
  if (sync(path, O_WRONLY | O_CREAT) && sync(path.parent_path() / ".", O_RDONLY)) {
    return absl::OkStatus();
  }
  const std::string why = std::generic_category().message(errno);
  return absl::FailedPreconditionError(absl::StrCat("store-marker ", path.string(), ": ", why));
}

void LogEvent(const StoreEvent& event) {
  // The line that says that the server is ready tells these two apart.
  if (event.kind == StoreEvent::kCreated || event.kind == StoreEvent::kRecovered) return;
  Log(event.message);
}

}  // namespace

absl::StatusOr<fs::path> DataFolder(const Config& config) {
  std::error_code error;
  const fs::path dir = fs::canonical(config.dir, error);
  const auto refusal = [&](const std::string& why) {
    return absl::InvalidArgumentError(absl::StrCat("dir ", config.dir, ": ", why));
  };
  if (error || !fs::is_directory(dir, error)) {
    return refusal(error ? error.message() : "Not a directory");
  }
  fs::path folder = dir / kFolderName;
  if (!HoldsStore(dir) || HoldsStore(folder)) return folder;
  return refusal(absl::StrCat(
      "this folder is itself a store, but once-server keeps its data in once-data under dir, and "
      "an empty store there would forget every claim. ",
      dir.filename() == kFolderName
          ? absl::StrCat("Use --dir ", dir.parent_path().string())
          : "To use this store, make once-data in another folder a symbolic link to it, and give "
            "that folder as dir"));
}

absl::StatusOr<Store> OpenStore(const Config& config) {
  Options options = {.max_memory_bytes = config.max_memory_bytes, .on_event = LogEvent};
  if (config.unknown_request_lifetime.count() > 0) {
    options.unknown_request_lifetime = config.unknown_request_lifetime;
  }
  if (!config.durable()) return Store::InMemory(options);
  const absl::StatusOr<fs::path> folder = DataFolder(config);
  if (!folder.ok()) return folder.status();
  const std::string& marker = config.store_marker;
  std::error_code error;
  // A marker that cannot be looked for counts as being there.
  const bool marked = !marker.empty() && (fs::exists(marker, error) || error);
  options.must_exist = config.must_exist || marked;
  if (!options.must_exist) {
    if (absl::Status status = RefuseFirstStartBesideRedis(config, *folder); !status.ok()) {
      return status;
    }
  }
  absl::StatusOr<Store> store = Store::Open(*folder, options);
  if (options.must_exist && absl::IsNotFound(store.status())) {
    return absl::NotFoundError(absl::StrCat(
        store.status().message(),
        ". Mount its volume, or correct dir. To start empty, which forgets every claim, ",
        marked ? absl::StrCat("remove ", marker) : "start once with --must-exist no"));
  }
  if (store.ok() && !marker.empty() && !marked) {
    if (absl::Status status = MakeMarker(marker); !status.ok()) return status;
  }
  return store;
}

}  // namespace once::server
