#include "once/tickets.h"

#include <utility>

#include "api/call.h"
#include "api/credentials.h"

namespace once {
namespace {

using internal::Await;
using internal::Backend;
using internal::Defer;
using internal::Position;
using std::string_view;
using std::chrono::milliseconds;
using Use = internal::Presentation::Use;

absl::StatusOr<std::string> IssueOne(Backend& backend, Position& position, string_view purpose,
                                     string_view subject, milliseconds ttl, string_view payload,
                                     bool replace) {
  const internal::NewTicket ticket = {purpose, subject, ttl.count(), payload, replace};
  if (absl::Status status = Check(ticket); !status.ok()) return status;
  return backend.credentials().IssueTicket(ticket, position);
}

Redemption Present(Backend& backend, Position& position, Use use, string_view purpose,
                   string_view ticket, milliseconds ttl, milliseconds grace) {
  // One byte past the limit is enough to be invalid.
  const internal::Presentation presented = {
      use, purpose, ticket.substr(0, Tickets::kMaxTicketBytes + 1), ttl.count(), grace.count()};
  if (absl::Status status = Check(presented); !status.ok()) return Redemption(std::move(status));
  return backend.credentials().PresentTicket(presented, position);
}

Redemption RedeemOne(Backend& backend, Position& position, string_view purpose,
                     string_view ticket) {
  return Present(backend, position, Use::kRedeem, purpose, ticket, {}, {});
}

TicketPeek PeekAt(Backend& backend, Position& position, string_view purpose, string_view ticket) {
  return TicketPeek(Present(backend, position, Use::kPeek, purpose, ticket, {}, {}));
}

absl::Status RevokeSome(Backend& backend, Position& position, string_view subject,
                        std::optional<string_view> purpose) {
  if (absl::Status status = internal::CheckRevocation(subject, purpose); !status.ok()) {
    return status;
  }
  return backend.credentials().RevokeTickets(subject, purpose, position);
}

}  // namespace

absl::StatusOr<std::string> Tickets::Issue(string_view purpose, string_view subject,
                                           milliseconds ttl, const TicketOptions& options) const {
  return Await<IssueOne>(backend(), purpose, subject, ttl, options.payload, options.replace);
}
void Tickets::Issue(string_view purpose, string_view subject, milliseconds ttl,
                    const TicketOptions& options,
                    Callback<absl::StatusOr<std::string>> done) const {
  Defer<IssueOne>(backend(), std::move(done), purpose, subject, ttl, options.payload,
                  options.replace);
}

TicketPeek Tickets::Peek(string_view purpose, string_view ticket) const {
  return Await<PeekAt>(backend(), purpose, ticket);
}
void Tickets::Peek(string_view purpose, string_view ticket, Callback<TicketPeek> done) const {
  Defer<PeekAt>(backend(), std::move(done), purpose, ticket);
}

Redemption Tickets::Redeem(string_view purpose, string_view ticket) const {
  return Await<RedeemOne>(backend(), purpose, ticket);
}
void Tickets::Redeem(string_view purpose, string_view ticket, Callback<Redemption> done) const {
  Defer<RedeemOne>(backend(), std::move(done), purpose, ticket);
}

Redemption Tickets::Rotate(string_view purpose, string_view ticket, milliseconds ttl,
                           milliseconds grace) const {
  return Await<Present>(backend(), Use::kRotate, purpose, ticket, ttl, grace);
}
void Tickets::Rotate(string_view purpose, string_view ticket, milliseconds ttl, milliseconds grace,
                     Callback<Redemption> done) const {
  Defer<Present>(backend(), std::move(done), Use::kRotate, purpose, ticket, ttl, grace);
}

absl::Status Tickets::Revoke(string_view purpose, string_view subject) const {
  return Await<RevokeSome>(backend(), subject, purpose);
}
void Tickets::Revoke(string_view purpose, string_view subject, Callback<absl::Status> done) const {
  Defer<RevokeSome>(backend(), std::move(done), subject, purpose);
}

absl::Status Tickets::RevokeAll(string_view subject) const {
  return Await<RevokeSome>(backend(), subject, std::nullopt);
}
void Tickets::RevokeAll(string_view subject, Callback<absl::Status> done) const {
  Defer<RevokeSome>(backend(), std::move(done), subject, std::nullopt);
}

}  // namespace once
