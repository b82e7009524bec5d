#include "share/member.h"

#include <sys/socket.h>

#include <memory>
#include <optional>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "api/backend.h"
#include "api/local_backend.h"
#include "base/mutex.h"
#include "base/out_of_memory.h"
#include "once/remote.h"
#include "once/share.h"
#include "remote/native.h"
#include "share/holder.h"
#include "share/terms.h"
#include "share/venue.h"
#include "share/watcher.h"

namespace once::share {
namespace {

using internal::MutexLock;
using std::chrono::milliseconds;

// A killed member's lock outlasts its posts by a moment. One that stays longer is no member's.
constexpr milliseconds kStrangerTime{1000};
// After a takeover has failed, the other members get this long to do better.
constexpr milliseconds kAfterAFailedTakeover{1000};

// Every call comes to the guest's backend, which hands it to the holder's once there is one. A call
// that is under way during a takeover simply dials again, and so reaches its own process.
class Member {
 public:
  Member(std::unique_ptr<Venue> venue, Options options, milliseconds timeout)
      : venue_(std::move(venue)),
        options_(std::move(options)),
        timeout_(timeout),
        guest_(remote::MakeNativeBackend([this] { return Dial(); }, {.timeout = timeout})) {}
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;

  // The guest's last calls may need a takeover, so the guest goes first.
  ~Member() {
    MutexLock lock(mutex_);
    const std::shared_ptr<internal::Backend> guest = std::move(guest_);
    lock.unlock();
  }

  // Returns once this process is the holder, or has had an answer from the holder.
  absl::Status Enter() {
    if (absl::Status agreed = AgreeTerms(*venue_, options_); !agreed.ok()) return agreed;
    if (absl::Status placed = AwaitPlace(); !placed.ok()) return placed;
    options_.must_exist = true;
    if (holder_ != nullptr) return absl::OkStatus();
    standby_.emplace("once-standby", [this](const Watcher& watcher) { return StandBy(watcher); });
    const Stats stats = backend().stats();
    return stats.durable ? absl::OkStatus() : stats.write_status;
  }

  [[nodiscard]] internal::Backend& backend() {
    const MutexLock lock(mutex_);
    return *guest_;
  }
  [[nodiscard]] bool forked() const { return fork_guard_.forked(); }

 private:
  // Tries once to get a link to the holder, or else to be the holder. Returns whether it did.
  absl::StatusOr<bool> TryPlace() {
    absl::StatusOr<Descriptor> link = venue_->Connect();
    if (!link.ok()) return link.status();
    link_ = *std::move(link);
    if (link_.valid()) return true;

    // Another folder at that path would be another store, which has forgotten this one's claims.
    if (!venue_->InPlace()) {
      return absl::NotFoundError(venue_->path().string() + " has been removed, moved or replaced");
    }
    absl::StatusOr<std::unique_ptr<Holder>> holder = Holder::TryStart(venue_->path(), options_);
    if (!holder.ok()) return holder.status();
    holder_ = *std::move(holder);
    if (holder_ == nullptr) return false;
    const MutexLock lock(mutex_);
    if (guest_ != nullptr) guest_->HandOverTo(holder_->backend());
    return true;
  }

  absl::Status AwaitPlace() {
    auto saw_members = std::chrono::steady_clock::now();
    for (Vigil vigil(*venue_, timeout_);; std::this_thread::sleep_for(vigil.Rest())) {
      const absl::StatusOr<bool> placed = TryPlace();
      if (!placed.ok() || *placed) return placed.status();
      const auto now = std::chrono::steady_clock::now();
      if (HasOtherMembers(*venue_)) saw_members = now;
      // Release 0.1.0 locks a folder, and posts nothing.
      if (now - saw_members > kStrangerTime) return ExclusiveUseError(*venue_);
      vigil.HeedProgress();
      if (absl::Status status = vigil.CheckTime(); !status.ok()) return status;
    }
  }

  // One step of the standby thread. Returns false once this process is the holder.
  bool StandBy(const Watcher& watcher) {
    if (link_.valid()) {
      // The link ends when the holder goes. Only a holder with no room for it sends anything.
      watcher.AwaitInput(link_);
      char byte = 0;
      if (recv(link_.get(), &byte, 1, MSG_DONTWAIT) > 0) watcher.Rest(Watcher::kAfterAFailure);
      link_ = Descriptor(-1);
      vacancy_.emplace(*venue_, timeout_);
      return true;
    }
    const absl::StatusOr<bool> placed = TryPlace();
    if (!placed.ok() || *placed) {
      const MutexLock lock(mutex_);
      failure_ = placed.status();
    }
    if (!placed.value_or(false))
      watcher.Rest(placed.ok() ? vacancy_->Rest() : kAfterAFailedTakeover);
    return holder_ == nullptr;
  }

  // Called by the guest's backend, from any thread.
  absl::StatusOr<int> Dial() {
    return venue_->Dial(timeout_, [this](Vigil& vigil) {
      const MutexLock lock(mutex_);
      // Members that fail to recover, each in turn, would show progress for ever.
      if (failure_.ok()) vigil.HeedProgress();
      absl::Status status = vigil.CheckTime();
      if (status.ok() || failure_.ok()) return status;
      return absl::UnavailableError(absl::StrCat("cannot take over: ", failure_.message()));
    });
  }

  const internal::ForkGuard fork_guard_;
  const std::unique_ptr<Venue> venue_;

  // Once the standby thread has started, only it uses these four.
  Options options_;
  std::unique_ptr<Holder> holder_;
  Descriptor link_{-1};
  std::optional<Vigil> vacancy_;

  const milliseconds timeout_;
  internal::Mutex mutex_;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);  // Why the last takeover failed, until one works.
  std::shared_ptr<internal::Backend> guest_ ABSL_GUARDED_BY(mutex_);
  std::optional<Watcher> standby_;
};

}  // namespace

absl::StatusOr<Store> Join(const std::filesystem::path& folder, const Options& options,
                           milliseconds timeout) {
  return internal::UnlessOutOfMemory([&]() -> absl::StatusOr<Store> {
    const auto made = internal::OpenStoreFolder(folder, options, journal::Use::kShared);
    if (!made.ok()) return made.status();
    auto venue = Venue::Open(folder);
    if (!venue.ok()) return venue.status();
    // A forked child has none of the threads, and must leave the parent's folder alone.
    const std::shared_ptr<Member> member(new Member(*std::move(venue), options, timeout),
                                         [](Member* closed) {
                                           if (!closed->forked()) delete closed;
                                         });
    if (absl::Status entered = member->Enter(); !entered.ok()) return entered;
    return Store({member, &member->backend()});
  });
}

}  // namespace once::share

absl::StatusOr<once::Store> once::Share(const std::filesystem::path& dir, const Options& options) {
  return share::Join(dir, options, share::kTimeout);
}
