// A row of the command table, and what its handler is given.

#ifndef ONCE_RESP_COMMAND_H_
#define ONCE_RESP_COMMAND_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "engine/transaction.h"
#include "resp/arguments.h"
#include "resp/reply.h"

namespace once::resp {

class Client;
class Unit;
class Worker;

// One command being run. The handler writes exactly one reply, and neither commits nor rolls
// back: see Unit.
struct Call {
  Worker& worker;
  Client& client;
  Unit& unit;
  internal::Transaction& transaction;
  Reply& reply;
  // args[0] is the command's name. The count fits the row's arity.
  Args args;
  // The keys that the row declares, in order, in the client's database. They are locked.
  std::span<const internal::Key> keys;
  // The key of a kNamesRequest command, if it was made for prefetching. It is not locked.
  const internal::Key* request = nullptr;
};

enum Flag : uint16_t {
  kWrite = 1 << 0,     // May change the store; refused in a read-only script.
  kReadOnly = 1 << 1,  // Reads the store and does not change it.
  kNoScript = 1 << 2,
  kNoMulti = 1 << 3,         // Refused after MULTI.
  kNotQueued = 1 << 4,       // Runs at once after MULTI.
  kNoAuth = 1 << 5,          // Runs before authentication.
  kWhenSubscribed = 1 << 6,  // Runs on a subscribed RESP2 connection.
  kPublishes = 1 << 7,       // Refused in a read-only script, like a write.
  kCountedKeys = 1 << 8,     // args[2] says how many keys follow it, as in EVAL.
  kNamesToken = 1 << 9,      // args[1] is a token, worth prefetching.
  kNamesRequest = 1 << 10,   // The same for args[1] and args[2], a scope and a key.
  kSteers = 1 << 11,         // Changes what the connection's later commands do. See Unit::Run.
  kBlocks = 1 << 12,         // May wait for another client. Only COMMAND INFO uses it.
};

// For a command whose effect could not be undone with a transaction or a script.
inline constexpr uint16_t kAlone = kNoScript | kNoMulti;

// Which arguments are keys, as COMMAND INFO tells it. A negative `last` counts from the end.
struct KeyRange {
  int first = 0;
  int last = 0;
  int step = 0;
};
inline constexpr KeyRange kNoKeys{};
inline constexpr KeyRange kOneKey{1, 1, 1};
inline constexpr KeyRange kAllKeys{1, -1, 1};

struct Command {
  // In lower case. A subcommand's is like "script|load".
  std::string_view name;
  // The number of words, the name included. -N means at least N.
  int arity;
  uint16_t flags;
  KeyRange keys;
  // Null for a command that needs a subcommand.
  void (*run)(Call&);
  // One sentence for COMMAND DOCS.
  std::string_view summary;
  std::span<const Command> subcommands = {};

  bool Has(uint16_t any_of) const { return (flags & any_of) != 0; }
  bool Accepts(size_t words) const {
    return arity < 0 ? words >= static_cast<size_t>(-arity) : words == static_cast<size_t>(arity);
  }

  // Calls visit(text) for each key among `args`, which fit the arity.
  template <typename Visit>
  void ForEachKey(Args args, Visit visit) const {
    auto first = static_cast<int64_t>(keys.first);
    int64_t last = keys.last < 0 ? std::ssize(args) + keys.last : keys.last;
    int64_t step = keys.step;
    if (Has(kCountedKeys)) {
      // The handler refuses a bad count.
      const int64_t count = ParseInteger(args[2]).value_or(0);
      if (count <= 0 || count > std::ssize(args) - 3) return;
      first = 3;
      last = 2 + count;
      step = 1;
    }
    if (first == 0) return;
    for (int64_t i = first; i <= last; i += step) visit(args[static_cast<size_t>(i)]);
  }
};

// Clients choose their features by this version. Valkey reports the same one.
inline constexpr std::string_view kRedisVersion = "7.2.4";

// The handler of INFO, which is long enough to have a file of its own.
void Info(Call& call);

// The rows of the command table. Each group has a file in commands/.
std::span<const Command> AdminCommands();
std::span<const Command> BlockingCommands();
std::span<const Command> ConditionalStringCommands();
std::span<const Command> ConfigCommands();
std::span<const Command> ConnectionCommands();
std::span<const Command> CredentialCommands();
std::span<const Command> DatabaseCommands();
std::span<const Command> DiagnosticCommands();
std::span<const Command> HashCommands();
std::span<const Command> KeyCommands();
std::span<const Command> ListCommands();
std::span<const Command> LockCommands();
std::span<const Command> NativeCommands();
std::span<const Command> PubSubCommands();
std::span<const Command> RecordCommands();
std::span<const Command> ReplicationCommands();
std::span<const Command> RequestCommands();
std::span<const Command> ScanCommands();
std::span<const Command> ServerCommands();
std::span<const Command> SetCommands();
std::span<const Command> SortedRangeCommands();
std::span<const Command> SortedSetCommands();
std::span<const Command> StringCommands();
std::span<const Command> TokenCommands();
std::span<const Command> TransactionCommands();

}  // namespace once::resp

#endif  // ONCE_RESP_COMMAND_H_
