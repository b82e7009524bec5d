// SLOWLOG and MEMORY, which tell what takes the server's time and its memory.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "resp/command.h"
#include "resp/slow_log.h"
#include "resp/worker.h"

namespace once::resp {
namespace {

SlowLog& SlowLogOf(const Call& call) { return call.worker.service().slow_log(); }

void SlowLogGet(Call& call) {
  if (call.args.size() > 3) return call.reply.Error(WrongSubcommandArity(call.args[1], "SLOWLOG"));
  const int64_t count = call.args.size() == 3 ? ParseInteger(call.args[2]).value_or(-2) : 10;
  if (count < -1) return call.reply.Error("ERR count should be greater than or equal to -1");
  const std::vector<SlowLog::Entry> entries =
      SlowLogOf(call).Latest(count == -1 ? SIZE_MAX : static_cast<size_t>(count));
  Reply& reply = call.reply;
  reply.Array(entries.size());
  for (const SlowLog::Entry& entry : entries) {
    reply.Array(6);
    reply.Integer(entry.id);
    reply.Integer(entry.unix_seconds);
    reply.Integer(entry.duration.count());
    reply.Array(entry.words.size());
    for (const std::string& word : entry.words) reply.Bulk(word);
    reply.Bulk(entry.client_address);
    reply.Bulk(entry.client_name);
    if (!call.unit.CheckSize(reply)) return;
  }
}

void SlowLogLength(Call& call) { call.reply.Integer(static_cast<int64_t>(SlowLogOf(call).size())); }

void SlowLogReset(Call& call) {
  call.reply.Ok();
  SlowLogOf(call).Clear();
}

// The store keeps an exact count, so the number of samples makes no difference.
void MemoryUsage(Call& call) {
  for (Args rest = call.args.subspan(3); !rest.empty(); rest = rest.subspan(2)) {
    if (rest.size() < 2 || !Is(rest[0], "samples")) return call.reply.Error(kSyntaxError);
    const std::optional<int64_t> samples = ParseInteger(rest[1]);
    if (!samples) return call.reply.Error(kNotAnInteger);
    if (*samples < 0) return call.reply.Error(kSyntaxError);
  }
  const int64_t bytes = call.transaction.BytesOf(call.keys[0]);
  bytes > 0 ? call.reply.Integer(bytes) : call.reply.Null();
}

constexpr Command kSlowLogCommands[] = {
    {"slowlog|get", -2, 0, kNoKeys, SlowLogGet, "Gives the latest slow commands."},
    {"slowlog|len", 2, 0, kNoKeys, SlowLogLength, "Counts the entries of the slow log."},
    {"slowlog|reset", 2, kAlone, kNoKeys, SlowLogReset, "Empties the slow log."},
};

constexpr Command kMemoryCommands[] = {
    {"memory|usage", -3, kReadOnly, {2, 2, 1}, MemoryUsage, "Gives the bytes that a key takes."},
};

constexpr Command kCommands[] = {
    {"memory", -2, 0, kNoKeys, nullptr, "Tells what takes memory.", kMemoryCommands},
    {"slowlog", -2, 0, kNoKeys, nullptr, "Tells which commands ran for long.", kSlowLogCommands},
};

}  // namespace

std::span<const Command> DiagnosticCommands() { return kCommands; }

}  // namespace once::resp
