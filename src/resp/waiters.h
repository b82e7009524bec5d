// The clients that wait in BLPOP or BRPOP, and how a push reaches them.
//
// A unit that pushes to a list also pops for that list's waiters, in its own transaction. So no
// other client can take the element in between, one sync covers the push and the pop, and a list
// that has waiters is empty whenever its shard is unlocked.

#ifndef ONCE_RESP_WAITERS_H_
#define ONCE_RESP_WAITERS_H_

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/mutex.h"
#include "engine/transaction.h"
#include "resp/reply.h"

namespace once::resp {

using WaitClock = std::chrono::steady_clock;
inline constexpr WaitClock::time_point kNoTimeout = WaitClock::time_point::max();

// Shows `take` the element at one end of `list`, which is what `key` holds, and then erases it.
void PopElement(internal::Transaction& transaction, const internal::Key& key,
                const internal::Collection& list, internal::End end,
                absl::FunctionRef<void(std::string_view)> take);

class Waiter;

// The queues of one server. Thread-safe. Its mutex comes after the shards and the broker's turn.
class Waiters {
 public:
  // How many clients are in a queue.
  size_t count() const { return count_; }

 private:
  friend class Handoffs;
  friend class Waiter;

  struct Queue {
    std::list<Waiter*> waiters;  // The longest wait first.
    uint64_t hash = 0;
    uint64_t round = 0;  // The last in which it was served.
  };
  // By name: the byte of the key's space, and then its text.
  using Queues = std::unordered_map<std::string, Queue>;

  std::atomic<uint32_t>& QueuesNear(uint64_t hash) { return near_[hash % near_.size()]; }

  internal::Mutex mutex_;
  Queues queues_ ABSL_GUARDED_BY(mutex_);
  uint64_t round_ ABSL_GUARDED_BY(mutex_) = 0;  // Counts the units that have served queues.
  std::atomic<size_t> count_ = 0;
  // Counts the queues by their hashes, so that a push to a key with none rarely takes the mutex.
  std::array<std::atomic<uint32_t>, 16384> near_ = {};
};

// One connection's wait. Only the connection's thread may use it, except where a method says
// otherwise.
class Waiter {
 public:
  // Both functions are called from any thread, under a lock. `wake` is as for a Session. `gone`
  // says whether the client can no longer be sent an element.
  Waiter(Waiters& waiters, std::function<void()> wake, std::function<bool()> gone)
      : waiters_(waiters), wake_(std::move(wake)), gone_(std::move(gone)) {}
  ~Waiter();

  // Whether a blocking pop has yet to be answered. From any thread.
  bool active() const { return state_ != State::kIdle; }
  // Whether Answer has something to write.
  bool ended() const { return state_ > State::kWaiting; }
  WaitClock::time_point deadline() const {
    return state_ == State::kWaiting ? wait_->deadline : kNoTimeout;
  }
  size_t bytes() const { return wait_ != nullptr ? wait_->bytes : 0; }

  // Leaves the queues, so that no later push pops for it. An earlier one may have ended the wait.
  void Leave();
  // Ends the wait with no element, unless a push came first.
  void TimeOut();
  // Writes the reply of a wait that has ended, and raises `position` to that of its pop.
  void Answer(Reply& reply, internal::Position& position);

 private:
  friend class Handoffs;

  enum class State : uint8_t { kIdle, kWaiting, kServed, kTimedOut };
  struct Place {
    Waiters::Queues::value_type* queue;
    std::list<Waiter*>::iterator at;
  };
  // Other threads use this under the mutex of the queues, while the waiter is in one.
  struct Wait {
    internal::End end;
    WaitClock::time_point deadline;
    size_t bytes = 0;
    std::vector<Place> places = {};
    uint64_t round = 0;  // The last in which a unit popped for it.
    std::string key = {};
    std::string element = {};
    internal::Position position = 0;
  };

  void Join(Waiters& waiters, const internal::Key& key)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(waiters.mutex_);
  void Unlink(Waiters& waiters) ABSL_EXCLUSIVE_LOCKS_REQUIRED(waiters.mutex_);

  Waiters& waiters_;
  const std::function<void()> wake_;
  const std::function<bool()> gone_;
  std::atomic<State> state_ = State::kIdle;
  std::unique_ptr<Wait> wait_;
};

// What one unit does about waiters. None of it happens unless the unit commits.
class Handoffs {
 public:
  explicit Handoffs(Waiters& waiters) : waiters_(waiters) {}

  // Call for a held key that may have become a list.
  void NotePush(const internal::Key& key) {
    if (waiters_.QueuesNear(key.hash) > 0) [[unlikely]] {
      Remember(key);
    }
  }
  // Has `waiter` wait for the keys, which are held and absent. They must outlast the commit.
  void Enlist(Waiter& waiter, std::span<const internal::Key> keys, internal::End end,
              WaitClock::time_point deadline);

  // If so, the unit commits through this object.
  bool pending() const { return pending_; }
  // As Transaction::CommitWithoutUpkeep, except that the caller rolls back if it throws.
  absl::Status Commit(internal::Transaction& transaction, internal::Position& position);
  void Drop();

 private:
  struct Handoff {
    Waiter* waiter;
    bool skipped;  // Its client has gone, so it only leaves the queues.
    std::string key = {};
    std::string element = {};
  };

  void Remember(const internal::Key& key);
  absl::Status CommitWait(internal::Transaction& transaction, internal::Position& position);
  absl::Status CommitPushes(internal::Transaction& transaction, internal::Position& position);
  void PopFor(Waiters::Queues::value_type& queue, internal::Transaction& transaction)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(waiters_.mutex_);

  Waiters& waiters_;
  bool pending_ = false;
  std::vector<std::string> pushed_;  // Names of queues, in the order of the pushes.
  std::vector<Handoff> handoffs_;
  Waiter* enlisting_ = nullptr;
  std::unique_ptr<Waiter::Wait> wait_;
  std::span<const internal::Key> keys_;
};

}  // namespace once::resp

#endif  // ONCE_RESP_WAITERS_H_
