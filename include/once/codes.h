// The short code of an e-mail or a text message, with a limit on guesses.
//
//   once::IssuedCode code = store.codes().Issue("sign-in", email);
//   if (code.won()) Send(email, code.value());
//   ...
//   if (store.codes().Verify("sign-in", email, typed).won()) SignIn(email);

#ifndef ONCE_CODES_H_
#define ONCE_CODES_H_

#include <chrono>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "once/outcome.h"
#include "once/part.h"

namespace once {

struct CodeOptions {
  std::chrono::milliseconds ttl = std::chrono::minutes(10);
  int digits = 6;    // From 4 to 18.
  int attempts = 5;  // From 1 to a million. A new code never raises the attempts that are left.
  // The least time between two codes, or zero for no wait. If their options differ, the shorter
  // time applies.
  std::chrono::milliseconds resend = std::chrono::seconds(30);
  // How long the last wrong attempt locks the subject out. Each lockout in a row is twice as long.
  std::chrono::milliseconds lockout = std::chrono::minutes(15);
};

// The result of `Issue`. The winner's `value()` is the code. A caller that is refused must wait.
class [[nodiscard]] IssuedCode : public OutcomeOf<std::string> {
 public:
  static IssuedCode Won(std::string code) { return {OutcomeOf::Won(std::move(code)), {}}; }
  static IssuedCode Wait(std::chrono::milliseconds wait) { return {Refused(), wait}; }
  explicit IssuedCode(absl::Status failure) : OutcomeOf(std::move(failure)) {}

  // How long until a code can be issued. Zero unless `refused()`.
  [[nodiscard]] std::chrono::milliseconds wait() const { return wait_; }

 private:
  using OutcomeOf::Refused;

  IssuedCode(OutcomeOf outcome, std::chrono::milliseconds wait)
      : OutcomeOf(std::move(outcome)), wait_(wait) {}

  std::chrono::milliseconds wait_{0};
};

// The result of `Verify`. A refusal that is neither wrong nor locked means that there is no live
// code: none was issued, or it has expired or won.
class [[nodiscard]] Verification : public Outcome {
 public:
  static Verification Won() { return {Outcome::Won(), kNotWrong, {}}; }
  static Verification Wrong(int attempts_left) { return {Refused(), attempts_left, {}}; }
  static Verification Locked(std::chrono::milliseconds wait) {
    return {Refused(), kNotWrong, wait};
  }
  static Verification Invalid() { return {Refused(), kNotWrong, {}}; }
  explicit Verification(absl::Status failure) : Outcome(std::move(failure)) {}

  // The text was not the code, and that used up an attempt.
  [[nodiscard]] bool wrong() const { return attempts_left_ != kNotWrong; }
  // Zero unless `wrong()`. If it is zero then, the code is void and a lockout has begun.
  [[nodiscard]] int attempts_left() const { return wrong() ? attempts_left_ : 0; }

  // The subject is locked out, and the text was not looked at.
  [[nodiscard]] bool locked() const { return wait_.count() > 0; }
  // How long the lockout still lasts. Zero unless `locked()`.
  [[nodiscard]] std::chrono::milliseconds wait() const { return wait_; }

 private:
  using Outcome::Refused;
  using Outcome::WonIf;
  static constexpr int kNotWrong = -1;

  Verification(Outcome outcome, int attempts_left, std::chrono::milliseconds wait)
      : Outcome(std::move(outcome)), attempts_left_(attempts_left), wait_(wait) {}

  int attempts_left_ = kNotWrong;
  std::chrono::milliseconds wait_{0};
};

// A part of a `Store`. A copy of it keeps the store open. Each call is atomic and safe from any
// thread. A subject has one code and one count of failures for each purpose. Only a win, or 30 days
// with no failure, clears that count. Subjects are compared as bytes, so give each person one
// spelling: "Ann@example.com" and "ann@example.com" would each get their own attempts.
//
// A purpose or subject that is empty or over 4 KiB, or an option out of its range, is
// `kInvalidArgument`, and changes nothing.
class Codes : internal::Part {
 public:
  // Makes a code, which replaces the subject's earlier one. Refused during a lockout, and too soon
  // after the earlier code. The store keeps a salted hash, but whoever reads that can try every
  // code.
  IssuedCode Issue(std::string_view purpose, std::string_view subject,
                   const CodeOptions& options = {}) const;

  // Spends the code, and wins, if `typed` is that code, apart from spaces and dashes. Any other
  // text is a failure, which is counted even in a full store.
  Verification Verify(std::string_view purpose, std::string_view subject,
                      std::string_view typed) const;

  // The same operations for event loops; see `Callback`.
  void Issue(std::string_view purpose, std::string_view subject, const CodeOptions& options,
             Callback<IssuedCode> done) const;
  void Verify(std::string_view purpose, std::string_view subject, std::string_view typed,
              Callback<Verification> done) const;

 private:
  friend class Store;
  explicit Codes(const Part& part) : Part(part) {}
};

}  // namespace once

#endif  // ONCE_CODES_H_
