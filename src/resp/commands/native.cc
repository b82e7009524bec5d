// The commands by which a once:// store greets the server and reads its figures.

#include <chrono>
#include <cstdint>
#include <span>
#include <string>

#include "api/backend.h"
#include "api/protocol.h"
#include "resp/client.h"
#include "resp/command.h"
#include "resp/worker.h"

namespace once::resp {
namespace {

void Hello(Call& call) {
  if (ParseInteger(call.args[1]) != internal::kProtocolVersion) {
    return call.reply.Error(Join({"NOPROTO this server speaks version ",
                                  std::to_string(internal::kProtocolVersion), " of once://"}));
  }
  const internal::Millis lifetime =
      call.worker.service().store().backend().unknown_request_lifetime();
  call.reply.Map(2);
  call.reply.Bulk("version");
  call.reply.Bulk(ONCE_VERSION);
  call.reply.Bulk("unknown_request_lifetime");
  lifetime == internal::kNever ? call.reply.Null() : call.reply.Integer(lifetime);
  call.client.native = true;
}

void WriteStat(Reply& reply, uint64_t number) { reply.Integer(static_cast<int64_t>(number)); }

template <typename Count, typename Period>
void WriteStat(Reply& reply, std::chrono::duration<Count, Period> time) {
  reply.Integer(time.count());
}

void WriteStat(Reply& reply, std::span<const uint64_t> numbers) {
  reply.Array(numbers.size());
  for (const uint64_t number : numbers) WriteStat(reply, number);
}

void WriteStat(Reply& reply, const absl::Status& status) {
  reply.Array(2);
  reply.Integer(status.raw_code());
  reply.Bulk({status.message().data(), status.message().size()});
}

void ShowStats(Call& call) {
  const Stats stats = call.worker.service().store().stats();
  size_t fields = 0;
  internal::ForEachStat(stats, [&](std::string_view, const auto&) { ++fields; });
  call.reply.Map(fields);
  internal::ForEachStat(stats, [&](std::string_view name, const auto& value) {
    call.reply.Bulk(name);
    WriteStat(call.reply, value);
  });
}

constexpr Command kCommands[] = {
    {"once.hello", 2, kNoScript | kNoMulti, kNoKeys, Hello,
     "Agrees on a version of once://, and asks to be told when the server stops."},
    {"once.stats", 1, 0, kNoKeys, ShowStats, "Gives the store's counts and health, as a map."},
};

}  // namespace

std::span<const Command> NativeCommands() { return kCommands; }

}  // namespace once::resp
