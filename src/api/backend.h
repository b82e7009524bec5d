// What lies behind a `Store`: an engine in this process, or a server elsewhere.

#ifndef ONCE_API_BACKEND_H_
#define ONCE_API_BACKEND_H_

#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "api/patience.h"
#include "api/renewer.h"
#include "base/process.h"
#include "base/worker.h"
#include "once/outcome.h"
#include "once/stats.h"
#include "once/token.h"
#include "rules/keys.h"
#include "rules/requests.h"
#include "rules/rule.h"
#include "rules/spaces.h"

namespace once::internal {

class Credentials;

// A tether is how a guard or a lease learns that its store has closed. Closing cuts the tethers and
// waits for the calls under way, and later calls fail. A guard does not share in owning the store,
// since one in a callback would then keep a folder locked after its last `Store` had gone.
struct alignas(64) Tether {
  std::atomic<int> pins = 0;
  std::atomic<bool> cut = false;
};

// A pin stands for one call in progress, and lives on that call's stack. Closing the store waits
// for it. If closing had already begun, `holds` is false and the call must not use the store.
class Pin {
 public:
  // `tether` must outlive the pin. A null one is never cut.
  explicit Pin(Tether* tether);
  ~Pin();
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;

  [[nodiscard]] bool holds() const { return tether_ == nullptr || !tether_->cut; }

  // How many pins this thread has on `tether`.
  static int OfThisThread(const Tether& tether);

 private:
  Tether* tether_;
  const Pin* outer_;
};

// A store has many tethers, so that its threads do not share one cache line. Safe from any thread.
class Tethers {
 public:
  Tethers();

  [[nodiscard]] const std::shared_ptr<Tether>& ForThisThread() const;

  // Returns when no other thread has a pin that holds.
  void Cut();

 private:
  ForkGuard fork_guard_;
  std::array<std::shared_ptr<Tether>, 64> tethers_;
};

class Engine;
class Forwarder;

// Safe from any thread. Arguments have been checked. No operation waits for a local disk: each
// raises `position` to what its result depends on, and call.h holds the result back until then.
class Backend : public RequestLimits {
 public:
  // Fills `tokens` with new ones.
  virtual absl::Status Issue(std::string_view owner, Millis ttl, std::span<Token> tokens,
                             Position& position) = 0;
  virtual Outcome Consume(const Token& token, std::string_view owner, Position& position) = 0;
  // `owners` has one owner for each token, or one for all.
  virtual std::vector<Outcome> ConsumeMany(std::span<const Token> tokens,
                                           std::span<const std::string_view> owners,
                                           Position& position) = 0;
  virtual Outcome Revoke(const Token& token, Position& position) = 0;

  // Runs a rule on one entry, atomically.
  virtual absl::Status Update(Space space, std::string_view key, Rule rule, Position& position) = 0;

  // The same for a rule that wins or is refused. One that `needs` a string fails on a collection.
  enum class Needs : bool { kAnyType, kString };
  Outcome Decide(Space space, std::string_view key, Needs needs,
                 absl::FunctionRef<Decision(const Current&)> rule, Position& position);
  // The same for a rule that takes a fencing number, which the winner gets.
  OutcomeOf<std::uint64_t> DecideWithFence(Space space, std::string_view key,
                                           absl::FunctionRef<Decision(const Current&)> rule,
                                           Position& position);

  // Runs a rule on an entry of `kRequestSpace`, atomically with reading `issued`, unless that is
  // null, and perhaps spending it or putting it back. The token is always the
  // `TokenOfRequest(name)`.
  virtual absl::Status UpdateRequest(std::string_view name, const IssuedToken* issued, Rule rule,
                                     Position& position) = 0;

  // Visits a page of requests and returns the next cursor. Going from "0" until "0" comes back
  // visits every request that is unknown throughout, and perhaps others. A cursor that makes no
  // sense is `kInvalidArgument`.
  virtual absl::StatusOr<std::string> ScanRequests(std::string_view cursor, RequestVisitor visit,
                                                   Position& position) = 0;

  // Creates a key of database 0 if it is absent. `ttl` may be `kNever`.
  virtual Outcome Claim(std::string_view key, std::string_view value, Millis ttl,
                        Position& position);

  // Erases the entry, and wins, if its value is `expected`.
  virtual Outcome EraseIfEqual(Space space, std::string_view key, std::string_view expected,
                               Position& position);

  // Tickets and codes.
  [[nodiscard]] virtual Credentials& credentials() = 0;

  // A new attempt, or a lock's secret.
  [[nodiscard]] virtual Token NewSecret();

  // Runs `repair` in the background until it no longer gives `kUnavailable`, or the store closes.
  // A local store drops it, since no failure of a local store passes by itself in that way.
  virtual void KeepTrying([[maybe_unused]] absl::AnyInvocable<absl::Status()> repair) {}

  // Blocks until `position` is safe.
  virtual absl::Status Wait(Position position) = 0;

  // Runs `work`, which calls the operations above, and then `done` once its position is safe. The
  // caller waits for neither disk nor network.
  virtual void Submit(absl::AnyInvocable<void(Position&)> work, Callback<absl::Status> done) = 0;

  [[nodiscard]] virtual Stats stats() const = 0;

  // Null unless the store is local.
  [[nodiscard]] virtual Engine* engine() { return nullptr; }

  // A caller that waits for a lock or a response submits its next try from here.
  Timer& timer() { return *timer_; }
  Renewer& renewer() { return *renewer_; }
  [[nodiscard]] const std::shared_ptr<WaitClock>& wait_clock() const { return wait_clock_; }
  // Only before the first call.
  void set_wait_clock(std::shared_ptr<WaitClock> clock) { wait_clock_ = std::move(clock); }

  // For a new guard or lease.
  [[nodiscard]] const std::shared_ptr<Tether>& tether() const { return tethers_.ForThisThread(); }

  // The engine if the store is local and has no journal, or else null. See engine/shortcuts.h.
  [[nodiscard]] Engine* in_memory() const { return in_memory_; }

  // Makes `successor`, which must outlive this backend, run all later calls, even those of guards
  // and leases. A guest of a shared folder does so when it becomes the holder.
  void HandOverTo(Backend& successor) { current_.store(&successor, std::memory_order_release); }
  // The backend that a new call should run on.
  [[nodiscard]] Backend& current() { return *current_.load(std::memory_order_acquire); }

  // Null unless a server runs the rules. An operation must then go to this, and not to `Update`,
  // `UpdateRequest` or `ScanRequests`.
  [[nodiscard]] Forwarder* forwarder() const { return forwarder_; }

 protected:
  // Ends the calls of waiters, guards and leases. A backend's destructor must begin with it.
  void BeginClosing() {
    timer_->Stop();
    tethers_.Cut();
  }

  void set_in_memory(Engine* engine) { in_memory_ = engine; }
  void set_forwarder(Forwarder* forwarder) { forwarder_ = forwarder; }

 private:
  Outcome DecideByShortcut(Space space, std::string_view key, Needs needs, const auto& rule,
                           Position& position);

  std::atomic<Backend*> current_ = this;
  Engine* in_memory_ = nullptr;
  Forwarder* forwarder_ = nullptr;
  std::shared_ptr<Timer> timer_ = std::make_shared<Timer>();
  std::shared_ptr<Renewer> renewer_ = std::make_shared<Renewer>(*this, timer_);
  std::shared_ptr<WaitClock> wait_clock_ = std::make_shared<WaitClock>();
  Tethers tethers_;
};

// What reading a collection as a string gets.
absl::Status WrongTypeError();

// What a callback gets when its store closes during a wait, and when the system refuses memory or a
// thread. They are made where nothing may throw, so without memory they have no message.
absl::Status ClosedError() noexcept;
absl::Status SystemRefusedError() noexcept;

}  // namespace once::internal

#endif  // ONCE_API_BACKEND_H_
