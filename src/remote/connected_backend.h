// What the backends of redis:// and once:// have in common.

#ifndef ONCE_REMOTE_CONNECTED_BACKEND_H_
#define ONCE_REMOTE_CONNECTED_BACKEND_H_

#include <memory>
#include <tuple>
#include <utility>

#include "api/backend.h"
#include "base/process.h"
#include "remote/tokens.h"

namespace once::remote {

// An operation returns only when its result is safe, so none has a position to wait for.
// `Client` has everything with a lock, a socket or a thread, `workers` and `repairs()` among them.
template <typename Client>
class ConnectedBackend : public internal::Backend {
 public:
  explicit ConnectedBackend(std::unique_ptr<Client> client)
      : owned_(std::move(client)), client_(*owned_) {}

  [[nodiscard]] Token NewSecret() override {
    Token secret;
    DrawFromKernel({&secret, 1});
    return secret;
  }

  void KeepTrying(absl::AnyInvocable<absl::Status()> repair) override {
    if (!process_.forked()) client_.repairs().Add(std::move(repair));
  }

  absl::Status Wait(internal::Position) override { return absl::OkStatus(); }

  void Submit(absl::AnyInvocable<void(internal::Position&)> work,
              Callback<absl::Status> done) override {
    if (!process_.forked()) return client_.workers.Submit(std::move(work), std::move(done));
    internal::Position unused = 0;
    work(unused);  // Fails at once.
    done(absl::OkStatus());
  }

 protected:
  [[nodiscard]] Client& client() const { return client_; }

  // The most derived destructor must call this, since the last tasks call the whole backend.
  void Close() {
    BeginClosing();
    // In a child, the threads are the parent's, and may have held any lock at the fork.
    if (process_.forked()) std::ignore = owned_.release();
    owned_.reset();
  }

 private:
  const internal::ForkGuard process_;
  std::unique_ptr<Client> owned_;
  Client& client_;  // Still valid for the tasks that finish while `owned_` is being reset.
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_CONNECTED_BACKEND_H_
