#include "once/tokens.h"

#include <string>

#include "api/call.h"
#include "base/uuid.h"
#include "engine/shortcuts.h"
#include "once/token.h"
#include "rules/checks.h"

namespace once {

std::optional<Token> Token::Parse(std::string_view text) {
  const std::optional<internal::Bits> bits = internal::ReadDashedUuid(text);
  if (!bits) return std::nullopt;
  return Token(std::bit_cast<Bytes>(*bits));
}

std::string Token::ToString() const {
  std::string text(internal::kUuidSize, '\0');
  internal::WriteUuid(std::bit_cast<internal::Bits>(bytes_), {}, text.data());
  return text;
}

namespace {

using internal::Await;
using internal::Backend;
using internal::Defer;
using internal::DeferInto;
using internal::Position;
using internal::TokenOrNil;
using internal::Verdict;
using std::chrono::milliseconds;

absl::StatusOr<Token> IssueOne(Backend& backend, Position& position, std::string_view owner,
                               milliseconds ttl) {
  if (absl::Status status = internal::CheckIssue(owner, ttl.count()); !status.ok()) return status;
  Token token;
  absl::Status status = backend.Issue(owner, ttl.count(), {&token, 1}, position);
  if (!status.ok()) return status;
  return token;
}

absl::StatusOr<std::vector<Token>> IssueBatch(Backend& backend, Position& position,
                                              std::string_view owner, milliseconds ttl,
                                              std::size_t count) {
  if (absl::Status status = internal::CheckIssue(owner, ttl.count()); !status.ok()) return status;
  if (count > Tokens::kMaxBatch) {
    return internal::BadArgument("count", "exceeds the limit of 100 million");
  }
  std::vector<Token> tokens(count);
  absl::Status status = backend.Issue(owner, ttl.count(), tokens, position);
  if (!status.ok()) return status;
  return tokens;
}

Outcome ConsumeOne(Backend& backend, Position& position, const Token& token,
                   std::string_view owner) {
  return backend.Consume(token, owner, position);
}

std::vector<Outcome> ConsumeAllAs(Backend& backend, Position& position,
                                  std::span<const Token> tokens, std::string_view owner) {
  return backend.ConsumeMany(tokens, {&owner, 1}, position);
}

std::vector<Outcome> ConsumeEachAs(Backend& backend, Position& position,
                                   std::span<const Token> tokens,
                                   std::span<const std::string_view> owners) {
  if (owners.size() == tokens.size()) return backend.ConsumeMany(tokens, owners, position);
  return std::vector(tokens.size(), Outcome(internal::BadArgument(
                                        "owners", "must have one owner for each token")));
}

std::vector<Outcome> ConsumeEachAsCopied(Backend& backend, Position& position,
                                         std::span<const Token> tokens,
                                         const std::vector<std::string>& owners) {
  const std::vector<std::string_view> views(owners.begin(), owners.end());
  return ConsumeEachAs(backend, position, tokens, views);
}

std::unique_ptr<std::vector<Outcome>> Refusals(std::size_t count) {
  return std::make_unique<std::vector<Outcome>>(count, Outcome::Refused());
}

Outcome RevokeOne(Backend& backend, Position& position, const Token& token) {
  return backend.Revoke(token, position);
}

// Hashing a long owner is a call, for which the registers of a short one need not be saved.
[[gnu::noinline]] Verdict TryConsumeAsLongOwner(Backend& backend, const Token& token,
                                                std::string_view owner) {
  return TryConsume(backend.in_memory(), token, owner);
}

[[gnu::noinline]] absl::StatusOr<Token> IssueByRule(Backend& backend, std::string_view owner,
                                                    milliseconds ttl) {
  return Await<IssueOne>(backend, owner, ttl);
}

}  // namespace

absl::StatusOr<Token> Tokens::Issue(std::string_view owner, milliseconds ttl) const {
  if (Token token; TryIssue(backend().in_memory(), owner, ttl.count(), token)) [[likely]] {
    return token;
  }
  return IssueByRule(backend(), owner, ttl);
}
void Tokens::Issue(std::string_view owner, milliseconds ttl,
                   Callback<absl::StatusOr<Token>> done) const {
  Defer<IssueOne>(backend(), std::move(done), owner, ttl);
}

absl::StatusOr<std::vector<Token>> Tokens::IssueMany(std::string_view owner, milliseconds ttl,
                                                     std::size_t count) const {
  return Await<IssueBatch>(backend(), owner, ttl, count);
}
void Tokens::IssueMany(std::string_view owner, milliseconds ttl, std::size_t count,
                       Callback<absl::StatusOr<std::vector<Token>>> done) const {
  Defer<IssueBatch>(backend(), std::move(done), owner, ttl, count);
}

Verdict Tokens::ConsumeByShortcut(const Token& token, std::string_view owner) const {
  if (!internal::OwnerTag::Fits(owner)) return TryConsumeAsLongOwner(backend(), token, owner);
  return TryConsume(backend().in_memory(), token, owner);
}
Outcome Tokens::ConsumeByRule(const Token& token, std::string_view owner) const {
  return Await<ConsumeOne>(backend(), token, owner);
}
void Tokens::Consume(const Token& token, std::string_view owner, Callback<Outcome> done) const {
  Defer<ConsumeOne>(backend(), std::move(done), token, owner);
}

Outcome Tokens::Consume(std::string_view text, std::string_view owner) const {
  return Consume(TokenOrNil(text), owner);
}
void Tokens::Consume(std::string_view text, std::string_view owner, Callback<Outcome> done) const {
  Consume(TokenOrNil(text), owner, std::move(done));
}

std::vector<Outcome> Tokens::ConsumeMany(std::span<const Token> tokens,
                                         std::string_view owner) const {
  return Await<ConsumeAllAs>(backend(), tokens, owner);
}
void Tokens::ConsumeMany(std::span<const Token> tokens, std::string_view owner,
                         Callback<std::vector<Outcome>> done) const {
  DeferInto<ConsumeAllAs>(Refusals(tokens.size()), backend(), std::move(done),
                          std::vector(tokens.begin(), tokens.end()), owner);
}

std::vector<Outcome> Tokens::ConsumeMany(std::span<const Token> tokens,
                                         std::span<const std::string_view> owners) const {
  return Await<ConsumeEachAs>(backend(), tokens, owners);
}
void Tokens::ConsumeMany(std::span<const Token> tokens, std::span<const std::string_view> owners,
                         Callback<std::vector<Outcome>> done) const {
  DeferInto<ConsumeEachAsCopied>(Refusals(tokens.size()), backend(), std::move(done),
                                 std::vector(tokens.begin(), tokens.end()),
                                 std::vector<std::string>(owners.begin(), owners.end()));
}

Outcome Tokens::Revoke(const Token& token) const { return Await<RevokeOne>(backend(), token); }
void Tokens::Revoke(const Token& token, Callback<Outcome> done) const {
  Defer<RevokeOne>(backend(), std::move(done), token);
}

}  // namespace once
