// ONCE.ADMIN, through which once-admin makes its passes over a store. Each call does one short page
// of a pass, and answers an array that starts with the next cursor and with how many thousandths of
// the pass are done. The first and the last cursor are 0.
//
// No subcommand touches a file or shows an unspent token. Each commits in steps of its own, so none
// can be part of a transaction or a script, and one that fails may have done part of its page.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "absl/hash/hash.h"
#include "durable/backup.h"
#include "engine/adoption.h"
#include "engine/sweeps.h"
#include "resp/client.h"
#include "resp/command.h"
#include "resp/commands/rules.h"

namespace once::resp {
namespace {

using internal::Engine;
using internal::Purge;
using internal::Space;
using std::string_view;

// Repeats `step` for one page, and starts a reply of `elements` more. False after an error reply.
bool RunPage(Call& call, size_t elements, auto step) {
  constexpr int kStepsInPage = 8;
  const std::optional<int64_t> first = ParseInteger(call.args[2]);
  if (!first || *first < 0) {
    call.reply.Error("ERR invalid cursor");
    return false;
  }
  auto cursor = static_cast<uint64_t>(*first);
  for (int left = kStepsInPage; left > 0; --left) {
    const absl::StatusOr<uint64_t> next = step(call.transaction.engine(), cursor);
    if (!Passes(call, next.status())) return false;
    cursor = *next;
    if (cursor == 0) break;
  }
  call.reply.Array(2 + elements);
  call.reply.Integer(static_cast<int64_t>(cursor));
  call.reply.Integer(ThousandthsAt(call.transaction.engine(), cursor));
  return true;
}

string_view KindOf(Space space) {
  if (space == internal::kTokenSpace) return "tokens";
  if (space == internal::kRequestSpace) return "requests";
  if (space == internal::kRecordSpace) return "records";
  if (space == internal::kLockSpace) return "locks";
  if (space == internal::kCodeSpace) return "codes";
  return space >= internal::kTicketSpace ? "tickets" : "keys";
}

// TOP cursor. Answers with a kind, a group, its entries and its bytes, for each group in the page.
void Top(Call& call) {
  struct Usage {
    int64_t entries = 0;
    int64_t bytes = 0;
  };
  using Group = std::pair<Space, std::string>;
  std::unordered_map<Group, Usage, absl::Hash<Group>> groups;
  Group name;
  const auto add = [&](Space space, string_view group, int64_t bytes) {
    name.first = space;
    name.second = group;
    Usage& usage = groups[name];
    ++usage.entries;
    usage.bytes += bytes;
  };
  const auto step = [&](Engine& engine, uint64_t at) { return MeasureStep(engine, at, add); };
  if (!RunPage(call, 1, step)) return;
  call.reply.Array(4 * groups.size());
  for (const auto& [group, usage] : groups) {
    const string_view kind = KindOf(group.first);
    const int database = static_cast<int>(group.first) - static_cast<int>(internal::Database(0));
    call.reply.Bulk(kind);
    call.reply.Bulk(kind == "keys" ? std::to_string(database) : group.second);
    call.reply.Integer(usage.entries);
    call.reply.Integer(usage.bytes);
  }
}

// PURGE cursor COUNT|DROP {SCOPE name | OWNER name | TOKENS}. Answers with the counts of a `Purge`.
void PurgePage(Call& call) {
  const Args args = call.args;
  const bool named = args.size() == 6 && (Is(args[4], "scope") || Is(args[4], "owner"));
  Purge purge{.of = Is(args[4], "scope") ? Purge::Of::kRequests : Purge::Of::kTokens,
              .dry_run = Is(args[3], "count")};
  if (!(named || (args.size() == 5 && Is(args[4], "tokens"))) ||
      !(purge.dry_run || Is(args[3], "drop"))) {
    return call.reply.Error(kSyntaxError);
  }
  if (named) {
    if (!Passes(call, internal::CheckName("name", args[5]))) return;
    purge.name = args[5];
  }
  const auto step = [&](Engine& engine, uint64_t at) {
    return PurgeStep(engine, at, purge, call.client.position);
  };
  if (!RunPage(call, 4, step)) return;
  for (const int64_t count : {purge.tokens, purge.done, purge.unknown, purge.running}) {
    call.reply.Integer(count);
  }
}

// ADOPT cursor prefix database. Answers with the counts of an `Adoption`, and the keys left.
void Adopt(Call& call) {
  const int64_t database = ParseInteger(call.args[4]).value_or(-1);
  if (database < 0 || database >= internal::kDatabases) {
    return call.reply.Error("ERR DB index is out of range");
  }
  internal::Adoption adoption{.prefix = call.args[3], .database = static_cast<int>(database)};
  const auto step = [&](Engine& engine, uint64_t at) {
    return AdoptStep(engine, at, adoption, call.client.position);
  };
  if (!RunPage(call, 5, step)) return;
  for (const int64_t count :
       {adoption.moved, adoption.voided, adoption.elsewhere, adoption.foreign}) {
    call.reply.Integer(count);
  }
  call.reply.Array(adoption.left.size());
  for (const std::string& key : adoption.left) call.reply.Bulk(key);
}

// BACKUP cursor. Answers with effects. The connection keeps the place, so a cursor is only 0 or 1.
void BackupPage(Call& call) {
  // Any failure ends the backup, which thus never goes on without a page that was lost.
  std::shared_ptr<internal::Backup> backup = std::move(call.client.backup);
  if (call.args[2] == "0") {
    backup.reset();
    auto started = internal::Backup::Start(call.transaction.engine());
    if (!Passes(call, started.status())) return;
    backup = *std::move(started);
  } else if (call.args[2] != "1" || backup == nullptr) {
    return call.reply.Error("ERR invalid cursor");
  }
  const absl::StatusOr<std::string> page = backup->NextPage(call.client.position);
  if (!Passes(call, page.status())) return;
  call.reply.Array(3);
  call.reply.Integer(backup->done() ? 0 : 1);
  call.reply.Integer(ThousandthsAt(call.transaction.engine(), backup->cursor()));
  call.reply.Bulk(*page);
  if (!backup->done()) call.client.backup = std::move(backup);
}

constexpr Command kSubcommands[] = {
    {"once.admin|adopt", 5, kAlone | kWrite, kNoKeys, Adopt,
     "Moves a page of what redis:// clients stored into the server's own state."},
    {"once.admin|backup", 3, kAlone | kReadOnly, kNoKeys, BackupPage, "Gives a page of a backup."},
    {"once.admin|purge", -5, kAlone | kWrite, kNoKeys, PurgePage,
     "Counts or drops a page of a scope's requests, an owner's tokens or all tokens."},
    {"once.admin|top", 3, kAlone | kReadOnly, kNoKeys, Top,
     "Says what takes the memory in a page of the store."},
};

constexpr Command kCommands[] = {
    {"once.admin", -2, 0, kNoKeys, nullptr, "Serves once-admin.", kSubcommands},
};

}  // namespace

std::span<const Command> AdminCommands() { return kCommands; }

}  // namespace once::resp
