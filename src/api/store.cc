#include "once/store.h"

#include "absl/strings/str_cat.h"
#include "api/backend.h"
#include "api/local_backend.h"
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

absl::StatusOr<Store> Store::Open(const std::filesystem::path& dir, const Options& options) {
  auto folder = journal::OpenFolder(
      dir, options.must_exist ? journal::Access::kWrite : journal::Access::kCreate);
  if (!folder.ok()) return folder.status();
  if (absl::Status alone = RefuseAServersDir(**folder); !alone.ok()) return alone;
  auto engine = internal::OpenEngine(*std::move(folder), options, {});
  if (!engine.ok()) return engine.status();
  return internal::MakeLocalStore(*std::move(engine));
}

Store Store::InMemory(const Options& options) {
  auto engine = std::make_unique<internal::Engine>(options);
  engine->StartHousekeeping();
  return internal::MakeLocalStore(std::move(engine));
}

Store::Store(std::shared_ptr<internal::Backend> backend) {
  internal::Backend* const shared = backend.get();
  const internal::Part part(std::move(backend));
  parts_ = std::make_shared<const Parts>(
      Parts{shared, Tokens(part), Keys(part), Requests(part), Records(part), Locks(part)});
}

Stats Store::stats() const { return backend().stats(); }

absl::Status Outcome::status() const {
  if (won()) return absl::OkStatus();
  // Never freed, so that a view of `status().message()` outlasts the returned copy.
  static const auto& refusal = *new absl::Status(absl::AbortedError("refused"));
  static const auto& no_cause = *new absl::Status(absl::UnknownError("an error with no cause"));
  if (refused()) return refusal;
  return failure_.ok() ? no_cause : failure_;
}

}  // namespace once
