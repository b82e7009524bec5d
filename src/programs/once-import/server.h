// Either end of an import. Any failure ends the program, with a message that says which end.

#ifndef ONCE_PROGRAMS_IMPORT_SERVER_H_
#define ONCE_PROGRAMS_IMPORT_SERVER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "programs/once-import/entry.h"
#include "remote/connection.h"
#include "remote/server_info.h"
#include "remote/topology.h"

namespace once::importer {

using Keys = std::span<const std::string>;

// A key that has been read as far as `cursor`.
struct Reading {
  [[nodiscard]] bool whole() const { return cursor == "0"; }

  Entry entry;
  std::string cursor = "0";
};

class Server {
 public:
  // `name` is what messages call it, such as TO.
  Server(std::string name, const remote::Address& address, const remote::Settings& settings);

  remote::InfoFields Info(std::string_view section);
  // The databases that have keys, each with its line of INFO, such as "keys=2,expires=1".
  std::map<int, std::string> Databases();
  bool HasCommand(const std::string& name);
  void Select(int database);

  // These are for a cluster's node.
  std::vector<remote::SlotRange> Slots();
  // Whether it is handing a slot to another node, which `Slots` does not show.
  bool MovesSlots();
  [[noreturn]] void FailAsMoving() const;

  // The rest are about the selected database.

  // A key may be visited more than once. The more bytes the visits read, the fewer keys they get,
  // since a whole batch is in memory at once.
  void Scan(const std::function<void(Keys)>& visit);
  std::vector<std::string> Types(Keys keys);

  // Reads the first page of each key, which for most keys is all of it.
  std::vector<Reading> StartReading(Keys keys);
  Entry FinishReading(const std::string& key, Reading reading);

  // Replaces the key with a copyable entry, all at once or not at all. Call FinishWriting before
  // anything else.
  void Write(const std::string& key, const Entry& entry);
  void FinishWriting();

 private:
  // Returns the id of the server's process, if INFO has one.
  std::string Connect();
  // A server with a `timeout` closes a connection that waits while the other end does the work. No
  // reply may be outstanding.
  void ReconnectIfClosed();
  void Check(const absl::Status& status) const;
  remote::Reply Call(std::initializer_list<std::string_view> words);
  // Takes WRONGTYPE as an answer, and any other error as a failure.
  remote::Reply Receive();
  // Asks for about `count` members of a collection, or for the whole of a string or a hash.
  void QueueRead(const std::string& key, Entry::Type type, const std::string& cursor, size_t count);
  // Adds the reply to that. Returns the next cursor. The first and the last cursor are "0".
  std::string TakePage(const remote::ReplyView& page, size_t count, Entry& entry);
  void ReadOtherPages(const std::string& key, std::string cursor, Entry& entry);
  void WriteCollection(const std::string& key, const Entry& entry);
  // As Connection::Queue.
  void QueueWrite(std::initializer_list<std::string_view> words, std::string_view more = {},
                  size_t more_count = 0);

  std::string name_;
  remote::Address address_;
  std::unique_ptr<remote::Connection> connection_;
  remote::Settings settings_;
  std::string run_id_;
  int database_ = 0;
  std::string partial_key_;  // Where a large collection is being put together, if one is.
  size_t batch_bytes_read_ = 0;
  int queued_writes_ = 0;
  size_t queued_bytes_ = 0;
};

}  // namespace once::importer

#endif  // ONCE_PROGRAMS_IMPORT_SERVER_H_
