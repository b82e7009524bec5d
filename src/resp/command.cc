#include "resp/command.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"

namespace once::resp {
namespace {

// Open addressing over a hash of three letters and the length, which is cheap and spreads the
// names well enough. Clients cannot lengthen a probe, since they add nothing to it.
class Table {
 public:
  Table() {
    for (const std::span<const Command> group : {
             ConnectionCommands(),
             DatabaseCommands(),
             HashCommands(),
             KeyCommands(),
             PubSubCommands(),
             ScriptCommands(),
             RequestCommands(),
             ServerCommands(),
             SetCommands(),
             StringCommands(),
             TokenCommands(),
             TransactionCommands(),
         }) {
      for (const Command& command : group) {
        all_.push_back(&command);
        slots_[SlotOf(command.name)] = &command;
      }
    }
  }

  const Command* Find(std::string_view name) const {
    return name.empty() ? nullptr : slots_[SlotOf(name)];
  }
  std::span<const Command* const> all() const { return all_; }

 private:
  static constexpr size_t kSlots = 1024;

  // The slot that has `name`, or the empty one where it would go.
  size_t SlotOf(std::string_view name) const {
    const auto letter = [&](size_t i) { return static_cast<size_t>(name[i]) & 0x1f; };
    size_t slot = (letter(0) * 33 + letter(name.size() / 2)) * 33 + letter(name.size() - 1) +
                  name.size() * 131;
    for (slot %= kSlots; slots_[slot] != nullptr; slot = (slot + 1) % kSlots) {
      if (Is(name, slots_[slot]->name)) break;
    }
    return slot;
  }

  std::array<const Command*, kSlots> slots_ = {};
  std::vector<const Command*> all_;
};

const Table& TheTable() {
  static const Table& table = *new Table;  // Never destroyed: threads may outlive main.
  return table;
}

void Help(Call& call) {
  const std::span<const Command> subcommands = TheTable().Find(call.args[0])->subcommands;
  call.reply.Array(subcommands.size());
  for (const Command& subcommand : subcommands) {
    std::string name = absl::AsciiStrToUpper(std::string(subcommand.name));
    std::ranges::replace(name, '|', ' ');
    call.reply.Status(Join({name, ": ", subcommand.summary}));
  }
}

// Every command with subcommands has this one too, since Redis's error for an unknown one says so.
constexpr Command kHelp = {"help", 2, 0, kNoKeys, Help, "Lists the subcommands."};

}  // namespace

std::span<const Command* const> AllCommands() { return TheTable().all(); }

const Command* FindCommand(Args args) {
  const Command* const command = TheTable().Find(args[0]);
  if (command == nullptr || command->subcommands.empty() || args.size() == 1) return command;
  for (const Command& subcommand : command->subcommands) {
    if (Is(args[1], subcommand.name.substr(command->name.size() + 1))) return &subcommand;
  }
  return Is(args[1], kHelp.name) ? &kHelp : nullptr;
}

}  // namespace once::resp
