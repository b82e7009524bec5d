// How results appear in the message of a failed test.

#include <cstddef>
#include <optional>
#include <ostream>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "once/testing.h"

namespace once {
namespace {

std::string Quoted(const std::string& text) {
  constexpr std::size_t kMostBytes = 200;
  std::string quoted = absl::StrCat("\"", absl::CEscape(text.substr(0, kMostBytes)), "\"");
  if (text.size() > kMostBytes) absl::StrAppend(&quoted, "... (", text.size(), " bytes)");
  return quoted;
}

std::string ResponseIfAny(const std::optional<std::string>& response) {
  return response ? ", response " + Quoted(*response) : "";
}

testing::Verdict VerdictOf(const Outcome& outcome) {
  if (outcome.won()) return testing::kWon;
  return outcome.refused() ? testing::kRefused : testing::kError;
}

}  // namespace

bool testing::operator==(const Outcome& outcome, Verdict verdict) {
  return VerdictOf(outcome) == verdict;
}

std::ostream& testing::operator<<(std::ostream& out, Verdict verdict) {
  if (verdict == kWon) return out << "won";
  return out << (verdict == kRefused ? "refused" : "error");
}

std::ostream& operator<<(std::ostream& out, const Outcome& outcome) {
  out << VerdictOf(outcome);
  return outcome.error() ? out << " (" << outcome.status() << ")" : out;
}

std::ostream& operator<<(std::ostream& out, Answer::Kind kind) {
  switch (kind) {
    using enum Answer::Kind;
    case kError:
      return out << "error";
    case kReplayed:
      return out << "replayed";
    case kRunning:
      return out << "running";
    case kMismatch:
      return out << "mismatch";
    case kUnknown:
      return out << "unknown";
    case kInvalid:
      return out << "invalid";
    case kRan:
      return out << "ran";
    case kRanUnrecorded:
      return out << "ran unrecorded";
    case kNothingHappened:
      return out << "nothing happened";
  }
  return out;
}

std::ostream& operator<<(std::ostream& out, const Answer& answer) {
  out << answer.kind << ResponseIfAny(answer.response);
  if (answer.lease_left.count() > 0) out << ", " << answer.lease_left.count() << " ms left";
  return answer.status.ok() ? out : out << " (" << answer.status << ")";
}

std::ostream& operator<<(std::ostream& out, const Admission& admission) {
  if (!admission.guard) return out << admission.answer;
  return out << "admitted, fence " << admission.guard->fence();
}

std::ostream& operator<<(std::ostream& out, RequestInfo::State state) {
  if (state == RequestInfo::State::kRunning) return out << "running";
  return out << (state == RequestInfo::State::kDone ? "done" : "unknown");
}

// The key is left out, since it may be a token.
std::ostream& operator<<(std::ostream& out, const RequestInfo& request) {
  out << request.state << ", scope " << Quoted(request.scope) << ", fence " << request.fence;
  if (!request.note.empty()) out << ", note " << Quoted(request.note);
  return out << ResponseIfAny(request.response);
}

std::ostream& operator<<(std::ostream& out, const Record& record) {
  out << "value " << Quoted(record.value);
  if (!record.state.empty()) out << ", state " << Quoted(record.state);
  return out << ", version " << record.version;
}

std::ostream& operator<<(std::ostream& out, const TicketInfo& ticket) {
  out << "subject " << Quoted(ticket.subject);
  if (!ticket.payload.empty()) out << ", payload " << Quoted(ticket.payload);
  return ticket.successor.empty() ? out : out << ", with a successor";
}

std::ostream& operator<<(std::ostream& out, const Redemption& redemption) {
  out << static_cast<const Outcome&>(redemption);
  if (redemption.won()) return out << ", " << redemption.value();
  if (redemption.reused())
    return out << ", reused, subject " << Quoted(redemption.reused_subject());
  return redemption.refused() ? out << ", invalid" : out;
}

std::ostream& operator<<(std::ostream& out, const TicketPeek& peek) {
  if (peek.valid()) return out << "valid, " << peek.value();
  return peek.error() ? out << Outcome(peek.status()) : out << "refused, invalid";
}

std::ostream& operator<<(std::ostream& out, const IssuedCode& code) {
  out << static_cast<const Outcome&>(code);
  return code.refused() ? out << ", wait " << code.wait().count() << " ms" : out;
}

std::ostream& operator<<(std::ostream& out, const Verification& verification) {
  out << static_cast<const Outcome&>(verification);
  if (verification.wrong()) return out << ", wrong, attempts left " << verification.attempts_left();
  if (verification.locked()) return out << ", locked for " << verification.wait().count() << " ms";
  return verification.refused() ? out << ", invalid" : out;
}

std::ostream& operator<<(std::ostream& out, StoreEvent::Kind kind) {
  switch (kind) {
    case StoreEvent::kCreated:
      return out << "created";
    case StoreEvent::kRecovering:
      return out << "recovering";
    case StoreEvent::kRecovered:
      return out << "recovered";
    case StoreEvent::kWritesRefused:
      return out << "writes refused";
    case StoreEvent::kWritesResumed:
      return out << "writes resumed";
    case StoreEvent::kCompactionFailed:
      return out << "compaction failed";
    case StoreEvent::kCompactionResumed:
      return out << "compaction resumed";
  }
  return out;
}

std::ostream& operator<<(std::ostream& out, const StoreEvent& event) {
  return out << event.message;
}

}  // namespace once
