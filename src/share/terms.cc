#include "share/terms.h"

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "api/protocol.h"
#include "journal/folder.h"
#include "journal/format.h"
#include "rules/checks.h"

namespace once::share {
namespace {

constexpr char kExclusiveUse[] = "once/share.ExclusiveUse";

using journal::Topic;

struct Term {
  Topic topic;
  const char* name;
  std::uint64_t number;
  const char* unit;  // Null unless the term is an option, which is 0 when it is not set.

  [[nodiscard]] std::string Show(std::uint64_t shown) const {
    if (unit == nullptr) return absl::StrCat(shown);
    return shown == 0 ? "unset" : absl::StrCat(shown, " ", unit);
  }
};

}  // namespace

absl::Status AgreeTerms(const Venue& venue, const Options& options) {
  const auto lifetime = options.unknown_request_lifetime.value_or(std::chrono::milliseconds(0));
  if (options.unknown_request_lifetime) {
    absl::Status status = internal::CheckTtl("unknown_request_lifetime", lifetime.count());
    if (!status.ok()) return status;
  }
  if (venue.board().Agree(Topic::kUse, static_cast<std::uint64_t>(journal::Use::kShared))) {
    return ExclusiveUseError(venue);
  }
  const Term terms[] = {
      // Any member must be able to serve any other, and to take over from it.
      {Topic::kProtocol, "the protocol's version", internal::kProtocolVersion, nullptr},
      {Topic::kFormat, "the data format's version", journal::kFormatVersion, nullptr},
      // A holder's files are private to its user, so nobody else could take over from it.
      {Topic::kUser, "the user id", geteuid(), nullptr},
      {Topic::kMemoryLimit, "max_memory_bytes", options.max_memory_bytes, "bytes"},
      {Topic::kUnknownLifetime, "unknown_request_lifetime",
       static_cast<std::uint64_t>(lifetime.count()), "ms"}};
  for (const Term& term : terms) {
    if (const std::optional<std::uint64_t> theirs = venue.board().Agree(term.topic, term.number)) {
      return absl::FailedPreconditionError(
          absl::StrCat("cannot share ", venue.path().string(), ": ", term.name, " is ",
                       term.Show(term.number), " here, but ", term.Show(*theirs),
                       " in the processes that share it; to change that, close all of them first"));
    }
  }
  return absl::OkStatus();
}

absl::Status ExclusiveUseError(const Venue& venue) {
  absl::Status status = absl::FailedPreconditionError(
      absl::StrCat("cannot share ", venue.path().string(),
                   ": it is in use by an exclusive holder, such as Store::Open or once-server"));
  status.SetPayload(kExclusiveUse, {});
  return status;
}

bool IsExclusiveUseError(const absl::Status& status) {
  return status.GetPayload(kExclusiveUse).has_value();
}

bool HasOtherMembers(const Venue& venue) {
  return venue.board().Read(Topic::kProtocol).has_value();
}

}  // namespace once::share
