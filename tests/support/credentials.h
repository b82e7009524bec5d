// The results of calls on tickets and codes, in the words of the server's replies.

#ifndef ONCE_TESTS_SUPPORT_CREDENTIALS_H_
#define ONCE_TESTS_SUPPORT_CREDENTIALS_H_

#include <string>

#include "once/codes.h"
#include "once/tickets.h"

namespace once {

inline std::string Words(const TicketInfo& info) {
  return info.subject + " " + info.payload + (info.successor.empty() ? "" : " " + info.successor);
}

inline std::string Words(const TicketPeek& peek) {
  if (peek.error()) return peek.status().ToString();
  return peek.valid() ? "valid " + Words(peek.value()) : "invalid";
}

inline std::string Words(const Redemption& result) {
  if (result.error()) return result.status().ToString();
  if (result.won()) return "won " + Words(result.value());
  return result.reused() ? "reused " + result.reused_subject() : "invalid";
}

inline std::string Words(const Verification& result) {
  if (result.error()) return result.status().ToString();
  if (result.wrong()) return "wrong " + std::to_string(result.attempts_left());
  if (result.locked()) return "locked " + std::to_string(result.wait().count());
  return result.won() ? "won" : "invalid";
}

}  // namespace once

#endif  // ONCE_TESTS_SUPPORT_CREDENTIALS_H_
