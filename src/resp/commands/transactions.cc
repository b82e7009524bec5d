#include "resp/client.h"
#include "resp/command.h"

namespace once::resp {
namespace {

void Begin(Call& call) {
  if (call.client.multi.open()) return call.reply.Error("ERR MULTI calls can not be nested");
  call.client.multi.Open();
  call.reply.Ok();
}

void Exec(Call& call) {
  Multi& multi = call.client.multi;
  if (!multi.open()) return call.reply.Error("ERR EXEC without MULTI");
  if (!multi.failed()) return multi.Run(call);
  multi.End();
  call.reply.Error("EXECABORT Transaction discarded because of previous errors.");
}

void Discard(Call& call) {
  if (!call.client.multi.open()) return call.reply.Error("ERR DISCARD without MULTI");
  call.client.multi.End();
  call.reply.Ok();
}

void Watch(Call& call) {
  if (call.client.multi.open()) return call.reply.Error("ERR WATCH inside MULTI is not allowed");
  call.client.multi.Watch(call) ? call.reply.Ok() : call.reply.Error(kTransactionTooLarge);
}

void Unwatch(Call& call) {
  // Inside EXEC the watches have done their job, and they end with it.
  if (!call.client.multi.open()) call.client.multi.Unwatch();
  call.reply.Ok();
}

constexpr uint16_t kControl = kNoScript | kNotQueued | kSteers;

constexpr Command kCommands[] = {
    {"discard", 1, kControl, kNoKeys, Discard, "Drops the queued commands."},
    {"exec", 1, kNoScript | kNotQueued, kNoKeys, Exec, "Runs the queued commands atomically."},
    {"multi", 1, kControl, kNoKeys, Begin, "Starts to queue commands for EXEC."},
    {"unwatch", 1, kNoScript | kSteers, kNoKeys, Unwatch, "Forgets the watched keys."},
    {"watch", -2, kControl, kAllKeys, Watch, "Stops EXEC if these keys change."},
};

}  // namespace

std::span<const Command> TransactionCommands() { return kCommands; }

}  // namespace once::resp
