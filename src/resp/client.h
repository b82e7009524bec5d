// What commands know and change about a connection.

#ifndef ONCE_RESP_CLIENT_H_
#define ONCE_RESP_CLIENT_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "base/mutex.h"
#include "resp/broker.h"
#include "resp/command.h"
#include "resp/multi.h"
#include "resp/reply.h"
#include "resp/service.h"

namespace once::internal {
class Backup;
}  // namespace once::internal

namespace once::resp {

// The two ends of a connection, each like "127.0.0.1:6379".
struct Peer {
  std::string address = {};
  std::string local_address = {};
  // Whether the client has closed its end, though its session may not have heard yet. It is called
  // from any thread, under a lock, while the client waits for a list.
  std::function<bool()> hung_up = [] { return false; };
};

// What a client says about itself.
struct Labels {
  std::string name;
  std::string library;
  std::string library_version;
};

// A value that one thread writes, at no extra cost, and that any thread may read.
template <typename T>
class Published {
 public:
  explicit Published(T value) : value_(value) {}
  T get() const { return value_.load(std::memory_order_relaxed); }
  void set(T value) { value_.store(value, std::memory_order_relaxed); }

 private:
  std::atomic<T> value_;
};

// Changed only on its connection's thread. The const methods are safe from any thread.
class Client {
 public:
  Client(Service& service, Peer peer, std::function<void()> wake);
  ~Client();

  uint64_t id() const { return id_; }
  const Peer& peer() const { return peer_; }
  int64_t age_seconds() const;
  // Whether it must be closed, because of CLIENT KILL or because it has lost a message.
  bool killed() const { return subscriber.disconnected(); }

  int database() const { return database_.get(); }
  void set_database(int database) { database_.set(database); }
  Protocol protocol() const { return protocol_.get(); }
  void set_protocol(Protocol protocol) { protocol_.set(protocol); }
  Labels labels() const;
  void set_labels(Labels labels);

  // A RESP2 subscriber cannot tell a reply from a message, so most of its commands are refused.
  bool only_listens() const { return protocol() == Protocol::kResp2 && subscriber.count() > 0; }

  void NoteInput();
  void NoteCommand(const Command& command) {
    last_command_.set(&command);
    commands_.set(commands_.get() + 1);
  }
  uint64_t commands() const { return commands_.get(); }

  // Its line in CLIENT LIST.
  std::string Describe() const;

  bool authenticated;
  bool closing = false;
  // Whether it has sent ONCE.HELLO, and so expects to be told when the server stops.
  bool native = false;
  // What the journal must have synced before the replies so far are sent.
  internal::Position position = 0;
  Multi multi;
  Subscriber subscriber;
  Waiter waiter;
  // The backup that it is reading, if any. A `shared_ptr` can be destroyed without the definition.
  std::shared_ptr<internal::Backup> backup;

 private:
  ClientList& list_;
  const uint64_t id_;
  const Peer peer_;
  const int64_t connected_second_;
  Published<int64_t> active_second_;
  Published<int> database_{0};
  Published<Protocol> protocol_{Protocol::kResp2};
  Published<const Command*> last_command_{nullptr};
  Published<uint64_t> commands_{0};
  mutable internal::Mutex labels_mutex_;
  Labels labels_ ABSL_GUARDED_BY(labels_mutex_);
};

}  // namespace once::resp

#endif  // ONCE_RESP_CLIENT_H_
