// One-time tokens. Issue one with the form, and consume it with the submit.
//
//   absl::StatusOr<once::Token> token = store.tokens().Issue("user_001", 5min);
//   Render(token->ToString());
//   ...
//   if (store.tokens().Consume(submitted, "user_001").won()) Charge();

#ifndef ONCE_TOKENS_H_
#define ONCE_TOKENS_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "once/outcome.h"
#include "once/part.h"
#include "once/token.h"

namespace once {
namespace internal {

// A shortcut's result. After `kUnsure` nothing has changed, and the caller takes the long way.
enum class Verdict : std::uint8_t { kUnsure, kRefused, kWon };

}  // namespace internal

// A part of a `Store`. A copy of it keeps the store open. Safe from any thread.
class Tokens : internal::Part {
 public:
  // Makes a token that only `owner` can consume, for at least `ttl`. The owner is any text that
  // names the caller, such as a user or session id. An empty owner, or a TTL of zero or less, is
  // `kInvalidArgument`; a full store is `kResourceExhausted`.
  absl::StatusOr<Token> Issue(std::string_view owner, std::chrono::milliseconds ttl) const;

  // Issues `count` tokens, at most `kMaxBatch`, which share syncs. After an error, none is usable.
  absl::StatusOr<std::vector<Token>> IssueMany(std::string_view owner,
                                               std::chrono::milliseconds ttl,
                                               std::size_t count) const;

  // Checks and deletes in one step, so of all the calls for a token, one wins. A token that is
  // malformed, unknown, expired, spent or someone else's is refused. A wrong owner does not
  // destroy the token.
  [[gnu::visibility("hidden")]] Outcome Consume(const Token& token, std::string_view owner) const {
    const internal::Verdict verdict = ConsumeByShortcut(token, owner);
    if (verdict == internal::Verdict::kUnsure) [[unlikely]] {
      return ConsumeByRule(token, owner);
    }
    return Outcome::WonIf(verdict == internal::Verdict::kWon);
  }
  Outcome Consume(std::string_view text, std::string_view owner) const;

  // Consumes each token in order, and gives an outcome for each. Faster than single calls, because
  // they share syncs and their memory reads overlap. `owners` has one owner for each token.
  [[nodiscard]] std::vector<Outcome> ConsumeMany(std::span<const Token> tokens,
                                                 std::string_view owner) const;
  [[nodiscard]] std::vector<Outcome> ConsumeMany(std::span<const Token> tokens,
                                                 std::span<const std::string_view> owners) const;

  // Deletes a token whoever owns it. A win means that nobody consumed it and nobody will. Once a
  // request has begun with the token, `Revoke` is refused and has no effect. If that request is
  // then released, the token is usable again, so revoke it again.
  Outcome Revoke(const Token& token) const;

  // The same operations for event loops; see `Callback`.
  void Issue(std::string_view owner, std::chrono::milliseconds ttl,
             Callback<absl::StatusOr<Token>> done) const;
  void IssueMany(std::string_view owner, std::chrono::milliseconds ttl, std::size_t count,
                 Callback<absl::StatusOr<std::vector<Token>>> done) const;
  void Consume(const Token& token, std::string_view owner, Callback<Outcome> done) const;
  void Consume(std::string_view text, std::string_view owner, Callback<Outcome> done) const;
  void ConsumeMany(std::span<const Token> tokens, std::string_view owner,
                   Callback<std::vector<Outcome>> done) const;
  void ConsumeMany(std::span<const Token> tokens, std::span<const std::string_view> owners,
                   Callback<std::vector<Outcome>> done) const;
  void Revoke(const Token& token, Callback<Outcome> done) const;

  static constexpr std::size_t kMaxBatch = 100'000'000;

 private:
  friend class Store;
  explicit Tokens(const Part& part) : Part(part) {}

  // `Consume` is inline so that its usual result comes back in a register.
  [[nodiscard]] internal::Verdict ConsumeByShortcut(const Token& token,
                                                    std::string_view owner) const;
  Outcome ConsumeByRule(const Token& token, std::string_view owner) const;
};

}  // namespace once

#endif  // ONCE_TOKENS_H_
