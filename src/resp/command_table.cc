#include "resp/command_table.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "resp/worker.h"

namespace once::resp {
namespace {

constexpr std::span<const Command> (*kGroups[])() = {
    AdminCommands,       BlockingCommands,   ConditionalStringCommands,
    ConfigCommands,      ConnectionCommands, CredentialCommands,
    DatabaseCommands,    DiagnosticCommands, HashCommands,
    KeyCommands,         ListCommands,       LockCommands,
    NativeCommands,      PubSubCommands,     RecordCommands,
    ReplicationCommands, RequestCommands,    ScanCommands,
    ServerCommands,      SetCommands,        SortedRangeCommands,
    SortedSetCommands,   StringCommands,     TokenCommands,
    TransactionCommands};

// The other commands of Redis 8.8 and Valkey 9.1, starting with those of script/. A star stands for
// any ending.
constexpr const char* kOtherNames =
    "eval eval_ro evalsha evalsha_ro script "
    "acl arcount ardel ardelrange arget argetrange argrep arinfo arinsert arlastitems arlen "
    "armget armset arnext arop arring arscan arseek arset asking bgrewriteaof bgsave bitcount "
    "bitfield bitfield_ro bitop bitpos blmove blmpop brpoplpush bzmpop bzpopmax "
    "bzpopmin cluster clusterscan commandlog copy debug dump failover fcall fcall_ro function "
    "geoadd geodist geohash geopos georadius georadius_ro georadiusbymember georadiusbymember_ro "
    "geosearch geosearchstore getbit hexpire hexpireat hexpiretime hgetdel hgetex hotkeys "
    "hpersist hpexpire hpexpireat hpexpiretime hpttl hrandfield hsetex httl increx lastsave "
    "latency lcs linsert lmove lmpop lolwut lpos lpushx migrate module monitor move msetex "
    "object pfadd pfcount pfdebug pfmerge pfselftest psync randomkey readwrite replconf replicaof "
    "restore restore-asking rpoplpush rpushx save sdiff sdiffstore setbit setrange sinter "
    "sintercard sinterstore slaveof smove sort sort_ro spublish srandmember ssubscribe substr "
    "sunion sunionstore sunsubscribe swapdb sync trimslots vadd vcard vdim vemb vgetattr vinfo "
    "vismember vlinks vrandmember vrange vrem vsetattr vsim xack xackdel xadd xautoclaim xcfgset "
    "xclaim xdel xdelex xgroup xidmprecord xinfo xlen xnack xpending xrange xread xreadgroup "
    "xrevrange xsetid xtrim zdiff zdiffstore zinter zintercard zinterstore zlexcount zmpop "
    "zrandmember zrangebylex zrangestore zremrangebylex zrevrangebylex zunion zunionstore bf.* "
    "cf.* cms.* ft.* json.* tdigest.* topk.* ts.* ";

void Help(Call& call) {
  const std::span<const Command> subcommands =
      call.worker.service().commands().Find(call.args.first(1))->subcommands;
  call.reply.Array(subcommands.size());
  for (const Command& subcommand : subcommands) {
    std::string name = absl::AsciiStrToUpper(std::string(subcommand.name));
    std::ranges::replace(name, '|', ' ');
    call.reply.Status(Join({name, ": ", subcommand.summary}));
  }
}

// Every command with subcommands has this one too, since Redis's error for an unknown one says so.
constexpr Command kHelp = {"help", 2, 0, kNoKeys, Help, "Lists the subcommands."};

// Out of line, so that finding a plain command saves fewer registers.
[[gnu::noinline]] const Command* FindSubcommand(const Command& command, std::string_view word) {
  for (const Command& subcommand : command.subcommands) {
    if (Is(word, subcommand.name.substr(command.name.size() + 1))) return &subcommand;
  }
  return Is(word, kHelp.name) ? &kHelp : nullptr;
}

}  // namespace

CommandTable::CommandTable(std::span<const Command> more, const Renames& renames) {
  const auto add = [this](std::span<const Command> group) {
    for (const Command& command : group) commands_.push_back({std::string(command.name), &command});
  };
  for (const auto group : kGroups) add(group());
  add(more);
  FillSlots();
  for (const auto& [from, to] : renames) Rename(from, to).IgnoreError();
}

absl::Status CommandTable::Rename(std::string_view from, std::string_view to) {
  const Named* const found = FindName(from);
  if (found == nullptr) {
    // Ignoring this line would leave the command open under the name that an earlier line gave it.
    const auto is_it = [&](const Named& named) { return Is(from, named.command->name); };
    if (std::ranges::any_of(commands_, is_it)) {
      return absl::InvalidArgumentError("that command has been renamed already");
    }
    if (!KnownCommandName(from).empty()) return absl::OkStatus();
    return absl::InvalidArgumentError("there is no such command");
  }
  if (const Named* const rival = FindName(to); rival != nullptr && rival != found) {
    return absl::InvalidArgumentError("another command has the new name");
  }
  const auto named = commands_.begin() + (found - commands_.data());
  named->name = absl::AsciiStrToLower(std::string(to));
  if (to.empty()) commands_.erase(named);
  FillSlots();
  return absl::OkStatus();
}

// Open addressing over a hash of three letters and the length, which is cheap and spreads the
// names well enough. Clients cannot lengthen a probe, since they add nothing to the table.
inline size_t CommandTable::SlotOf(std::string_view name) const {
  const auto letter = [&](size_t i) { return static_cast<size_t>(name[i]) & 0x1f; };
  size_t slot =
      (letter(0) * 33 + letter(name.size() / 2)) * 33 + letter(name.size() - 1) + name.size() * 131;
  for (slot %= kSlots; slots_[slot] != nullptr; slot = (slot + 1) % kSlots) {
    if (Is(name, slots_[slot]->name)) break;
  }
  return slot;
}

inline const CommandTable::Named* CommandTable::FindName(std::string_view name) const {
  return name.empty() ? nullptr : slots_[SlotOf(name)];
}

void CommandTable::FillSlots() {
  slots_ = {};
  for (const Named& named : commands_) slots_[SlotOf(named.name)] = &named;
}

const Command* CommandTable::Find(Args args) const {
  const Named* const named = FindName(args[0]);
  if (named == nullptr) return nullptr;
  const Command* const command = named->command;
  if (command->subcommands.empty() || args.size() == 1) return command;
  return FindSubcommand(*command, args[1]);
}

std::vector<const Command*> CommandTable::Listed() const {
  std::vector<const Command*> listed;
  for (const auto& [name, command] : commands_) {
    if (name == command->name) listed.push_back(command);
  }
  return listed;
}

std::string_view KnownCommandName(std::string_view word) {
  for (const auto group : kGroups) {
    for (const Command& command : group()) {
      if (Is(word, command.name)) return command.name;
    }
  }
  for (const absl::string_view piece : absl::StrSplit(kOtherNames, ' ', absl::SkipEmpty())) {
    const std::string_view name(piece.data(), piece.size());
    const size_t star = name.find('*');
    if (Is(word.substr(0, star), name.substr(0, star))) return name;
  }
  return {};
}

}  // namespace once::resp
