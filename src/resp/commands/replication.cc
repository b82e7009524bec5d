// What clients ask about replicas. This server has none and can gain none, so nothing here waits.

#include <cstdint>
#include <optional>

#include "resp/command.h"

namespace once::resp {
namespace {

// Writes the error when it returns false.
bool CheckTimeout(Call& call, std::string_view word) {
  const std::optional<int64_t> timeout = ParseInteger(word);
  const int64_t now = call.transaction.engine().clock().WallNanos() / 1'000'000;
  if (!timeout) {
    call.reply.Error("ERR timeout is not an integer or out of range");
  } else if (*timeout < 0) {
    call.reply.Error("ERR timeout is negative");
  } else if (*timeout > INT64_MAX - now) {
    call.reply.Error("ERR timeout is out of range");
  } else {
    return true;
  }
  return false;
}

void Role(Call& call) {
  call.reply.Array(3);
  call.reply.Bulk("master");
  call.reply.Integer(0);
  call.reply.Array(0);
}

void Wait(Call& call) {
  if (!ParseInteger(call.args[1])) return call.reply.Error(kNotAnInteger);
  if (CheckTimeout(call, call.args[2])) call.reply.Integer(0);
}

// Like every reply, this one is sent only after the connection's earlier writes are synced.
void WaitForDisk(Call& call) {
  const std::optional<int64_t> local = ParseInteger(call.args[1]);
  if (!local) return call.reply.Error(kNotAnInteger);
  if (local != 0 && local != 1) {
    return call.reply.Error("ERR value is out of range, value must between 0 and 1");
  }
  if (ParseInteger(call.args[2]).value_or(-1) < 0) {
    return call.reply.Error("ERR value is out of range, must be positive");
  }
  if (!CheckTimeout(call, call.args[3])) return;
  const bool durable = call.transaction.engine().log() != nullptr;
  if (local == 1 && !durable) {
    return call.reply.Error(
        "ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.");
  }
  call.reply.Array(2);
  call.reply.Integer(durable ? 1 : 0);
  call.reply.Integer(0);
}

// redis-cli sends this before --bigkeys and --memkeys, and gives up on any other error.
void ReadOnly(Call& call) { call.reply.Error("ERR This instance has cluster support disabled"); }

constexpr Command kCommands[] = {
    {"readonly", 1, 0, kNoKeys, ReadOnly, "Says that there is no cluster."},
    {"role", 1, kNoScript, kNoKeys, Role, "Says that this server is a master with no replicas."},
    {"wait", 3, 0, kNoKeys, Wait, "Counts the replicas that have the connection's writes: none."},
    {"waitaof", 4, 0, kNoKeys, WaitForDisk, "Says whether the connection's writes are on disk."},
};

}  // namespace

std::span<const Command> ReplicationCommands() { return kCommands; }

}  // namespace once::resp
