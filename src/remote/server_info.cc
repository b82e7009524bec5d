#include "remote/server_info.h"

#include <optional>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "remote/text.h"

namespace once::remote {
namespace {

constexpr int kOldestMajorVersion = 7;  // For PEXPIRETIME.

// With the default settings, a replica stands for election until it has been without its primary
// for 11 node timeouts and a ping period, which is 175 s.
constexpr std::int64_t kCandidacySeconds = 180;

// Each replica has a line such as "slave0:ip=10.0.0.6,port=6379,state=online,offset=14,lag=0".
ReplicaCounts CountReplicas(const InfoFields& fields) {
  ReplicaCounts counts;
  for (;; ++counts.attached) {
    const auto line = fields.find(absl::StrCat("slave", counts.attached));
    if (line == fields.end()) return counts;
    if (line->second.find(",state=online,") == std::string::npos) continue;
    ++counts.online;
    if (NumberIn(line->second, "offset") > 0) ++counts.acking;
  }
}

Candidacy CandidacyOf(InfoFields& fields) {
  // The field is absent while the link is up, and -1 if the link has never been up.
  const auto down = ParseNumber<std::int64_t>(fields["master_link_down_since_seconds"]);
  if (!down) return fields["loading"] == "1" ? Candidacy::kNone : Candidacy::kCurrent;
  return *down < 0 || *down > kCandidacySeconds ? Candidacy::kNone : Candidacy::kStale;
}

}  // namespace

InfoFields ParseInfo(std::string_view text) {
  InfoFields fields;
  for (const absl::string_view line : absl::StrSplit(Piece(text), "\r\n")) {
    const std::size_t colon = line.find(':');
    if (colon == absl::string_view::npos) continue;
    fields.emplace(std::string(line.substr(0, colon)), std::string(line.substr(colon + 1)));
  }
  return fields;
}

std::int64_t NumberIn(std::string_view value, std::string_view name) {
  for (const absl::string_view piece : absl::StrSplit(Piece(value), ',')) {
    const std::string_view pair(piece.data(), piece.size());
    if (pair.starts_with(name) && pair.substr(name.size()).starts_with('=')) {
      return ParseNumber<std::int64_t>(pair.substr(name.size() + 1)).value_or(0);
    }
  }
  return 0;
}

absl::StatusOr<ServerInfo> ReadServerInfo(std::string_view text) {
  InfoFields fields = ParseInfo(text);
  const std::string_view version = fields["redis_version"];
  if (ParseNumber<int>(version.substr(0, version.find('.'))).value_or(0) < kOldestMajorVersion) {
    return absl::FailedPreconditionError("the server must be Valkey, or Redis 7.0 or later");
  }
  const std::string_view policy = fields["maxmemory_policy"];
  if (policy != "noeviction") {
    return absl::FailedPreconditionError(absl::StrCat(
        "the server may evict keys, which would let a duplicate run; its maxmemory-policy is ",
        policy.empty() ? "not reported" : absl::CHexEscape(Piece(policy.substr(0, 40))),
        " and must be noeviction"));
  }
  const ServerInfo info = {.in_cluster = fields["cluster_enabled"] == "1",
                           .primary = fields["role"] != "slave",
                           .replicas = CountReplicas(fields),
                           .candidacy = CandidacyOf(fields)};
  if (!info.in_cluster && !info.primary) {
    return absl::UnavailableError("the server is a replica; connect to its primary");
  }
  return info;
}

}  // namespace once::remote
