#include "import/survey.h"

#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "import/report.h"
#include "store/spaces.h"

namespace once::importer {
namespace {

void PrintMissingCommands(Server& from, Server& to) {
  constexpr std::string_view kPrefix = "cmdstat_";
  for (const auto& [field, line] : from.Info("commandstats")) {
    if (!field.starts_with(kPrefix)) continue;
    const std::string command = field.substr(kPrefix.size());
    if (to.HasCommand(command)) continue;
    absl::PrintF("unsupported command: %s, called %d times\n", command, NumberIn(line, "calls"));
  }
}

// Each of these would seem to hold fewer keys than it stands for, or none.
void RefuseWhatCannotBeRead(Fields& info) {
  // Redis's name for it, and Valkey's.
  if (info["redis_mode"] == "sentinel" || info["server_mode"] == "sentinel") {
    Fail("FROM is a Sentinel, which holds no keys. Name the primary that it watches");
  }
  if (info["loading"] == "1") Fail("FROM is still loading its data. Wait until it has finished");
  if (info["cluster_enabled"] == "1" && info["role"] == "slave") {
    Fail("FROM is a replica in a cluster. Import each primary in turn, with --merge");
  }
}

void PrintWarnings(Fields& info) {
  if (info["cluster_enabled"] == "1") {
    absl::PrintF("warning: FROM is one node of a cluster, and holds only its share of the keys\n");
  }
  if (info["role"] == "slave") {
    absl::PrintF("warning: FROM is a replica, and may lack its primary's last writes\n");
  }
  // Replies count towards its memory, and a key evicted before it is copied is missed by no check.
  if (std::atoll(info["maxmemory"].c_str()) > 0 && info["maxmemory_policy"] != "noeviction") {
    absl::PrintF("warning: FROM may evict keys while it is read; first set its maxmemory to 0\n");
  }
}

}  // namespace

Survey TakeSurvey(Server& from, Server& to) {
  Fields info = from.Info("default");
  RefuseWhatCannotBeRead(info);
  PrintWarnings(info);
  PrintMissingCommands(from, to);

  Survey survey{.cluster_node = info["cluster_enabled"] == "1"};
  std::vector<int> databases;
  for (const auto& [database, line] : from.Databases()) {
    const int64_t keys = NumberIn(line, "keys");
    if (database >= internal::kDatabases) {
      absl::PrintF("unsupported database: %d, with %d keys\n", database, keys);
      survey.unsupported_keys += keys;
      continue;
    }
    databases.push_back(database);
    survey.keys += keys;
    // Redis's name for them, and Valkey's.
    survey.hashes_with_field_ttls +=
        NumberIn(line, "subexpiry") + NumberIn(line, "keys_with_volatile_items");
  }

  Progress progress("surveying", survey.keys);
  for (const int database : databases) {
    std::map<std::string, int64_t> counts;
    from.Select(database);
    from.Scan([&](Keys keys) {
      for (const std::string& type : from.Types(keys)) ++counts[type];
      progress.Add(std::ssize(keys));
    });
    counts.erase("none");
    for (const auto& [type, count] : counts) {
      const bool supported = Entry::Copyable(Entry::TypeNamed(type));
      absl::PrintF("%s: %s, %d keys in database %d\n", supported ? "to copy" : "unsupported type",
                   type, count, database);
      if (!supported) survey.unsupported_keys += count;
    }
  }
  if (survey.hashes_with_field_ttls > 0) {
    absl::PrintF("unsupported: TTLs on fields, in %d hashes\n", survey.hashes_with_field_ttls);
  }
  return survey;
}

}  // namespace once::importer
