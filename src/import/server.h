// Either end of an import. Any failure ends the program, with a message that says which end.

#ifndef ONCE_IMPORT_SERVER_H_
#define ONCE_IMPORT_SERVER_H_

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "remote/connection.h"

namespace once::importer {

using Keys = std::span<const std::string>;
using Fields = std::map<std::string, std::string>;

struct Entry {
  enum class Type { kAbsent, kString, kHash, kOther };
  static constexpr int64_t kNoTtl = -1;

  Type type = Type::kAbsent;
  std::string value;
  Fields fields;
  int64_t ttl_ms = kNoTtl;
};

class Server {
 public:
  // `name` is FROM or TO.
  Server(std::string name, const remote::Settings& settings);

  Fields Info(std::string_view section);
  // The databases that have keys, each with its line of INFO, such as "keys=2,expires=1".
  std::map<int, std::string> Databases();
  bool HasCommand(const std::string& name);
  void Select(int database);

  // These are about the selected database. A key may be visited more than once.
  void Scan(const std::function<void(Keys)>& visit);
  std::vector<std::string> Types(Keys keys);
  std::vector<Entry> Read(Keys keys);
  // Replaces each key whose entry is a string or a hash.
  void Write(Keys keys, std::span<const Entry> entries);

 private:
  void Check(const absl::Status& status) const;
  remote::Reply Call(std::initializer_list<std::string_view> words);
  // Takes WRONGTYPE as an answer, and any other error as a failure.
  remote::Reply Receive();
  void ReadHashes(Keys keys, std::span<Entry> entries);
  // Returns how many commands it queued.
  int QueueHash(const std::string& key, const Entry& entry);

  const std::string name_;
  std::unique_ptr<remote::Connection> connection_;
};

// The number after "name=" in a line of INFO, or zero.
int64_t NumberIn(const std::string& line, const std::string& name);

}  // namespace once::importer

#endif  // ONCE_IMPORT_SERVER_H_
