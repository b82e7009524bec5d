// Pub/sub: who listens to what, and the messages that wait for them.

#ifndef ONCE_RESP_BROKER_H_
#define ONCE_RESP_BROKER_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/mutex.h"
#include "engine/engine.h"
#include "resp/reply.h"
#include "resp/settings.h"

namespace once::resp {

enum class Topic : uint8_t { kChannel, kPattern };

class Subscriber;

// Thread-safe. Lock order: the store's shards, the turn, a Directory's mutex, a Subscriber's.
class Broker {
 public:
  explicit Broker(const Limits& limits) : limits_(limits) {}

  // The number of subscriptions that a message on `channel` would reach.
  size_t Count(std::string_view channel);
  // The same without the subscriptions to patterns.
  size_t CountByName(std::string_view channel);
  // The channels that have a subscriber and match `pattern`, in no order.
  std::vector<std::string> Channels(std::string_view pattern);

  // A unit holds this lock from before its commit until it has published its messages, so that
  // messages go out in the order of their commits.
  std::unique_lock<std::mutex> TakeTurn() { return std::unique_lock(turn_); }

  // No subscriber may be sent the message before the journal has synced `position`. It does not
  // throw: a subscriber whose copy cannot be allocated is disconnected.
  void Publish(std::string_view channel, std::string_view payload, internal::Position position);

  // The number of channels or patterns that have a subscriber.
  size_t topics(Topic topic) const;

 private:
  friend class Subscriber;

  struct alignas(64) Directory {
    internal::Mutex mutex;
    std::map<std::string, std::set<Subscriber*>, std::less<>> listeners ABSL_GUARDED_BY(mutex);
    // A copy of listeners.size(), so that publishing to an empty directory takes no lock.
    std::atomic<size_t> size = 0;
  };

  Directory& DirectoryOf(Topic topic, std::string_view name);
  // Calls visit(pattern or null, subscribers) under the lock of their directory.
  template <typename Visit>
  void ForEachAudience(std::string_view channel, Visit visit);

  std::array<Directory, 64> channels_;
  Directory patterns_;
  std::mutex turn_;  // It orders events and guards no data, so it needs no annotation.
  const Limits& limits_;
  std::atomic<size_t> waiting_bytes_ = 0;
};

// One connection's subscriptions and waiting messages. Only the connection's thread may use it,
// except where a method says otherwise.
class Subscriber {
 public:
  using Names = std::set<std::string, std::less<>>;

  Subscriber(Broker& broker, std::function<void()> wake)
      : broker_(broker), wake_(std::move(wake)) {}
  ~Subscriber() { Reset(); }

  // Whether subscribing to these too would stay within the limit.
  bool HasRoomFor(std::span<const std::string_view> names) const;
  void Subscribe(Topic topic, std::string_view name);
  void Unsubscribe(Topic topic, std::string_view name);
  // Ends every subscription and drops the messages that wait.
  void Reset();

  const Names& names(Topic topic) const { return names_[static_cast<size_t>(topic)]; }

  // Writes messages until `reply` has `budget` bytes, and raises `position` to theirs.
  void Drain(Reply& reply, size_t budget, internal::Position& position);

  // From any thread.
  size_t count(Topic topic) const { return counts_[static_cast<size_t>(topic)]; }
  size_t count() const { return count(Topic::kChannel) + count(Topic::kPattern); }
  bool has_messages() const { return waiting_bytes_ > 0; }
  // Drops the messages, present and future, and wakes the connection so that it closes.
  void Disconnect();
  // Whether a message was lost or Disconnect was called, so that the connection must be closed.
  bool disconnected() const { return disconnected_; }

 private:
  friend class Broker;

  // The elements are encoded once for all subscribers. Only the header depends on the protocol.
  struct Message {
    size_t elements;
    std::string encoded;
    internal::Position position;

    size_t bytes() const { return sizeof(Message) + encoded.size(); }
  };

  // Null stands for a message that there was no memory for.
  void Receive(const std::shared_ptr<const Message>& message);
  void CutOff() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void DropMessages() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Broker& broker_;
  const std::function<void()> wake_;
  std::array<Names, 2> names_;
  std::array<std::atomic<size_t>, 2> counts_ = {};
  size_t name_bytes_ = 0;

  internal::Mutex mutex_;
  std::list<std::shared_ptr<const Message>> mailbox_ ABSL_GUARDED_BY(mutex_);
  // These change only under the mutex, and are read without it.
  std::atomic<size_t> waiting_bytes_ = 0;
  std::atomic<bool> disconnected_ = false;
};

}  // namespace once::resp

#endif  // ONCE_RESP_BROKER_H_
