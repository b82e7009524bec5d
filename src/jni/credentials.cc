// Tokens, tickets and codes.

#include <chrono>
#include <cstddef>
#include <cstring>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "jni/operation.h"
#include "jni/wire.h"
#include "once/codes.h"
#include "once/store.h"
#include "once/tickets.h"
#include "once/token.h"
#include "once/tokens.h"

namespace once::jni {

using std::string_view;
using std::chrono::milliseconds;

static void Read(Arguments& in, Token& token) {
  Token::Bytes bytes;
  std::memcpy(bytes.data(), in.Take(bytes.size()).data(), bytes.size());
  token = Token(bytes);
}
static void Write(Reply& out, const Token& token) {
  out.Append(token.bytes().data(), token.bytes().size());
}

// One token's error must not hide another's win, so each crosses as a value.
static void Write(Reply& out, const std::vector<Outcome>& outcomes) {
  out(outcomes.size());
  for (const Outcome& outcome : outcomes) {
    out(outcome.error());
    outcome.error() ? out(Cause{outcome.status()}) : out(outcome.won());
  }
}

static void Read(Arguments& in, TicketOptions& options) { in(options.payload, options.replace); }

static void Write(Reply& out, const TicketInfo& info) {
  out(info.subject, info.payload, info.successor);
}

static void Write(Reply& out, const Redemption& redemption) {
  if (redemption.error()) return out.Fail(redemption.status());
  redemption.won() ? out(true, redemption.value()) : out(false, redemption.reused_subject());
}

static void Write(Reply& out, const TicketPeek& peek) {
  if (peek.error()) return out.Fail(peek.status());
  peek.valid() ? out(true, peek.value()) : out(false);
}

static void Read(Arguments& in, CodeOptions& options) {
  in.Override(options.ttl, options.digits, options.attempts, options.resend, options.lockout);
}

static void Write(Reply& out, const IssuedCode& code) {
  if (code.error()) return out.Fail(code.status());
  code.won() ? out(true, code.value()) : out(false, code.wait());
}

static void Write(Reply& out, const Verification& result) {
  if (result.error()) return out.Fail(result.status());
  out(result.won(), result.wrong(), result.attempts_left(), result.locked(), result.wait());
}

namespace {

const Operation kOperations[] = {
    Direct("token.parse", [](string_view text) { return Token::Parse(text); }),
    Deferrable("tokens.issue",
               [](Store& store, string_view owner, milliseconds ttl, auto... done) {
                 return store.tokens().Issue(owner, ttl, std::move(done)...);
               }),
    Deferrable(
        "tokens.issueMany",
        [](Store& store, string_view owner, milliseconds ttl, std::size_t count, auto... done) {
          return store.tokens().IssueMany(owner, ttl, count, std::move(done)...);
        }),
    Deferrable("tokens.consume",
               [](Store& store, Token token, string_view owner, auto... done) {
                 return store.tokens().Consume(token, owner, std::move(done)...);
               }),
    Deferrable("tokens.consumeText",
               [](Store& store, string_view text, string_view owner, auto... done) {
                 return store.tokens().Consume(text, owner, std::move(done)...);
               }),
    Deferrable("tokens.consumeAll",
               [](Store& store, std::vector<Token> tokens, string_view owner, auto... done) {
                 return store.tokens().ConsumeMany(tokens, owner, std::move(done)...);
               }),
    Deferrable(
        "tokens.consumeEach",
        [](Store& store, std::vector<Token> tokens, std::vector<string_view> owners, auto... done) {
          return store.tokens().ConsumeMany(tokens, owners, std::move(done)...);
        }),
    Deferrable("tokens.revoke",
               [](Store& store, Token token, auto... done) {
                 return store.tokens().Revoke(token, std::move(done)...);
               }),

    Deferrable("tickets.issue",
               [](Store& store, string_view purpose, string_view subject, milliseconds ttl,
                  TicketOptions options, auto... done) {
                 return store.tickets().Issue(purpose, subject, ttl, options, std::move(done)...);
               }),
    Deferrable("tickets.peek",
               [](Store& store, string_view purpose, string_view ticket, auto... done) {
                 return store.tickets().Peek(purpose, ticket, std::move(done)...);
               }),
    Deferrable("tickets.redeem",
               [](Store& store, string_view purpose, string_view ticket, auto... done) {
                 return store.tickets().Redeem(purpose, ticket, std::move(done)...);
               }),
    Deferrable("tickets.rotate",
               [](Store& store, string_view purpose, string_view ticket, milliseconds ttl,
                  std::optional<milliseconds> grace, auto... done) {
                 return store.tickets().Rotate(purpose, ticket, ttl,
                                               grace.value_or(Tickets::kDefaultGrace),
                                               std::move(done)...);
               }),
    Deferrable("tickets.revoke",
               [](Store& store, string_view purpose, string_view subject, auto... done) {
                 return store.tickets().Revoke(purpose, subject, std::move(done)...);
               }),
    Deferrable("tickets.revokeAll",
               [](Store& store, string_view subject, auto... done) {
                 return store.tickets().RevokeAll(subject, std::move(done)...);
               }),

    Deferrable("codes.issue",
               [](Store& store, string_view purpose, string_view subject, CodeOptions options,
                  auto... done) {
                 return store.codes().Issue(purpose, subject, options, std::move(done)...);
               }),
    Deferrable("codes.verify",
               [](Store& store, string_view purpose, string_view subject, string_view typed,
                  auto... done) {
                 return store.codes().Verify(purpose, subject, typed, std::move(done)...);
               }),
};

}  // namespace
}  // namespace once::jni
