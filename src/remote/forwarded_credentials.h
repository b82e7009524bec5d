// Tickets and codes on a once-server: each operation is its ONCE.* command.

#ifndef ONCE_REMOTE_FORWARDED_CREDENTIALS_H_
#define ONCE_REMOTE_FORWARDED_CREDENTIALS_H_

#include <optional>
#include <string>
#include <string_view>

#include "api/credentials.h"
#include "remote/channel.h"

namespace once::remote {

// Only a peek and a revocation are sent again after a lost reply. A second redemption would look
// like a theft, and a second verification would cost an attempt.
class ForwardedCredentials final : public internal::Credentials {
 public:
  explicit ForwardedCredentials(Channel& channel) : channel_(channel) {}

  absl::StatusOr<std::string> IssueTicket(const internal::NewTicket& ticket,
                                          internal::Position&) override;
  Redemption PresentTicket(const internal::Presentation& presented, internal::Position&) override;
  absl::Status RevokeTickets(std::string_view subject, std::optional<std::string_view> purpose,
                             internal::Position&) override;
  IssuedCode IssueCode(std::string_view purpose, std::string_view subject,
                       const CodeOptions& options, internal::Position&) override;
  Verification VerifyCode(std::string_view purpose, std::string_view subject,
                          std::string_view typed, internal::Position&) override;

 private:
  absl::StatusOr<Reply> Run(Command& command);

  Channel& channel_;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_FORWARDED_CREDENTIALS_H_
