// What the operations on tickets and codes need of a store. Each operation is written once, against
// `Entries`, which the library, the server and the remote store implement.

#ifndef ONCE_RULES_ENTRIES_H_
#define ONCE_RULES_ENTRIES_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/scratch.h"
#include "base/secrets.h"
#include "base/uuid.h"
#include "once/stats.h"
#include "once/tickets.h"
#include "rules/checks.h"
#include "rules/rule.h"

namespace once::internal {

// A rule over several entries, which sees each and sets what each becomes. A change starts as
// `Change::Keep()`, and takes no fence. `kSetDeadline` may only lengthen a life. Only the first
// change may have an event. See rule.h.
using JointRule = absl::FunctionRef<void(std::span<const Current>, std::span<Change>)>;
inline constexpr std::size_t kMostJointEntries = 3;

// Twelve bits of a subject's hash. A store that spreads its entries over several servers keeps
// those of one cohort together.
using Cohort = std::uint16_t;
inline Cohort CohortOf(const Digest& subject) { return Load<Cohort>(&subject[16]) & 0xfff; }

// The store, as one call sees it. A call names its entries, and then makes at most one update.
class Entries {
 public:
  // Puts an entry at `index` of the update. `key` must outlive the update. A local store starts to
  // load the entry, so name each one as early as possible.
  virtual void Name(std::size_t index, Space space, std::string_view key) = 0;

  // Runs the rule on the first `count` entries, atomically.
  virtual absl::Status Update(Cohort cohort, std::size_t count, JointRule rule) = 0;

  // Shows `visit` the value of the first entry, a ticket's, if it exists. That tells the caller
  // what else to name. `route` and `nonce` are from the ticket.
  virtual absl::Status Glance(Cohort route, std::string_view nonce,
                              absl::FunctionRef<void(std::string_view value)> visit) = 0;

  // The twelve bits by which `Glance` will find a new ticket. They must not reveal the cohort.
  // A store in one place needs none, and gives back `random`.
  virtual absl::StatusOr<Cohort> Route(Cohort /*cohort*/, std::string_view /*nonce*/,
                                       Cohort random) {
    return random;
  }

  virtual void Draw(std::span<char> secret) { DrawSecret(secret); }

 protected:
  ~Entries() = default;
};

// A purpose, and then the first half of a digest in hex. The table packs such a key into its slot
// once the purpose is common. Keys are written to disk.
class PurposeKey {
 public:
  PurposeKey(std::string_view purpose, const Digest& digest) {
    char* const begin = scratch_.Reserve(purpose.size() + kDashlessUuidSize);
    WriteUuid(Load<Bits>(digest.data()), {.dashed = false}, CopyTo(begin, purpose));
    text_ = {begin, purpose.size() + kDashlessUuidSize};
  }

  [[nodiscard]] std::string_view text() const { return text_; }

 private:
  Scratch scratch_;
  std::string_view text_;
};

// The purpose in a key of a ticket, a subject or a code. Empty if it has none.
inline std::string_view PurposeOf(std::string_view key) {
  return key.substr(0, key.size() > kDashlessUuidSize ? key.size() - kDashlessUuidSize : 0);
}

// For a purpose or a subject.
inline absl::Status CheckLabel(std::string_view name, std::string_view text) {
  if (text.empty()) return BadArgument(name, "must not be empty");
  if (text.size() > Tickets::kMaxNameBytes) return BadArgument(name, "exceeds the limit of 4 KiB");
  return absl::OkStatus();
}

inline absl::Status CheckLabels(std::string_view purpose, std::string_view subject) {
  if (absl::Status status = CheckLabel("purpose", purpose); !status.ok()) return status;
  return CheckLabel("subject", subject);
}

// For a time that may be zero.
inline absl::Status CheckPeriod(std::string_view name, Millis period) {
  if (period < 0) return BadArgument(name, "must not be negative");
  return period == 0 ? absl::OkStatus() : CheckTtl(name, period);
}

// A change that cannot grow its entry, and that a full store must not refuse.
inline Change PutEvenIfFull(std::string_view value, Millis deadline) {
  Change change = Change::Put(value, deadline);
  change.ignores_memory_limit = true;
  return change;
}

// Adds `count(event)` to `stats`, for each event of tickets and codes.
void AddCredentialEvents(auto count, Stats& stats) {
  stats.tickets_issued += count(Event::kTicketIssued);
  stats.tickets_redeemed += count(Event::kTicketRedeemed);
  stats.tickets_rotated += count(Event::kTicketRotated);
  stats.tickets_reused += count(Event::kTicketReused);
  stats.codes_issued += count(Event::kCodeIssued);
  stats.codes_verified += count(Event::kCodeVerified);
  stats.codes_wrong += count(Event::kCodeWrong) + count(Event::kLockout);
  stats.code_lockouts += count(Event::kLockout);
}

}  // namespace once::internal

#endif  // ONCE_RULES_ENTRIES_H_
