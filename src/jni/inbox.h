// The queue that takes results and events from a store's threads to Java.
//
// A store's thread never enters the JVM. So it needs no attachment, waits for no garbage
// collection, holds on to no class loader, and cannot be blocked by Java code.

#ifndef ONCE_JNI_INBOX_H_
#define ONCE_JNI_INBOX_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>

#include "absl/functional/function_ref.h"
#include "jni/wire.h"

namespace once::jni {

struct Message {
  std::int64_t recipient = 0;  // As `once.internal.Inbox` numbers them.
  Reply reply{};
};

// A message that has its memory in advance, so that sending it cannot fail.
class Envelope {
 public:
  explicit Envelope(std::int64_t recipient) { node_.emplace_back().recipient = recipient; }

  // Sends `value`, or an error if there is no memory for it. Call it at most once.
  template <typename T>
  void Send(T&& value) noexcept {
    try {
      node_.front().reply(std::forward<T>(value));
    } catch (...) {
      node_.front().reply.FailByException();
    }
    Post();
  }

 private:
  void Post() noexcept;

  std::list<Message> node_;
};

// While this lives, a message that this thread sends to `recipient` goes to `reply` and not to the
// queue. That is how a callback that runs at once spares Java a change of threads.
class Interception {
 public:
  Interception(std::int64_t recipient, Reply& reply);
  Interception(const Interception&) = delete;
  Interception& operator=(const Interception&) = delete;
  ~Interception();

  [[nodiscard]] bool happened() const { return happened_; }

 private:
  friend class Envelope;

  std::int64_t recipient_;
  Reply& reply_;
  bool happened_ = false;
};

// Waits up to `timeout` for a message, and shows it to `take`. The message stays first in the queue
// unless `take` returns true. Only one thread may receive at a time.
void Receive(std::chrono::milliseconds timeout, absl::FunctionRef<bool(Message&)> take);

// The C++ end of a `once.internal.Listener`. Its last message is an error, which says that no more
// will come.
class Subscription {
 public:
  explicit Subscription(std::int64_t recipient) : recipient_(recipient), last_(recipient) {}
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  ~Subscription() { last_.Send(absl::CancelledError()); }

  // Drops the event if there is no memory for it.
  void Send(absl::FunctionRef<void(Reply&)> write) const noexcept;

 private:
  std::int64_t recipient_;
  Envelope last_;
};

// A function whose arguments go to a listener in Java.
template <typename... Parameters>
void Read(Arguments& in, std::function<void(Parameters...)>& function) {
  function = [subscription = std::make_shared<Subscription>(in.Next<std::int64_t>())](
                 Parameters... values) { subscription->Send([&](Reply& out) { out(values...); }); };
}

}  // namespace once::jni

#endif  // ONCE_JNI_INBOX_H_
