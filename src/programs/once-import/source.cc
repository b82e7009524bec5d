#include "programs/once-import/source.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "programs/once-import/report.h"
#include "remote/topology.h"
#include "rules/spaces.h"

namespace once::importer {
namespace {

std::vector<remote::Address> OwnersKnownTo(Server& node) {
  std::vector<remote::Address> owners(remote::kSlots);
  for (const remote::SlotRange& range : node.Slots()) {
    std::fill(owners.begin() + range.first, owners.begin() + range.last + 1, range.primary);
  }
  if (std::ranges::find(owners, remote::Address()) != owners.end()) {
    Fail("FROM: some of the cluster's slots have no primary, so their keys cannot be read");
  }
  return owners;
}

using remote::NumberIn;

void PrintMissingCommands(Server& from, Server& to) {
  constexpr std::string_view kPrefix = "cmdstat_";
  for (const auto& [field, line] : from.Info("commandstats")) {
    if (!field.starts_with(kPrefix)) continue;
    const std::string command = field.substr(kPrefix.size());
    if (to.HasCommand(command)) continue;
    absl::PrintF("unsupported command: %s, called %d times\n", command, NumberIn(line, "calls"));
  }
}

// Each of these servers would show only some of the deployment's keys, or none.
void RefuseWhatCannotBeRead(remote::InfoFields& info) {
  // Redis's name for it, and Valkey's.
  if (info["redis_mode"] == "sentinel" || info["server_mode"] == "sentinel") {
    Fail("FROM is a Sentinel, which holds no keys. Name the primary that it watches");
  }
  if (info["loading"] == "1") Fail("FROM is still loading its data. Wait until it has finished");
  if (info["cluster_enabled"] == "1" && info["role"] == "slave") {
    Fail("FROM is a replica in a cluster. Name a primary, or leave --merge out");
  }
}

void PrintWarnings(remote::InfoFields& info, bool whole_cluster) {
  if (info["cluster_enabled"] == "1" && !whole_cluster) {
    absl::PrintF("warning: --merge reads only this node of the cluster, with its share of keys\n");
  }
  if (info["role"] == "slave") {
    absl::PrintF("warning: FROM is a replica, and may lack its primary's last writes\n");
  }
  // Replies count towards its memory.
  if (std::atoll(info["maxmemory"].c_str()) > 0 && info["maxmemory_policy"] != "noeviction") {
    absl::PrintF("warning: FROM may evict keys while it is read; first set its maxmemory to 0\n");
  }
}

void SurveyOne(Server& from, Server& to, bool whole_cluster, Survey& survey) {
  remote::InfoFields info = from.Info("default");
  RefuseWhatCannotBeRead(info);
  PrintWarnings(info, whole_cluster);
  PrintMissingCommands(from, to);

  int64_t expected_keys = 0;
  std::vector<int> databases;
  for (const auto& [database, line] : from.Databases()) {
    const int64_t keys = NumberIn(line, "keys");
    if (database >= internal::kDatabases) {
      absl::PrintF("unsupported database: %d, with %d keys\n", database, keys);
      survey.unsupported_keys += keys;
      continue;
    }
    databases.push_back(database);
    expected_keys += keys;
    // Redis's name for them, and Valkey's.
    survey.hashes_with_field_ttls +=
        NumberIn(line, "subexpiry") + NumberIn(line, "keys_with_volatile_items");
  }

  survey.keys += expected_keys;
  Progress progress("surveying", expected_keys);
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
}

}  // namespace

Source::Source(const remote::Settings& settings, bool one_node) {
  const remote::Address& address = settings.url.address;
  Server named("FROM", address, settings);
  if (one_node || named.Info("cluster")["cluster_enabled"] != "1") {
    servers_.emplace(address, std::move(named));
  } else {
    owners_ = OwnersKnownTo(named);
    for (const remote::Address& owner : owners_) {
      servers_.try_emplace(owner, "FROM's primary " + owner.ToString(), owner, settings);
    }
    RefuseMovingSlots();
  }
  evictions_ = CountEvictions();
}

Server& Source::OwnerOf(std::string_view key) {
  return whole_cluster() ? servers_.at(owners_[remote::SlotOfKey(key)]) : servers_.begin()->second;
}

void Source::CheckThatNoKeyEscaped() {
  if (whole_cluster()) RefuseMovingSlots();
  if (const int64_t evicted = CountEvictions() - evictions_; evicted > 0) {
    Fail(absl::StrCat("FROM evicted ", evicted,
                      " keys while it was read, so both servers may lack claims. Before you import "
                      "again, set its maxmemory to 0"));
  }
}

void Source::RefuseMovingSlots() {
  for (auto& [address, server] : servers_) {
    if (server.MovesSlots()) server.FailAsMoving();
    for (const remote::SlotRange& range : server.Slots()) {
      const auto slots = std::span(owners_).subspan(range.first, range.last - range.first + 1);
      if (std::ranges::count(slots, range.primary) != std::ssize(slots)) server.FailAsMoving();
    }
  }
}

int64_t Source::CountEvictions() {
  int64_t sum = 0;
  for (auto& [address, server] : servers_) {
    sum += std::atoll(server.Info("stats")["evicted_keys"].c_str());
  }
  return sum;
}

Survey TakeSurvey(Source& from, Server& to) {
  Survey survey;
  for (auto& [address, server] : from.servers()) {
    if (from.whole_cluster()) absl::PrintF("primary %s:\n", address.ToString());
    SurveyOne(server, to, from.whole_cluster(), survey);
  }
  if (survey.hashes_with_field_ttls > 0) {
    absl::PrintF("unsupported: TTLs on fields, in %d hashes\n", survey.hashes_with_field_ttls);
  }
  return survey;
}

}  // namespace once::importer
