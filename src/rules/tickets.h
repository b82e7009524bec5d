// The operations on tickets. ticket_entry.h gives their text and what is stored.

#ifndef ONCE_RULES_TICKETS_H_
#define ONCE_RULES_TICKETS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "once/tickets.h"
#include "rules/entries.h"

namespace once::internal {

struct NewTicket {
  std::string_view purpose;
  std::string_view subject;
  Millis ttl = 0;
  std::string_view payload{};
  bool replace = false;
};

struct Presentation {
  enum class Use : std::uint8_t { kPeek, kRedeem, kRotate };

  Use use = Use::kPeek;
  std::string_view purpose;
  std::string_view ticket;  // Any text.
  // Only for a rotation.
  Millis ttl = 0;
  Millis grace = Tickets::kDefaultGrace.count();
};

absl::Status Check(const NewTicket& ticket);
absl::Status Check(const Presentation& presented);
absl::Status CheckRevocation(std::string_view subject, std::optional<std::string_view> purpose);

// The arguments of these have passed their check.

absl::StatusOr<std::string> IssueTicket(Entries& entries, const NewTicket& ticket);
// A peek at a valid ticket is reported as a win, and at any other as invalid.
Redemption PresentTicket(Entries& entries, const Presentation& presented);
// With no purpose, it voids the tickets of every purpose.
absl::Status RevokeTickets(Entries& entries, std::string_view subject,
                           std::optional<std::string_view> purpose);

}  // namespace once::internal

#endif  // ONCE_RULES_TICKETS_H_
