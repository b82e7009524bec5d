// The ONCE.TICKET.* and ONCE.CODE.* commands. Their rules are in rules/tickets.h and rules/codes.h.

#include <algorithm>
#include <chrono>
#include <climits>
#include <initializer_list>
#include <optional>

#include "engine/entries.h"
#include "resp/command.h"
#include "resp/commands/rules.h"
#include "resp/unit.h"
#include "rules/codes.h"
#include "rules/tickets.h"

namespace once::resp {
namespace {

using internal::Presentation;
using std::string_view;
using Use = Presentation::Use;

// Works in the unit's transaction, which the unit commits.
class UnitEntries final : public internal::TransactedEntries {
 public:
  explicit UnitEntries(Call& call) : TransactedEntries(call.transaction.engine()), call_(call) {}

 private:
  absl::Status Transact(std::span<const internal::Key> keys,
                        absl::FunctionRef<void(internal::Transaction&)> work) override {
    // The reply of an interrupted unit is discarded.
    if (!call_.unit.Lock(keys)) return absl::CancelledError();
    work(call_.transaction);
    return absl::OkStatus();
  }
  [[nodiscard]] bool holds_locks() const override { return call_.unit.holds_locks(); }

  Call& call_;
};

// Each of the next two replies with the error, if there is one, and then returns false.

bool Fails(Call& call, string_view error) {
  call.reply.Error(error);
  return false;
}

bool ReadNumber(Call& call, string_view word, int64_t& number) {
  const std::optional<int64_t> parsed = ParseInteger(word);
  number = parsed.value_or(0);
  return parsed || Fails(call, kNotAnInteger);
}

// Writes an array of the words, and then the number if there is one.
void Answer(Call& call, std::initializer_list<string_view> words,
            std::optional<int64_t> number = std::nullopt) {
  call.reply.Array(words.size() + (number ? 1 : 0));
  for (const string_view word : words) call.reply.Bulk(word);
  if (number) call.reply.Integer(*number);
}

void IssueTicket(Call& call) {
  internal::NewTicket ticket = {.purpose = call.args[1], .subject = call.args[2]};
  if (!ReadNumber(call, call.args[3], ticket.ttl)) return;
  for (size_t i = 4; i < call.args.size(); ++i) {
    if (Is(call.args[i], "replace")) {
      ticket.replace = true;
    } else if (Is(call.args[i], "payload") && i + 1 < call.args.size()) {
      ticket.payload = call.args[++i];
    } else {
      return call.reply.Error(kSyntaxError);
    }
  }
  if (!Passes(call, Check(ticket))) return;
  UnitEntries entries(call);
  const absl::StatusOr<std::string> text = internal::IssueTicket(entries, ticket);
  if (Passes(call, text.status())) call.reply.Bulk(*text);
}

void Present(Call& call, const Presentation& presented) {
  if (!Passes(call, Check(presented))) return;
  UnitEntries entries(call);
  const Redemption result = internal::PresentTicket(entries, presented);
  if (result.error()) return call.reply.Error(ErrorText(result.status(), call.client));
  if (result.reused()) return Answer(call, {"reused", result.reused_subject()});
  if (!result.won()) return Answer(call, {"invalid"});
  const TicketInfo& info = result.value();
  if (presented.use == Use::kRotate) {
    return Answer(call, {"rotated", info.successor, info.subject, info.payload});
  }
  Answer(call, {presented.use == Use::kPeek ? "valid" : "won", info.subject, info.payload});
}

void Peek(Call& call) { Present(call, {Use::kPeek, call.args[1], call.args[2]}); }
void Redeem(Call& call) { Present(call, {Use::kRedeem, call.args[1], call.args[2]}); }

// Whether the command ends at `at`, or has only the option `name` and its value there.
bool HasAtMost(Call& call, size_t at, string_view name) {
  return call.args.size() == at || (call.args.size() == at + 2 && Is(call.args[at], name)) ||
         Fails(call, kSyntaxError);
}

void Rotate(Call& call) {
  Presentation presented = {Use::kRotate, call.args[1], call.args[2]};
  if (!HasAtMost(call, 4, "grace") || !ReadNumber(call, call.args[3], presented.ttl)) return;
  if (call.args.size() > 4 && !ReadNumber(call, call.args[5], presented.grace)) return;
  Present(call, presented);
}

void Revoke(Call& call) {
  if (!HasAtMost(call, 2, "purpose")) return;
  const auto purpose = call.args.size() > 2 ? std::optional(call.args[3]) : std::nullopt;
  if (!Passes(call, internal::CheckRevocation(call.args[1], purpose))) return;
  UnitEntries entries(call);
  if (Passes(call, internal::RevokeTickets(entries, call.args[1], purpose))) {
    call.reply.Status("OK");
  }
}

bool ReadCodeOptions(Call& call, CodeOptions& options) {
  for (size_t i = 3; i < call.args.size(); i += 2) {
    const string_view name = call.args[i];
    std::chrono::milliseconds* const time = Is(name, "ttl")       ? &options.ttl
                                            : Is(name, "resend")  ? &options.resend
                                            : Is(name, "lockout") ? &options.lockout
                                                                  : nullptr;
    int* const count = Is(name, "digits")     ? &options.digits
                       : Is(name, "attempts") ? &options.attempts
                                              : nullptr;
    if ((time == nullptr && count == nullptr) || i + 1 == call.args.size()) {
      return Fails(call, kSyntaxError);
    }
    int64_t number = 0;
    if (!ReadNumber(call, call.args[i + 1], number)) return false;
    if (time != nullptr) *time = std::chrono::milliseconds(number);
    if (count != nullptr) *count = static_cast<int>(std::clamp<int64_t>(number, 0, INT_MAX));
  }
  return Passes(call, internal::Check(options));
}

void IssueCode(Call& call) {
  CodeOptions options;
  if (!ReadCodeOptions(call, options)) return;
  if (!Passes(call, internal::CheckLabels(call.args[1], call.args[2]))) return;
  UnitEntries entries(call);
  const IssuedCode code = internal::IssueCode(entries, call.args[1], call.args[2], options);
  if (code.error()) return call.reply.Error(ErrorText(code.status(), call.client));
  code.won() ? Answer(call, {"issued", code.value()}) : Answer(call, {"wait"}, code.wait().count());
}

void VerifyCode(Call& call) {
  if (!Passes(call, internal::CheckLabels(call.args[1], call.args[2]))) return;
  UnitEntries entries(call);
  const Verification result =
      internal::VerifyCode(entries, call.args[1], call.args[2], call.args[3]);
  if (result.error()) return call.reply.Error(ErrorText(result.status(), call.client));
  if (result.wrong()) return Answer(call, {"wrong"}, result.attempts_left());
  if (result.locked()) return Answer(call, {"locked"}, result.wait().count());
  Answer(call, {result.won() ? "won" : "invalid"});
}

constexpr Command kCommands[] = {
    {"once.code.issue", -3, kWrite, kNoKeys, IssueCode,
     "Gives a subject a short code, or says how long to wait for one."},
    // A script or an EXEC can be undone, and a failure that was undone would be a free guess.
    {"once.code.verify", 4, kWrite | kNoScript | kNoMulti, kNoKeys, VerifyCode,
     "Spends a subject's code if it is right, and counts a failure if not."},
    {"once.ticket.issue", -4, kWrite, kNoKeys, IssueTicket,
     "Gives a subject a one-time ticket for a purpose."},
    {"once.ticket.peek", 3, kReadOnly, kNoKeys, Peek,
     "Shows what a valid ticket stands for, and spends nothing."},
    {"once.ticket.redeem", 3, kWrite, kNoKeys, Redeem,
     "Spends a ticket, or says that it is reused or invalid."},
    {"once.ticket.revoke", -2, kWrite, kNoKeys, Revoke, "Voids a subject's tickets."},
    {"once.ticket.rotate", -4, kWrite, kNoKeys, Rotate, "Spends a ticket and gives its successor."},
};

}  // namespace

std::span<const Command> CredentialCommands() { return kCommands; }

}  // namespace once::resp
