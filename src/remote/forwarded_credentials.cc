#include "remote/forwarded_credentials.h"

#include <chrono>
#include <cstdint>
#include <utility>

namespace once::remote {
namespace {

using internal::Position;
using std::string_view;
using std::chrono::milliseconds;
using Use = internal::Presentation::Use;

// Whether the reply is an array of `word` and then `texts` strings.
bool Says(ReplyView reply, string_view word, std::size_t texts = 0) {
  if (reply.size() != 1 + texts || reply[0].text() != word) return false;
  for (std::size_t i = 1; i <= texts; ++i) {
    if (!reply[i].text()) return false;
  }
  return true;
}

// The number after `word`, if the reply is those two and the number is not negative.
std::optional<std::int64_t> NumberAfter(ReplyView reply, string_view word) {
  return reply[0].text() == word && reply[1].integer() >= 0 ? reply[1].integer() : std::nullopt;
}

std::string TextAt(ReplyView reply, std::size_t index) {
  return std::string(reply[index].text().value_or(""));
}

}  // namespace

absl::StatusOr<Reply> ForwardedCredentials::Run(Command& command) {
  channel_.Run({&command, 1});
  return std::move(command.reply);
}

absl::StatusOr<std::string> ForwardedCredentials::IssueTicket(const internal::NewTicket& ticket,
                                                              Position&) {
  Command issue(Access::kWrite, "ONCE.TICKET.ISSUE");
  issue.Add(ticket.purpose).Add(ticket.subject).Add(ticket.ttl);
  if (!ticket.payload.empty()) issue.Add("PAYLOAD").Add(ticket.payload);
  if (ticket.replace) issue.Add("REPLACE");
  const absl::StatusOr<Reply> reply = Run(issue);
  if (!reply.ok()) return reply.status();
  if (const std::optional<string_view> text = reply->text()) return std::string(*text);
  return reply->Unexpected();
}

Redemption ForwardedCredentials::PresentTicket(const internal::Presentation& presented, Position&) {
  const bool peeks = presented.use == Use::kPeek;
  const bool rotates = presented.use == Use::kRotate;
  Command present =
      peeks ? Command(Access::kRead, "ONCE.TICKET.PEEK")
            : Command(Access::kWrite, rotates ? "ONCE.TICKET.ROTATE" : "ONCE.TICKET.REDEEM");
  present.Add(presented.purpose).Add(presented.ticket);
  if (rotates) present.Add(presented.ttl).Add("GRACE").Add(presented.grace);
  const absl::StatusOr<Reply> reply = Run(present);
  if (!reply.ok()) return Redemption(reply.status());
  if (rotates && Says(*reply, "rotated", 3)) {
    return Redemption::Won({TextAt(*reply, 2), TextAt(*reply, 3), TextAt(*reply, 1)});
  }
  if (!rotates && Says(*reply, peeks ? "valid" : "won", 2)) {
    return Redemption::Won({TextAt(*reply, 1), TextAt(*reply, 2)});
  }
  if (Says(*reply, "reused", 1)) return Redemption::Reused(TextAt(*reply, 1));
  return Says(*reply, "invalid") ? Redemption::Invalid() : Redemption(reply->Unexpected());
}

absl::Status ForwardedCredentials::RevokeTickets(string_view subject,
                                                 std::optional<string_view> purpose, Position&) {
  Command revoke(Access::kRepeatable, "ONCE.TICKET.REVOKE");
  revoke.Add(subject);
  if (purpose) revoke.Add("PURPOSE").Add(*purpose);
  const absl::StatusOr<Reply> reply = Run(revoke);
  return !reply.ok() || reply->text() == "OK" ? reply.status() : reply->Unexpected();
}

IssuedCode ForwardedCredentials::IssueCode(string_view purpose, string_view subject,
                                           const CodeOptions& options, Position&) {
  Command issue(Access::kWrite, "ONCE.CODE.ISSUE");
  issue.Add(purpose).Add(subject).Add("TTL").Add(options.ttl.count());
  issue.Add("DIGITS").Add(options.digits).Add("ATTEMPTS").Add(options.attempts);
  issue.Add("RESEND").Add(options.resend.count()).Add("LOCKOUT").Add(options.lockout.count());
  const absl::StatusOr<Reply> reply = Run(issue);
  if (!reply.ok()) return IssuedCode(reply.status());
  if (Says(*reply, "issued", 1)) return IssuedCode::Won(TextAt(*reply, 1));
  if (const auto wait = NumberAfter(*reply, "wait")) return IssuedCode::Wait(milliseconds(*wait));
  return IssuedCode(reply->Unexpected());
}

Verification ForwardedCredentials::VerifyCode(string_view purpose, string_view subject,
                                              string_view typed, Position&) {
  Command verify(Access::kWrite, "ONCE.CODE.VERIFY");
  verify.Add(purpose).Add(subject).Add(typed);
  const absl::StatusOr<Reply> reply = Run(verify);
  if (!reply.ok()) return Verification(reply.status());
  if (Says(*reply, "won")) return Verification::Won();
  if (const auto left = NumberAfter(*reply, "wrong")) {
    return Verification::Wrong(static_cast<int>(*left));
  }
  if (const auto wait = NumberAfter(*reply, "locked")) {
    return Verification::Locked(milliseconds(*wait));
  }
  return Says(*reply, "invalid") ? Verification::Invalid() : Verification(reply->Unexpected());
}

}  // namespace once::remote
