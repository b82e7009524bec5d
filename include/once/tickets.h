// One-time credentials: reset and sign-in links, invitations, OAuth codes and refresh tokens.
//
//   absl::StatusOr<std::string> ticket =
//       store.tickets().Issue("reset", user_id, 30min, {.replace = true});
//   ...
//   once::Redemption redemption = store.tickets().Redeem("reset", text_from_the_link);
//   if (redemption.won()) SetPassword(redemption.value().subject, password);
//
// A ticket alone says who it is for. To stop a double submit by a known caller, use `Tokens`.

#ifndef ONCE_TICKETS_H_
#define ONCE_TICKETS_H_

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "once/outcome.h"
#include "once/part.h"
#include "once/text.h"

namespace once {

struct TicketOptions {
  Text payload{};  // Any bytes, which come back with the subject. They are stored as they are.
  // Voids the subject's earlier tickets of this purpose, in the same step.
  bool replace = false;
};

// What a ticket stands for.
struct TicketInfo {
  std::string subject;
  std::string payload{};
  std::string successor{};  // Only from `Rotate`: the ticket to present next time.
};

// The result of spending a ticket. Only the winner can read `value()`. A ticket that is refused is
// either reused or invalid: forged, expired, voided, or of another purpose.
class [[nodiscard]] Redemption : public OutcomeOf<TicketInfo> {
 public:
  static Redemption Won(TicketInfo info) { return {OutcomeOf::Won(std::move(info)), {}}; }
  static Redemption Reused(std::string subject) { return {Refused(), std::move(subject)}; }
  static Redemption Invalid() { return {Refused(), {}}; }
  explicit Redemption(absl::Status failure) : OutcomeOf(std::move(failure)) {}

  // The ticket had been spent already, so it may have been stolen.
  [[nodiscard]] bool reused() const { return !reused_subject_.empty(); }
  // Whose ticket was reused, so that you can undo what its first use granted. Never sign this
  // subject in. Empty unless `reused()`.
  [[nodiscard]] const std::string& reused_subject() const { return reused_subject_; }

 private:
  using OutcomeOf::Refused;

  Redemption(OutcomeOf outcome, std::string reused_subject)
      : OutcomeOf(std::move(outcome)), reused_subject_(std::move(reused_subject)) {}

  std::string reused_subject_;
};

// The result of `Peek`. It has no `won()`, since any number of callers may see a ticket as valid.
class [[nodiscard]] TicketPeek : Redemption {
 public:
  explicit TicketPeek(Redemption seen) : Redemption(std::move(seen)) {}
  explicit TicketPeek(absl::Status failure) : Redemption(std::move(failure)) {}

  // The ticket could win now.
  [[nodiscard]] bool valid() const { return won(); }
  // As for an `OutcomeOf`, with `valid()` in place of `won()`.
  using Redemption::error;
  using Redemption::refused;
  using Redemption::status;
  using Redemption::value;
};

// A part of a `Store`. A copy of it keeps the store open. Each call is atomic and safe from any
// thread. The purpose says what a ticket is good for, and the subject says who it is for.
//
// An empty purpose or subject, a text over its limit, or a TTL of zero or less is
// `kInvalidArgument`, and changes nothing. Any text may be presented as a ticket.
class Tickets : internal::Part {
 public:
  static constexpr std::size_t kMaxNameBytes = 4096;  // Of a purpose or a subject.
  static constexpr std::size_t kMaxPayloadBytes = std::size_t{64} << 10;
  // A ticket is at most this many letters, digits, dashes and underscores.
  static constexpr std::size_t kMaxTicketBytes = 72;
  static constexpr std::chrono::milliseconds kDefaultGrace = std::chrono::seconds(10);

  // Returns a new ticket. The store keeps only a hash of it.
  absl::StatusOr<std::string> Issue(std::string_view purpose, std::string_view subject,
                                    std::chrono::milliseconds ttl,
                                    const TicketOptions& options = {}) const;

  // Shows what a valid ticket stands for, and changes nothing. Use it for the page behind a link,
  // which mail scanners open too. Never do one-time work on a peek.
  TicketPeek Peek(std::string_view purpose, std::string_view ticket) const;

  // Spends the ticket. One call wins, and later ones are reused until the ticket's deadline.
  // Redeeming the newest ticket of a chain ends the chain.
  Redemption Redeem(std::string_view purpose, std::string_view ticket) const;

  // Spends the ticket and gives its successor, which has the same subject and payload and lasts for
  // `ttl`. Tabs race and replies get lost, so rotating the same ticket within `grace` wins again,
  // with the same successor, unless that has been spent or voided. Any other use of a rotated
  // ticket is reused, and voids the newest ticket of its chain.
  Redemption Rotate(std::string_view purpose, std::string_view ticket,
                    std::chrono::milliseconds ttl,
                    std::chrono::milliseconds grace = kDefaultGrace) const;

  // These void the subject's tickets of one purpose, or of all. Both work in a full store, and
  // leave the subject's codes alone. An unknown subject is no error, so mind the order of the
  // arguments. To void one ticket, redeem it.
  absl::Status Revoke(std::string_view purpose, std::string_view subject) const;
  absl::Status RevokeAll(std::string_view subject) const;

  // The same operations for event loops; see `Callback`.
  void Issue(std::string_view purpose, std::string_view subject, std::chrono::milliseconds ttl,
             const TicketOptions& options, Callback<absl::StatusOr<std::string>> done) const;
  void Peek(std::string_view purpose, std::string_view ticket, Callback<TicketPeek> done) const;
  void Redeem(std::string_view purpose, std::string_view ticket, Callback<Redemption> done) const;
  void Rotate(std::string_view purpose, std::string_view ticket, std::chrono::milliseconds ttl,
              std::chrono::milliseconds grace, Callback<Redemption> done) const;
  void Revoke(std::string_view purpose, std::string_view subject,
              Callback<absl::Status> done) const;
  void RevokeAll(std::string_view subject, Callback<absl::Status> done) const;

 private:
  friend class Store;
  explicit Tickets(const Part& part) : Part(part) {}
};

}  // namespace once

#endif  // ONCE_TICKETS_H_
