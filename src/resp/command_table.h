// The commands of one server, under the names that it gives them.

#ifndef ONCE_RESP_COMMAND_TABLE_H_
#define ONCE_RESP_COMMAND_TABLE_H_

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "resp/command.h"
#include "resp/settings.h"

namespace once::resp {

class CommandTable {
 public:
  // The commands in commands/, and `more`. Applies `renames` in order, and skips any that Rename
  // refuses.
  explicit CommandTable(std::span<const Command> more, const Renames& renames = {});
  CommandTable(const CommandTable&) = delete;
  CommandTable& operator=(const CommandTable&) = delete;

  // As Redis's rename-command: an empty `to` removes the command. Renaming a Redis command that
  // this server lacks does nothing. An error shows neither name, since the new one is often a
  // secret.
  absl::Status Rename(std::string_view from, std::string_view to);

  // The row for `args`, which is not empty, in any letter case; the subcommand's row if there is
  // one. Null if the command or the subcommand is unknown. Does not check the arity.
  const Command* Find(Args args) const;

  // The commands that have not been renamed. COMMAND lists only these, to keep new names secret.
  std::vector<const Command*> Listed() const;

 private:
  struct Named {
    std::string name;  // In lower case.
    const Command* command;
  };

  static constexpr size_t kSlots = 1024;

  // The slot that has `name`, which is not empty, or else the vacant one where it would go.
  size_t SlotOf(std::string_view name) const;
  const Named* FindName(std::string_view name) const;
  void FillSlots();

  std::vector<Named> commands_;
  std::array<const Named*, kSlots> slots_ = {};
};

// The name in lower case, if `word` names a command of this server, of Redis or of Valkey, and
// otherwise nothing. All the commands of a module have one name, such as "json.*". The result
// never views `word`, so it is safe to keep and to log.
std::string_view KnownCommandName(std::string_view word);

}  // namespace once::resp

#endif  // ONCE_RESP_COMMAND_TABLE_H_
