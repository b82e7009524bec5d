#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "resp/client.h"
#include "resp/command.h"
#include "resp/worker.h"

namespace once::resp {
namespace {

void Time(Call& call) {
  const int64_t microseconds = call.transaction.engine().clock().WallNanos() / 1000;
  call.reply.Array(2);
  call.reply.Bulk(std::to_string(microseconds / 1'000'000));
  call.reply.Bulk(std::to_string(microseconds % 1'000'000));
}

void Shutdown(Call& call) {
  const Args options = call.args.subspan(1);
  const auto count = [&](std::string_view option) {
    return std::ranges::count_if(options, [&](std::string_view word) { return Is(word, option); });
  };
  if (options.size() == 1 && count("abort") == 1) {
    return call.reply.Error("ERR No shutdown in progress.");
  }
  if (count("save") + count("nosave") + count("now") + count("force") != std::ssize(options) ||
      (count("save") > 0 && count("nosave") > 0)) {
    return call.reply.Error(kSyntaxError);
  }
  const auto& shutdown = call.worker.service().settings().shutdown;
  if (!shutdown) return call.reply.Error("ERR only the program that runs this server can stop it");
  // As in Redis, the only answer is that the connection closes.
  call.client.closing = true;
  shutdown();
}

// Takes "get" or "client|id".
const Command* FindByName(const CommandTable& table, std::string_view name) {
  const size_t bar = name.find('|');
  if (bar == std::string_view::npos) return table.Find({&name, 1});
  const std::string_view words[] = {name.substr(0, bar), name.substr(bar + 1)};
  const Command* const command = table.Find(words);
  return command != nullptr && Is(name, command->name) ? command : nullptr;
}

void WriteInfo(const Command& command, Reply& reply) {
  static constexpr std::pair<Flag, std::string_view> kFlagNames[] = {
      {kWrite, "write"},       {kReadOnly, "readonly"},      {kPublishes, "pubsub"},
      {kNoScript, "noscript"}, {kBlocks, "blocking"},        {kNoAuth, "no_auth"},
      {kNoMulti, "no_multi"},  {kCountedKeys, "movablekeys"}};
  reply.Array(10);
  reply.Bulk(command.name);
  reply.Integer(command.arity);
  reply.Set(static_cast<size_t>(std::ranges::count_if(
      kFlagNames, [&](const auto& flag) { return command.Has(flag.first); })));
  for (const auto& [flag, name] : kFlagNames) {
    if (command.Has(flag)) reply.Status(name);
  }
  reply.Integer(command.keys.first);
  reply.Integer(command.keys.last);
  reply.Integer(command.keys.step);
  reply.Set(0);  // ACL categories
  reply.Set(0);  // Tips
  reply.Set(0);  // Key specifications
  reply.Array(command.subcommands.size());
  for (const Command& subcommand : command.subcommands) WriteInfo(subcommand, reply);
}

// Writes a pair of a map.
void WriteDocs(const Command& command, Reply& reply) {
  reply.Bulk(command.name);
  reply.Map(command.subcommands.empty() ? 4 : 5);
  reply.Bulk("summary");
  reply.Bulk(command.summary);
  // redis-cli cannot show help without these three.
  reply.Bulk("since");
  reply.Bulk("0.1.0");
  reply.Bulk("group");
  reply.Bulk("generic");
  reply.Bulk("arguments");
  reply.Array(0);
  if (command.subcommands.empty()) return;
  reply.Bulk("subcommands");
  reply.Map(command.subcommands.size());
  for (const Command& subcommand : command.subcommands) WriteDocs(subcommand, reply);
}

// The commands named after the subcommand, with null for an unknown one; all if none is named.
std::vector<const Command*> Named(const Call& call) {
  const CommandTable& table = call.worker.service().commands();
  if (call.args.size() <= 2) return table.Listed();
  std::vector<const Command*> commands;
  for (const std::string_view name : call.args.subspan(2)) {
    commands.push_back(FindByName(table, name));
  }
  return commands;
}

void CommandInfo(Call& call) {
  const std::vector<const Command*> commands = Named(call);
  call.reply.Array(commands.size());
  for (const Command* command : commands) {
    command != nullptr ? WriteInfo(*command, call.reply) : call.reply.Null();
    if (!call.unit.CheckSize(call.reply)) return;
  }
}

void CommandDocs(Call& call) {
  std::vector<const Command*> commands = Named(call);
  std::erase(commands, nullptr);
  call.reply.Map(commands.size());
  for (const Command* command : commands) {
    WriteDocs(*command, call.reply);
    if (!call.unit.CheckSize(call.reply)) return;
  }
}

void CommandCount(Call& call) { call.reply.Integer(std::ssize(Named(call))); }

constexpr Command kCommandCommands[] = {
    {"command|count", 2, 0, kNoKeys, CommandCount, "Counts the commands."},
    {"command|docs", -2, 0, kNoKeys, CommandDocs, "Says what commands do."},
    {"command|info", -2, 0, kNoKeys, CommandInfo, "Gives the arity, flags and keys of commands."},
};

constexpr Command kCommands[] = {
    {"command", -1, 0, kNoKeys, CommandInfo, "Describes the commands.", kCommandCommands},
    {"info", -1, 0, kNoKeys, Info, "Gives the server's state and counters."},
    {"shutdown", -1, kAlone, kNoKeys, Shutdown, "Stops the server."},
    {"time", 1, 0, kNoKeys, Time, "Gives the wall clock's time."},
};

}  // namespace

std::span<const Command> ServerCommands() { return kCommands; }

}  // namespace once::resp
