// The part of a `Backend` that serves tickets and codes.

#ifndef ONCE_API_CREDENTIALS_H_
#define ONCE_API_CREDENTIALS_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "once/codes.h"
#include "once/tickets.h"
#include "rules/codes.h"
#include "rules/spaces.h"
#include "rules/tickets.h"

namespace once::internal {

// Each operation is one ONCE.TICKET.* or ONCE.CODE.* command, whole. As for a `Backend`, arguments
// have been checked, and `position` is raised to what the result depends on.
class Credentials {
 public:
  virtual ~Credentials() = default;

  virtual absl::StatusOr<std::string> IssueTicket(const NewTicket& ticket, Position& position) = 0;
  // A peek at a valid ticket is reported as a win.
  virtual Redemption PresentTicket(const Presentation& presented, Position& position) = 0;
  virtual absl::Status RevokeTickets(std::string_view subject,
                                     std::optional<std::string_view> purpose,
                                     Position& position) = 0;

  virtual IssuedCode IssueCode(std::string_view purpose, std::string_view subject,
                               const CodeOptions& options, Position& position) = 0;
  virtual Verification VerifyCode(std::string_view purpose, std::string_view subject,
                                  std::string_view typed, Position& position) = 0;
};

// For a backend that runs the rules itself. Its `WithEntries(position, operation)` returns
// `operation(entries)`.
template <typename Host>
class CredentialsByRules final : public Credentials {
 public:
  explicit CredentialsByRules(Host& host) : host_(host) {}

  absl::StatusOr<std::string> IssueTicket(const NewTicket& ticket, Position& position) override {
    return Run<internal::IssueTicket>(position, ticket);
  }
  Redemption PresentTicket(const Presentation& presented, Position& position) override {
    return Run<internal::PresentTicket>(position, presented);
  }
  absl::Status RevokeTickets(std::string_view subject, std::optional<std::string_view> purpose,
                             Position& position) override {
    return Run<internal::RevokeTickets>(position, subject, purpose);
  }
  IssuedCode IssueCode(std::string_view purpose, std::string_view subject,
                       const CodeOptions& options, Position& position) override {
    return Run<internal::IssueCode>(position, purpose, subject, options);
  }
  Verification VerifyCode(std::string_view purpose, std::string_view subject,
                          std::string_view typed, Position& position) override {
    return Run<internal::VerifyCode>(position, purpose, subject, typed);
  }

 private:
  template <auto kOperation>
  auto Run(Position& position, const auto&... arguments) {
    return host_.WithEntries(position,
                             [&](Entries& entries) { return kOperation(entries, arguments...); });
  }

  Host& host_;
};

}  // namespace once::internal

#endif  // ONCE_API_CREDENTIALS_H_
