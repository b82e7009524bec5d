#include "once/store.h"

#include "absl/strings/str_cat.h"
#include "api/backend.h"
#include "api/events.h"
#include "api/local_backend.h"
#include "base/out_of_memory.h"
#include "durable/durable_log.h"
#include "once/outcome.h"

namespace once {

namespace {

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

absl::StatusOr<std::unique_ptr<journal::Folder>> internal::OpenStoreFolder(
    const std::filesystem::path& dir, const Options& options, journal::Use use) {
  auto folder = journal::OpenFolder(
      dir, options.must_exist ? journal::Access::kWrite : journal::Access::kCreate, use);
  if (!folder.ok()) return folder.status();
  if (absl::Status alone = RefuseAServersDir(**folder); !alone.ok()) return alone;
  return folder;
}

absl::StatusOr<Store> internal::OpenLocalStore(std::unique_ptr<journal::Folder> folder,
                                               const Options& options) {
  const std::string path = folder->PathOf("");
  auto engine = OpenEngine(std::move(folder), ReportingRecovery(options), {});
  if (!engine.ok()) return engine.status();
  if (options.on_event) options.on_event(Opened((*engine)->stats(), path));
  return MakeLocalStore(*std::move(engine));
}

absl::StatusOr<Store> Store::Open(const std::filesystem::path& dir, const Options& options) {
  auto folder = internal::OpenStoreFolder(dir, options, journal::Use::kExclusive);
  if (!folder.ok()) return folder.status();
  return internal::OpenLocalStore(*std::move(folder), options);
}

Store Store::InMemory(const Options& options) {
  auto engine = std::make_unique<internal::Engine>(options);
  engine->StartHousekeeping();
  return internal::MakeLocalStore(std::move(engine));
}

Store::Store(std::shared_ptr<internal::Backend> backend) {
  internal::Backend* const shared = backend.get();
  const internal::Part part(std::move(backend));
  parts_ =
      std::make_shared<const Parts>(Parts{shared, Tokens(part), Keys(part), Requests(part),
                                          Records(part), Locks(part), Tickets(part), Codes(part)});
}

Stats Store::stats() const { return backend().current().stats(); }

absl::Status Outcome::status() const {
  if (won()) return absl::OkStatus();
  if (error() && !failure_.ok()) return failure_;
  // Callbacks call this, so it must not throw when memory has run out. The two statuses are never
  // destroyed, so that a view of `status().message()` outlasts the returned copy.
  union Lasting {
    Lasting(absl::StatusCode code, const char* text)
        : status(internal::MakeStatus(code, [text] { return text; })) {}
    ~Lasting() {}  // NOLINT(modernize-use-equals-default)
    absl::Status status;
  };
  static const Lasting kRefusal(absl::StatusCode::kAborted, "refused");
  static const Lasting kNoCause(absl::StatusCode::kUnknown, "an error with no cause");
  return (refused() ? kRefusal : kNoCause).status;
}

}  // namespace once
