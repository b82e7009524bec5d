// status and top: what a store holds.

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/hash/hash.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "programs/once-admin/commands.h"
#include "programs/once-admin/target.h"

namespace once::admin {
namespace {

struct Usage {
  void Add(const Usage& more) {
    entries += more.entries;
    bytes += more.bytes;
  }

  std::int64_t entries = 0;
  std::int64_t bytes = 0;
};

// A kind, and an owner, a scope, a purpose or a database.
using Group = std::pair<std::string, std::string>;

// Adds up the groups in bounded memory, however many there are. When it has too many, it forgets
// the smaller half, so a group's figures may be too low by at most `error_bytes`.
class Ranking {
 public:
  void Add(Group group, const Usage& usage) {
    constexpr std::size_t kMostBytes = std::size_t{64} << 20;
    const auto [place, added] = groups_.try_emplace(std::move(group));
    place->second.Add(usage);
    if (added) held_bytes_ += SizeOf(place->first);
    if (held_bytes_ > kMostBytes) ForgetSmallerHalf();
  }

  [[nodiscard]] std::vector<std::pair<Group, Usage>> Largest(std::size_t count) const {
    std::vector<std::pair<Group, Usage>> largest(std::min(count, groups_.size()));
    const auto before = [](const auto& left, const auto& right) {
      return std::tie(right.second.bytes, left.first) < std::tie(left.second.bytes, right.first);
    };
    std::partial_sort_copy(groups_.begin(), groups_.end(), largest.begin(), largest.end(), before);
    return largest;
  }

  [[nodiscard]] std::int64_t error_bytes() const { return error_bytes_; }

 private:
  static std::size_t SizeOf(const Group& group) {
    return sizeof(Group) + sizeof(Usage) + group.second.size();
  }

  void ForgetSmallerHalf() {
    std::vector<std::int64_t> sizes;
    sizes.reserve(groups_.size());
    for (const auto& [group, usage] : groups_) sizes.push_back(usage.bytes);
    const auto median = sizes.begin() + std::ssize(sizes) / 2;
    std::ranges::nth_element(sizes, median);
    error_bytes_ += *median;
    std::erase_if(groups_, [&](const auto& item) { return item.second.bytes <= *median; });
    held_bytes_ = 0;
    for (const auto& [group, usage] : groups_) held_bytes_ += SizeOf(group);
  }

  std::unordered_map<Group, Usage, absl::Hash<Group>> groups_;
  std::size_t held_bytes_ = 0;
  std::int64_t error_bytes_ = 0;
};

Field NameOf(const Group& group) {
  const auto& [kind, name] = group;
  if (kind == "keys") return {"database", Value::Number(ParseCount("database", name))};
  if (kind == "requests") return {"scope", Value::Quoted(name)};
  if (kind != "tokens") return {"purpose", Value::Quoted(name)};
  // A token keeps an owner of over 8 bytes only as a hash of 8. Either form works in a purge.
  if (name.size() < 8 || std::ranges::all_of(name, absl::ascii_isprint)) {
    return {"owner", Value::Quoted(name)};
  }
  return {"owner_hash", Value::Words(absl::BytesToHexString(name))};
}

void AddUsage(Report& report, Row row, const Usage& usage) {
  row.push_back({"entries", Value::Number(usage.entries)});
  row.push_back({"bytes", Value::Bytes(usage.bytes)});
  report.AddRow(row);
}

}  // namespace

Verdict ShowStatus(const Arguments& arguments, Report& report) {
  const Target target(arguments);
  const Stats stats = target.store().stats();
  // Any store that answers has a limit.
  if (stats.max_memory_bytes == 0) Must(stats.write_status);
  absl::Status health = stats.write_status;
  health.Update(stats.compaction_status);

  const auto count = [&](std::string_view name, std::uint64_t number) {
    report.Add(name, Value::Number(static_cast<std::int64_t>(number)));
  };
  const auto size = [&](std::string_view name, std::uint64_t bytes) {
    report.Add(name, Value::Bytes(static_cast<std::int64_t>(bytes)));
  };
  report.Add("healthy", Value::Flag(health.ok()));
  if (!health.ok()) report.Add("problem", Value::Words(std::string(health.message())));
  report.Add("writable", Value::Flag(stats.write_status.ok()));
  report.Add("serving", Value::Flag(!target.stopped()));
  report.Add("durable", Value::Flag(stats.durable));
  count("tokens", stats.tokens);
  count("requests", stats.requests);
  count("unknown_requests", stats.unknown_requests);
  count("oldest_unknown_age_ms", stats.oldest_unknown_age.count());
  count("tickets", stats.tickets);
  count("codes", stats.codes);
  count("keys", stats.keys);
  count("records", stats.records);
  count("locks", stats.locks);
  size("memory_bytes", stats.memory_bytes);
  // A folder does not record the limit under which its program runs.
  if (!target.stopped()) size("max_memory_bytes", stats.max_memory_bytes);
  size("disk_bytes", stats.disk_bytes);
  return health.ok() ? kFine : kNeedsAttention;
}

Verdict ShowTop(const Arguments& arguments, Report& report) {
  const std::int64_t limit = arguments.Number("--limit", 20);
  std::map<std::string, Usage> kinds;
  Ranking ranking;
  Target(arguments).Sweep("measuring", "TOP", {}, [&](const remote::Reply& page) {
    const remote::ReplyView rows = page[2];
    for (std::size_t i = 0; i < rows.size(); i += 4) {
      Group group(rows[i].text().value_or(""), rows[i + 1].text().value_or(""));
      const Usage usage{NumberAt(rows, i + 2), NumberAt(rows, i + 3)};
      kinds[group.first].Add(usage);
      if (!group.second.empty()) ranking.Add(std::move(group), usage);
    }
  });

  report.BeginList("kinds");
  for (const auto& [kind, usage] : kinds) AddUsage(report, {{"kind", Value::Words(kind)}}, usage);
  report.BeginList("largest");
  for (const auto& [group, usage] : ranking.Largest(limit)) {
    AddUsage(report, {{"kind", Value::Words(group.first)}, NameOf(group)}, usage);
  }
  if (ranking.error_bytes() > 0) report.Add("may_be_low_by", Value::Bytes(ranking.error_bytes()));
  return kFine;
}

}  // namespace once::admin
