// The commands of one read, parsed and looked up, with their keys prefetched.

#ifndef ONCE_RESP_BATCH_H_
#define ONCE_RESP_BATCH_H_

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/engine.h"
#include "resp/command.h"
#include "resp/command_table.h"
#include "resp/parser.h"
#include "rules/request_name.h"

namespace once::resp {

// A command's cost is mostly a cache miss. Hashing all the keys first lets the misses overlap.
class Batch {
 public:
  struct Item {
    const Command* command;        // Null if the command is unknown.
    const internal::Key* request;  // As Call::request.
    size_t first_word;
    size_t end_word;
    size_t first_key;
    size_t end_key;
    size_t end;  // The offset in the input just past the command.
  };

  Batch(internal::Engine& engine, const CommandTable& commands)
      : engine_(engine), commands_(commands) {}

  // Replaces the batch with the commands at the start of `input`, which must outlive their use.
  // Returns kCommand if more may follow, and otherwise what stopped the parser.
  Parser::Status Fill(Parser& parser, std::string_view input, bool authenticated, int database);

  std::span<const Item> items() const { return items_; }
  // How much of the input the items take, with the blank lines among and after them.
  size_t used() const { return used_; }

  Args args(const Item& item) const {
    return {words_.views.data() + item.first_word, item.end_word - item.first_word};
  }
  // An earlier command of the batch may have changed the database.
  std::span<const internal::Key> keys(const Item& item, int database) {
    const std::span keys(keys_.data() + item.first_key, item.end_key - item.first_key);
    if (database != database_) [[unlikely]] {
      for (internal::Key& key : keys) key = engine_.MakeKey(internal::Database(database), key.text);
    }
    return keys;
  }

  // Also gives back the memory that an unusually long command took.
  void Clear();

 private:
  // Enough to hide the latency of memory, and few enough that the lines are still cached when used.
  static constexpr size_t kMostCommands = 32;

  struct Request {
    Request(const internal::Engine& engine, Args args)
        : name(args[1], args[2]), key(engine.MakeKey(internal::kRequestSpace, name.text())) {}

    internal::RequestName name;
    internal::Key key;
  };

  void Add(size_t first_word);
  void PrefetchBoxes();

  internal::Engine& engine_;
  const CommandTable& commands_;
  Words words_;
  std::vector<internal::Key> keys_;
  std::vector<Item> items_;
  std::array<std::optional<Request>, kMostCommands> requests_;
  size_t request_count_ = 0;
  size_t used_ = 0;
  int database_ = 0;
};

}  // namespace once::resp

#endif  // ONCE_RESP_BATCH_H_
