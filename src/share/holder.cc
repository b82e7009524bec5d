#include "share/holder.h"

#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <utility>

#include "api/local_backend.h"

namespace once::share {
namespace {

ServerOptions ServingOptions() {
  using std::chrono::seconds;
  ServerOptions options;
  server::FitToMachine(options);
  // The guests need most of the CPUs for themselves.
  options.io_threads = std::max(options.io_threads / 4, 1U);
  // Guests must leave descriptors for the journal's next file, and for the holder's own work.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  options.limits.clients = files.rlim_cur / 4 * 3;
  // A guest may be stopped for any time, and then go on. But it must not hold up a close.
  options.limits.login_timeout = options.limits.stall_timeout = seconds(0);
  options.limits.shutdown_timeout = seconds(1);
  return options;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Holder>> Holder::TryStart(const std::filesystem::path& folder,
                                                         const Options& options) {
  auto files = internal::OpenStoreFolder(folder, options, journal::Use::kShared);
  if (!files.ok()) return files.status();
  absl::Status status = (*files)->Lock();
  if (absl::IsFailedPrecondition(status)) return nullptr;
  if (!status.ok()) return status;

  auto venue = Venue::Open(folder);
  if (!venue.ok()) return venue.status();
  auto holder = std::make_unique<Holder>(*std::move(venue));
  status = holder->Recover(*std::move(files), options);
  if (status.ok()) status = holder->Serve();
  if (!status.ok()) return status;
  return holder;
}

Holder::Holder(std::unique_ptr<Venue> venue)
    : venue_(std::move(venue)), serving_(ServingOptions()) {}

Holder::~Holder() {
  // Without the store there is no lock, and the socket may be another holder's.
  if (!store_) return;
  ShowProgress();
  venue_->RemoveSocket();
  acceptor_.reset();
  listener_ = Descriptor(-1);
  loops_.reset();
}

absl::Status Holder::Recover(std::unique_ptr<journal::Folder> folder, Options options) {
  ShowProgress();
  options.on_recovery_progress = [this, theirs = std::move(options.on_recovery_progress)](
                                     std::uint64_t bytes_read, std::uint64_t bytes_total) {
    ShowProgress();
    if (theirs) theirs(bytes_read, bytes_total);
  };
  absl::StatusOr<Store> store = internal::OpenLocalStore(std::move(folder), options);
  if (!store.ok()) return store.status();
  store_ = *store;
  return absl::OkStatus();
}

absl::Status Holder::Serve() {
  loops_.emplace(*store_, serving_, resp::Settings(), nullptr);
  loops_->WaitForTheDisk();
  if (absl::Status started = loops_->Start(); !started.ok()) return started;
  absl::StatusOr<Descriptor> listener = venue_->Listen();
  if (!listener.ok()) return listener.status();
  listener_ = *std::move(listener);
  acceptor_.emplace("once-accept", [this](const Watcher& watcher) {
    Accept(watcher);
    return true;
  });
  return absl::OkStatus();
}

void Holder::Accept(const Watcher& watcher) {
  Descriptor socket(
      [this] { return accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK); });
  if (socket.valid()) {
    // This guest is turned away, and finds room at its next try.
    if (loops_->shared().clients >= serving_.limits.clients) loops_->DismissIdle();
    loops_->Admit({std::move(socket), false, "socket:0", "socket:0"});
  } else if (errno == EAGAIN) {
    watcher.AwaitInput(listener_);
  } else {
    watcher.Rest(Watcher::kAfterAFailure);
  }
}

// Guests look only for a change, so the time serves as the number.
void Holder::ShowProgress() const {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  venue_->board().Post(journal::Topic::kProgress, now / std::chrono::microseconds(1));
}

}  // namespace once::share
