#include "jni/inbox.h"

#include <condition_variable>
#include <utility>

#include "base/mutex.h"
#include "base/out_of_memory.h"

namespace once::jni {
namespace {

class Queue {
 public:
  void Push(std::list<Message>& node) {
    {
      const internal::MutexLock lock(mutex_);
      messages_.splice(messages_.end(), node);
    }
    arrived_.notify_one();
  }

  // Moves every message to `taken`.
  void Drain(std::chrono::milliseconds timeout, std::list<Message>& taken) {
    internal::MutexLock lock(mutex_);
    if (messages_.empty()) arrived_.wait_for(lock, timeout);
    taken.splice(taken.end(), messages_);
  }

 private:
  internal::Mutex mutex_;
  std::condition_variable arrived_;
  std::list<Message> messages_ ABSL_GUARDED_BY(mutex_);
};

Queue queue;
std::list<Message> received;  // Only the receiving thread uses it.
thread_local Interception* interception = nullptr;

}  // namespace

void Envelope::Post() noexcept {
  if (interception == nullptr || interception->recipient_ != node_.front().recipient) {
    return queue.Push(node_);
  }
  interception->reply_ = std::move(node_.front().reply);
  interception->happened_ = true;
}

Interception::Interception(std::int64_t recipient, Reply& reply)
    : recipient_(recipient), reply_(reply) {
  interception = this;
}

Interception::~Interception() { interception = nullptr; }

void Receive(std::chrono::milliseconds timeout, absl::FunctionRef<bool(Message&)> take) {
  if (received.empty()) queue.Drain(timeout, received);
  if (!received.empty() && take(received.front())) received.pop_front();
}

void Subscription::Send(absl::FunctionRef<void(Reply&)> write) const noexcept {
  internal::WithinMemory([&] {
    std::list<Message> node(1);
    node.front().recipient = recipient_;
    write(node.front().reply);
    queue.Push(node);
  });
}

}  // namespace once::jni
