// CONFIG, and the settings that can change while the server runs.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "resp/command.h"
#include "resp/glob.h"
#include "resp/size.h"
#include "resp/worker.h"

namespace once::resp {
namespace {

// An error's message says what is wrong, and never quotes the value.
using Value = absl::StatusOr<int64_t>;

Value ReadInteger(std::string_view word, int64_t least, int64_t most) {
  const std::optional<int64_t> number = ParseInteger(word);
  if (!number) return absl::InvalidArgumentError("argument couldn't be parsed into an integer");
  if (*number >= least && *number <= most) return *number;
  return absl::InvalidArgumentError(
      absl::StrCat("argument must be between ", least, " and ", most, " inclusive"));
}

absl::Status NotTheServers() {
  return absl::PermissionDeniedError("the program that holds the store sets this limit");
}

Value ReadMaxMemory(Service& service, std::string_view word) {
  if (!service.settings().adjustable_limits) return NotTheServers();
  const std::optional<size_t> bytes = ParseSize(word);
  if (!bytes) return absl::InvalidArgumentError("argument must be a memory value");
  if (!service.engine().CanHaveMemoryLimit(*bytes)) {
    return absl::InvalidArgumentError("under ulimit -v, a limit this high needs a restart");
  }
  return static_cast<int64_t>(*bytes);
}

Value ReadMaxClients(Service& service, std::string_view word) {
  if (!service.settings().adjustable_limits) return NotTheServers();
  Value count = ReadInteger(word, 1, UINT32_MAX);
  const size_t most = service.settings().clients_that_fit();
  if (!count.ok() || std::cmp_less_equal(*count, most)) return count;
  return absl::InvalidArgumentError(absl::StrCat(
      "The operating system is not able to handle the specified number of clients, try with ",
      most));
}

struct LiveSetting {
  std::string_view name;
  int64_t (*get)(Service&);
  Value (*read)(Service&, std::string_view word);
  void (*set)(Service&, int64_t value);  // It cannot fail.
};

constexpr LiveSetting kLiveSettings[] = {
    {"maxclients", [](Service& s) { return static_cast<int64_t>(s.max_clients()); }, ReadMaxClients,
     [](Service& s, int64_t count) { s.set_max_clients(static_cast<size_t>(count)); }},
    {"maxmemory",
     [](Service& s) { return static_cast<int64_t>(s.engine().stats().max_memory_bytes); },
     ReadMaxMemory,
     [](Service& s, int64_t bytes) { s.engine().SetMemoryLimit(static_cast<size_t>(bytes)); }},
    {"slowlog-log-slower-than", [](Service& s) { return s.slow_log().threshold().count(); },
     [](Service&, std::string_view word) { return ReadInteger(word, -1, INT64_MAX); },
     [](Service& s, int64_t time) { s.slow_log().set_threshold(std::chrono::microseconds(time)); }},
    {"slowlog-max-len", [](Service& s) { return static_cast<int64_t>(s.slow_log().capacity()); },
     [](Service&, std::string_view word) { return ReadInteger(word, 0, INT64_MAX); },
     [](Service& s, int64_t count) { s.slow_log().SetCapacity(static_cast<size_t>(count)); }},
};

void Get(Call& call) {
  Service& service = call.worker.service();
  std::map<std::string, std::string> config = service.settings().config;
  for (const LiveSetting& setting : kLiveSettings) {
    config[std::string(setting.name)] = std::to_string(setting.get(service));
  }
  // By the name in lower case. Like Redis, the reply spells an exact name as the client did.
  std::map<std::string_view, std::pair<std::string_view, std::string_view>> found;
  for (const std::string_view word : call.args.subspan(2)) {
    if (word.size() > kPatternBytes) return call.reply.Error(kPatternTooLong);
    std::string pattern(word);
    std::ranges::transform(pattern, pattern.begin(), ToLower);
    for (const auto& [name, value] : config) {
      if (GlobMatches(pattern, name)) found.try_emplace(name, pattern == name ? word : name, value);
    }
  }
  call.reply.Map(found.size());
  for (const auto& [name, shown] : found) {
    call.reply.Bulk(shown.first);
    call.reply.Bulk(shown.second);
  }
}

void RefuseSetting(Call& call, std::string_view name, std::string_view why) {
  call.reply.Error(
      Join({"ERR CONFIG SET failed (possibly related to argument '", Excerpt(name), "') - ", why}));
}

void Set(Call& call) {
  if (call.args.size() % 2 != 0) return call.reply.Error(kSyntaxError);
  Service& service = call.worker.service();
  std::map<const LiveSetting*, int64_t> changes;
  for (Args rest = call.args.subspan(2); !rest.empty(); rest = rest.subspan(2)) {
    const std::string_view name = rest[0];
    const LiveSetting* const setting = std::ranges::find_if(
        kLiveSettings, [&](const LiveSetting& candidate) { return Is(name, candidate.name); });
    if (Is(name, "notify-keyspace-events")) {
      return RefuseSetting(call, name, "this server sends no keyspace notifications");
    }
    if (setting == std::end(kLiveSettings)) {
      return RefuseSetting(call, name,
                           "only maxmemory, maxclients, slowlog-log-slower-than and "
                           "slowlog-max-len can change while this server runs");
    }
    if (changes.contains(setting)) return RefuseSetting(call, name, "duplicate parameter");
    const Value value = setting->read(service, rest[1]);
    if (!value.ok()) return RefuseSetting(call, name, std::string(value.status().message()));
    changes[setting] = *value;
  }
  call.reply.Ok();
  const auto turn = service.TakeTurnToConfigure();
  for (const auto& [setting, value] : changes) setting->set(service, value);
}

void ResetStatistics(Call& call) {
  call.reply.Ok();
  call.worker.service().ResetStatistics();
}

constexpr Command kSubcommands[] = {
    {"config|get", -3, kNoScript, kNoKeys, Get, "Gives the settings that match patterns."},
    {"config|resetstat", 2, kAlone, kNoKeys, ResetStatistics, "Zeroes Redis's counters in INFO."},
    {"config|set", -4, kAlone, kNoKeys, Set, "Changes limits or the slow log, until a restart."},
};

constexpr Command kCommands[] = {
    {"config", -2, 0, kNoKeys, nullptr, "Reads and changes the settings.", kSubcommands},
};

}  // namespace

std::span<const Command> ConfigCommands() { return kCommands; }

}  // namespace once::resp
