// Commands on a whole database.

#include <cstdint>

#include "resp/client.h"
#include "resp/command.h"
#include "resp/unit.h"

namespace once::resp {
namespace {

void DbSize(Call& call) {
  if (!call.unit.LockAll()) return;
  const internal::Census census =
      call.transaction.engine().census(internal::Database(call.client.database()));
  call.reply.Integer(static_cast<int64_t>(census.entries));
}

void Flush(Call& call, int first, int last) {
  const Args mode = call.args.subspan(1);
  const bool async = !mode.empty() && Is(mode[0], "async");
  if (mode.size() > 1 || (mode.size() == 1 && !async && !Is(mode[0], "sync"))) {
    return call.reply.Error(kSyntaxError);
  }
  if (!call.unit.LockAll()) return;
  for (int number = first; number <= last; ++number) {
    call.unit.Clear(internal::Database(number), async);
  }
  call.reply.Ok();
}

void FlushDb(Call& call) { Flush(call, call.client.database(), call.client.database()); }

void FlushAll(Call& call) { Flush(call, 0, internal::kDatabases - 1); }

constexpr Command kCommands[] = {
    {"dbsize", 1, kReadOnly, kNoKeys, DbSize, "Counts the keys of the database."},
    {"flushall", -1, kWrite, kNoKeys, FlushAll, "Deletes the keys of every database."},
    {"flushdb", -1, kWrite, kNoKeys, FlushDb, "Deletes the keys of the database."},
};

}  // namespace

std::span<const Command> DatabaseCommands() { return kCommands; }

}  // namespace once::resp
