#include "remote/server_info.h"

#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "remote/text.h"

namespace once::remote {
namespace {

constexpr int kOldestMajorVersion = 7;  // For PEXPIRETIME.

// Empty if there is no such field. No field is on the first line, which is a heading.
std::string_view Field(std::string_view text, const char* name) {
  const std::string start = absl::StrCat("\n", name, ":");
  const std::size_t at = text.find(start);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + start.size());
  return text.substr(0, text.find_first_of("\r\n"));
}

}  // namespace

absl::StatusOr<ServerInfo> ReadServerInfo(std::string_view text) {
  const std::string_view version = Field(text, "redis_version");
  if (ParseNumber<int>(version.substr(0, version.find('.'))).value_or(0) < kOldestMajorVersion) {
    return absl::FailedPreconditionError("the server must be Valkey, or Redis 7.0 or later");
  }
  const std::string_view policy = Field(text, "maxmemory_policy");
  if (policy != "noeviction") {
    return absl::FailedPreconditionError(absl::StrCat(
        "the server may evict keys, which would let a duplicate run; its maxmemory-policy is ",
        policy.empty() ? "not reported" : absl::CHexEscape(Piece(policy.substr(0, 40))),
        " and must be noeviction"));
  }
  ServerInfo info = {.in_cluster = Field(text, "cluster_enabled") == "1"};
  if (!info.in_cluster && Field(text, "role") == "slave") {
    return absl::UnavailableError("the server is a replica; connect to its primary");
  }
  // Each replica has a line such as "slave0:ip=10.0.0.6,port=6379,state=online,offset=14,lag=0".
  constexpr std::string_view kOnline = ",state=online,";
  for (std::size_t at = 0; (at = text.find(kOnline, at)) != std::string_view::npos; ++at) {
    ++info.replicas;
  }
  return info;
}

}  // namespace once::remote
