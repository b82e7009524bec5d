// The checks of arguments that every interface shares. Each error is `kInvalidArgument`, and names
// the argument but never quotes it.

#ifndef ONCE_RULES_CHECKS_H_
#define ONCE_RULES_CHECKS_H_

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "rules/spaces.h"

namespace once::internal {

inline constexpr Millis kMaxTtlMs = Millis{1000} * 366 * 24 * 3600 * 1000;  // 1,000 years.

[[gnu::cold]] inline absl::Status BadArgument(std::string_view name, std::string_view problem) {
  return absl::InvalidArgumentError(std::string(name).append(" ").append(problem));
}

inline absl::Status CheckTtl(std::string_view name, Millis ttl) {
  if (ttl <= 0) return BadArgument(name, "must be greater than zero");
  if (ttl > kMaxTtlMs) return BadArgument(name, "exceeds the limit of 1,000 years");
  return absl::OkStatus();
}

// The same for a TTL that is empty if the entry is to last for ever.
inline absl::Status CheckTtl(std::optional<std::chrono::milliseconds> ttl) {
  return ttl ? CheckTtl("TTL", ttl->count()) : absl::OkStatus();
}
inline Millis TtlMs(std::optional<std::chrono::milliseconds> ttl) {
  return ttl ? ttl->count() : kNever;
}

// For a key, an owner or anything else that names something.
inline absl::Status CheckName(std::string_view name, std::string_view text) {
  if (text.empty()) return BadArgument(name, "must not be empty");
  if (text.size() > kMaxKeyBytes) return BadArgument(name, "exceeds the limit of 64 KiB");
  return absl::OkStatus();
}

inline absl::Status CheckValue(std::string_view name, std::string_view text) {
  if (text.size() > kMaxValueBytes) return BadArgument(name, "exceeds the limit of 64 MiB");
  return absl::OkStatus();
}

inline absl::Status CheckIssue(std::string_view owner, Millis ttl) {
  if (absl::Status status = CheckName("owner", owner); !status.ok()) return status;
  return CheckTtl("TTL", ttl);
}

}  // namespace once::internal

#endif  // ONCE_RULES_CHECKS_H_
