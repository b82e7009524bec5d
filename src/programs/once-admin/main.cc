#include <algorithm>
#include <csignal>
#include <cstdio>
#include <exception>
#include <span>
#include <string>
#include <string_view>

#include "programs/once-admin/commands.h"

namespace once::admin {
namespace {

constexpr char kUsage[] = R"(usage: once-admin STORE COMMAND [OPTION...]

STORE is a once://, onces:// or once+unix:// URL, or a store's own folder that is stopped or shared,
such as a server's once-data. ONCE_PASSWORD keeps a password off the command line.

  status                      health and counts
  top [--limit N]             the kinds, scopes, owners and purposes that take the memory
  purge WHAT [--dry-run]      drop --scope NAME's requests, or the tokens of --owner NAME, of
                              --owner-hash HEX, or --all-tokens
  adopt PREFIX [--database N] move what redis:// clients stored into the server's own state;
                              stop them first
  backup FILE                 copy the requests and keys to a new file, while the store serves

These also take a redis:// URL, with --key-prefix PREFIX if that is not "once:":
  unknown                     list every request that may or may not have taken effect
  inspect SCOPE KEY           show one request; with --response, its response too
  resolve SCOPE KEY FENCE retry
  resolve SCOPE KEY FENCE done RESPONSE
                              say what became of an unknown request; RESPONSE - reads the input

These take a folder that is not in use:
  check                       verify every file
  salvage                     make a damaged store open again
  restore FILE [--keep-keys PATTERN]...
                              make a new store from a backup; PATTERN names the keys that are claims

  --json                      print one JSON object
  --yes                       do not ask before a purge or a salvage
  --escaped                   names and responses have escapes such as \x00, as in the output
  --tls-ca-file FILE          trust these authorities in place of the system's
  --tls-cert-file FILE        present this certificate,
  --tls-key-file FILE         with this key
  --                          the words after this are not options

The exit status is 0 if all is well, 1 if the report needs attention, and 2 if the command failed.
)";

struct Command {
  std::string_view name;
  std::size_t fewest_operands;
  std::size_t most_operands;
  std::string_view flags;  // Each is followed by a space.
  Verdict (*run)(const Arguments&, Report&);
};

constexpr std::string_view kCommonFlags =
    "--json --yes --escaped --tls-ca-file --tls-cert-file --tls-key-file ";

constexpr Command kCommands[] = {
    {"status", 0, 0, "", ShowStatus},
    {"top", 0, 0, "--limit ", ShowTop},
    {"purge", 0, 0, "--scope --owner --owner-hash --all-tokens --dry-run ", Purge},
    {"adopt", 1, 1, "--database ", Adopt},
    {"backup", 1, 1, "", BackUp},
    {"unknown", 0, 0, "--key-prefix ", ListUnknown},
    {"inspect", 2, 2, "--key-prefix --response ", Inspect},
    {"resolve", 4, 5, "--key-prefix ", Resolve},
    {"check", 0, 0, "", Check},
    {"salvage", 0, 0, "", Salvage},
    {"restore", 1, 1, "--keep-keys ", Restore},
};

// Errors quote no operand, since a URL in the wrong place may hold a password.
const Command& FindCommand(const Arguments& arguments) {
  const auto* const command = std::ranges::find(kCommands, arguments.command, &Command::name);
  if (command == std::end(kCommands) || arguments.store.empty()) {
    throw Failure(
        "give a store and then a command, as in: once-admin once://127.0.0.1 status. "
        "--help lists the commands");
  }
  const std::size_t operands = arguments.operands.size();
  if (operands < command->fewest_operands || operands > command->most_operands) {
    throw Failure("wrong number of arguments for " + arguments.command + "; see --help");
  }
  const std::string accepted = std::string(kCommonFlags).append(command->flags);
  for (const auto& [flag, value] : arguments.flags) {
    if (accepted.find(flag + " ") == std::string::npos) {
      throw Failure(arguments.command + " does not take " + flag);
    }
  }
  return *command;
}

Verdict Run(std::span<char*> words) {
  const Arguments arguments = Arguments::Parse(words);
  if (arguments.Has("--help") || arguments.Has("--version")) {
    std::fputs(arguments.Has("--help") ? kUsage : "once-admin " ONCE_VERSION "\n", stdout);
    return kFine;
  }
  Report report(arguments.Has("--json"));
  const Verdict verdict = FindCommand(arguments).run(arguments, report);
  report.Finish();
  return verdict;
}

}  // namespace
}  // namespace once::admin

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files is then an error like a full disk.
  try {
    return once::admin::Run({argv + 1, argv + argc});
  } catch (const std::exception& failure) {
    const std::string text = once::admin::Value::Words(failure.what()).text;
    std::fprintf(stderr, "once-admin: %s\n", text.c_str());
    return once::admin::kFailed;
  }
}
