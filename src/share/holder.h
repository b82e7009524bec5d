// The part of a process that holds a shared folder: the store, and the threads that serve it.

#ifndef ONCE_SHARE_HOLDER_H_
#define ONCE_SHARE_HOLDER_H_

#include <filesystem>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "journal/folder.h"
#include "once/options.h"
#include "once/server.h"
#include "once/store.h"
#include "server/loops.h"
#include "share/venue.h"
#include "share/watcher.h"

namespace once::share {

class Holder {
 public:
  // Recovers the store and starts to serve it. Returns null at once if the folder is locked.
  static absl::StatusOr<std::unique_ptr<Holder>> TryStart(const std::filesystem::path& folder,
                                                          const Options& options);

  explicit Holder(std::unique_ptr<Venue> venue);
  // Answers what the guests' commands have done, tells the guests that the rest did not run, closes
  // the store, and so unlocks the folder.
  ~Holder();
  Holder(const Holder&) = delete;
  Holder& operator=(const Holder&) = delete;

  [[nodiscard]] internal::Backend& backend() const { return store_->backend(); }

 private:
  absl::Status Recover(std::unique_ptr<journal::Folder> folder, Options options);
  absl::Status Serve();
  void Accept(const Watcher& watcher);
  void ShowProgress() const;

  // Each member uses those above it.
  const std::unique_ptr<Venue> venue_;
  std::optional<Store> store_;
  ServerOptions serving_;
  std::optional<server::Loops> loops_;
  Descriptor listener_{-1};
  std::optional<Watcher> acceptor_;
};

}  // namespace once::share

#endif  // ONCE_SHARE_HOLDER_H_
