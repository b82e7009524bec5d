// Commands on a whole database.

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>

#include "resp/client.h"
#include "resp/command.h"
#include "resp/commands/lookup.h"
#include "resp/glob.h"
#include "resp/unit.h"

namespace once::resp {
namespace {

struct ScanOptions {
  std::string_view pattern = "*";
  std::optional<std::string_view> type = {};
  size_t count = 10;
};

// Writes the keys from `cursor` on, after what `write_head` writes about the next cursor.
void ListKeys(Call& call, uint64_t cursor, const ScanOptions& options, auto write_head) {
  if (options.pattern.size() > kPatternBytes) return call.reply.Error(kPatternTooLong);
  std::string encoded;
  Reply keys(encoded, call.reply.protocol());
  size_t seen = 0;
  size_t listed = 0;
  const auto visit = [&](internal::Space, std::string_view key, const internal::Entry& entry) {
    ++seen;
    if (options.type && !Is(*options.type, TypeName(entry.type()))) return;
    if (!GlobMatches(options.pattern, key) || !call.unit.CheckSize(keys)) return;
    keys.Bulk(key);
    ++listed;
  };
  // There are enough steps to scan every shard of a small database in one call. The limit bounds
  // the work when the table is full of tokens or of other databases' keys.
  const size_t slots = std::clamp<size_t>(options.count, 32, 4096);
  size_t steps_left = 2048 + options.count / 2;
  do {
    if (!call.unit.ScanStep(call.client, cursor, slots, visit)) return;
  } while (cursor != 0 && seen < options.count && --steps_left > 0);
  write_head(cursor);
  call.reply.Array(listed);
  call.reply.Raw(encoded);
}

std::optional<uint64_t> ParseCursor(std::string_view word) {
  if (word.starts_with('+')) word.remove_prefix(1);
  uint64_t cursor = 0;
  const char* const end = word.data() + word.size();
  const auto [stop, error] = std::from_chars(word.data(), end, cursor);
  return error == std::errc() && stop == end ? std::optional(cursor) : std::nullopt;
}

void Scan(Call& call) {
  const std::optional<uint64_t> cursor = ParseCursor(call.args[1]);
  if (!cursor) return call.reply.Error("ERR invalid cursor");
  ScanOptions options;
  for (Args rest = call.args.subspan(2); !rest.empty(); rest = rest.subspan(2)) {
    if (rest.size() < 2) return call.reply.Error(kSyntaxError);
    if (Is(rest[0], "match")) {
      options.pattern = rest[1];
    } else if (Is(rest[0], "type")) {
      options.type = rest[1];
    } else if (Is(rest[0], "count")) {
      const std::optional<int64_t> count = ParseInteger(rest[1]);
      if (!count || *count < 1) return call.reply.Error(count ? kSyntaxError : kNotAnInteger);
      options.count = static_cast<size_t>(*count);
    } else {
      return call.reply.Error(kSyntaxError);
    }
  }
  ListKeys(call, *cursor, options, [&](uint64_t next) {
    call.reply.Array(2);
    call.reply.Bulk(std::to_string(next));
  });
}

void Keys(Call& call) {
  if (!call.unit.LockAll()) return;
  ListKeys(call, 0, {.pattern = call.args[1], .count = SIZE_MAX}, [](uint64_t) {});
}

void DbSize(Call& call) {
  if (!call.unit.LockAll()) return;
  const internal::Census census =
      call.transaction.engine().census(internal::Database(call.client.database()));
  call.reply.Integer(static_cast<int64_t>(census.entries));
}

void Flush(Call& call, int first, int last) {
  const Args mode = call.args.subspan(1);
  const bool async = !mode.empty() && Is(mode[0], "async");
  if (mode.size() > 1 || (mode.size() == 1 && !async && !Is(mode[0], "sync"))) {
    return call.reply.Error(kSyntaxError);
  }
  if (!call.unit.LockAll()) return;
  for (int number = first; number <= last; ++number) {
    call.unit.Clear(internal::Database(number), async);
  }
  call.reply.Ok();
}

void FlushDb(Call& call) { Flush(call, call.client.database(), call.client.database()); }

void FlushAll(Call& call) { Flush(call, 0, internal::kDatabases - 1); }

constexpr Command kCommands[] = {
    {"dbsize", 1, kReadOnly, kNoKeys, DbSize, "Counts the keys of the database."},
    {"flushall", -1, kWrite, kNoKeys, FlushAll, "Deletes the keys of every database."},
    {"flushdb", -1, kWrite, kNoKeys, FlushDb, "Deletes the keys of the database."},
    {"keys", 2, kReadOnly, kNoKeys, Keys, "Gives all the keys that match a pattern."},
    {"scan", -2, kReadOnly, kNoKeys, Scan, "Gives a page of the keys."},
};

}  // namespace

std::span<const Command> DatabaseCommands() { return kCommands; }

}  // namespace once::resp
