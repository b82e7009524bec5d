#include "rules/codes.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include "base/secrets.h"

namespace once::internal {
namespace {

using std::chrono::milliseconds;

constexpr int kFewestDigits = 4;
constexpr int kMostDigits = 18;
constexpr int kMostAttempts = 1'000'000;
constexpr Millis kFailuresLast = milliseconds(std::chrono::days(30)).count();

// On disk an entry is these bytes, little-endian. Its size never changes, so a full store can count
// a failure. A win writes as much as a failure does, so that a disk with too little room cannot
// take the one and refuse the other, which would make guesses free.
struct CodeEntry {
  // Empty if the format is unknown. An absent entry reads as one with no code and no failures.
  static std::optional<CodeEntry> Decode(std::string_view value) {
    if (value.empty()) return CodeEntry();
    if (value.size() != sizeof(CodeEntry)) return std::nullopt;
    const auto entry = Load<CodeEntry>(value.data());
    return entry.format == CodeEntry().format ? std::optional(entry) : std::nullopt;
  }
  [[nodiscard]] std::string_view bytes() const {
    return {reinterpret_cast<const char*>(this), sizeof *this};
  }
  [[nodiscard]] Millis deadline(Millis now) const {
    return std::max({now, code_deadline, issued_at + resend, locked_until, failures_until});
  }

  void ClearFailures() {
    attempts_left = attempts;
    lockouts = 0;
    failures_until = 0;
  }
  void VoidCode() {
    code_deadline = 0;
    salt = {};
    mac = {};
  }
  void Fail(Millis now) {
    failures_until = now + kFailuresLast;
    if (--attempts_left > 0) return;
    VoidCode();
    Millis length = lockout;
    for (int i = 0; i < lockouts && length < kMaxTtlMs; ++i) length *= 2;
    locked_until = std::max(locked_until, now + std::min(length, kMaxTtlMs));
    ++lockouts;
  }

  std::int32_t format = 1;
  std::int32_t attempts = 0;  // As the latest issue gave them, like `resend` and `lockout`.
  std::int32_t attempts_left = 0;
  std::int32_t lockouts = 0;  // In a row.
  Millis resend = 0;
  Millis lockout = 0;
  Millis issued_at = 0;
  Millis code_deadline = 0;
  Millis locked_until = 0;
  Millis failures_until = 0;  // When they are forgotten. Zero if there are none.
  std::array<char, 16> salt{};
  std::array<char, 16> mac{};
};
static_assert(sizeof(CodeEntry) == 96 && std::has_unique_object_representations_v<CodeEntry>);

std::array<char, 16> MacOf(const std::array<char, 16>& salt, std::string_view code) {
  return Load<std::array<char, 16>>(HmacSha256(View(salt), code).data());
}

// Takes 128 random bits modulo at most 10^18, which leaves a bias below 2^-68.
std::string DrawCode(Entries& entries, int digits) {
  std::array<char, sizeof(__uint128_t)> random;
  entries.Draw(random);
  auto number = Load<__uint128_t>(random.data());
  std::string code(static_cast<std::size_t>(digits), '0');
  for (char& digit : code) {
    digit = static_cast<char>('0' + number % 10);
    number /= 10;
  }
  return code;
}

// Beside those of ASCII, these are the spaces and dashes that mail programs and phones put in.
constexpr std::array<std::string_view, 14> kSeparators = {
    " ",      "-",      "\t",     "\r",     "\n",     "\u00a0", "\u2009",
    "\u202f", "\u3000", "\u2010", "\u2011", "\u2012", "\u2013", "\u2014"};

std::string WithoutSeparators(std::string_view typed) {
  std::string code;
  if (typed.size() > kMaxTypedBytes) return code;
  while (!typed.empty()) {
    const auto* const separator = std::ranges::find_if(
        kSeparators, [typed](std::string_view text) { return typed.starts_with(text); });
    if (separator == kSeparators.end()) code += typed.front();
    typed.remove_prefix(separator == kSeparators.end() ? 1 : separator->size());
  }
  return code;
}

// Runs `rule(entry, now, change)`, which returns the result. `change` may view `entry`.
template <typename Result>
Result Update(Entries& entries, std::string_view purpose, std::string_view subject, auto rule) {
  const Digest digest = Sha256(subject);
  const PurposeKey key(purpose, digest);
  entries.Name(0, kCodeSpace, key.text());
  std::optional<CodeEntry> entry;
  std::optional<Result> result;
  const auto decoding = [&](std::span<const Current> current, std::span<Change> changes) {
    const Millis now = current[0].now;
    entry = CodeEntry::Decode(current[0].value);
    if (entry && entry->failures_until != 0 && now >= entry->failures_until) entry->ClearFailures();
    result = entry ? rule(*entry, now, changes[0])
                   : Result(absl::DataLossError("the code's entry has an unknown format"));
  };
  absl::Status status = entries.Update(CohortOf(digest), 1, decoding);
  return status.ok() && result ? *std::move(result) : Result(std::move(status));
}

}  // namespace

absl::Status Check(const CodeOptions& options) {
  if (options.digits < kFewestDigits || options.digits > kMostDigits) {
    return BadArgument("digits", "must be from 4 to 18");
  }
  if (options.attempts < 1 || options.attempts > kMostAttempts) {
    return BadArgument("attempts", "must be from 1 to 1,000,000");
  }
  absl::Status status = CheckTtl("TTL", options.ttl.count());
  status.Update(CheckPeriod("resend", options.resend.count()));
  status.Update(CheckTtl("lockout", options.lockout.count()));
  return status;
}

IssuedCode IssueCode(Entries& entries, std::string_view purpose, std::string_view subject,
                     const CodeOptions& options) {
  const std::string code = DrawCode(entries, options.digits);
  std::array<char, 16> salt;
  entries.Draw(salt);
  const std::array<char, 16> mac = MacOf(salt, code);
  const auto rule = [&](CodeEntry& entry, Millis now, Change& change) {
    const Millis resend = std::min<Millis>(entry.resend, options.resend.count());
    const Millis allowed_at =
        std::max(entry.locked_until, resend > 0 ? entry.issued_at + resend : 0);
    if (now < allowed_at) return IssuedCode::Wait(milliseconds(allowed_at - now));

    // With no attempts left, a lockout has been served.
    const bool continues =
        entry.attempts_left > 0 && (now <= entry.code_deadline || entry.failures_until != 0);
    entry.attempts = options.attempts;
    entry.attempts_left =
        std::min(options.attempts, continues ? entry.attempts_left : kMostAttempts);
    entry.resend = options.resend.count();
    entry.lockout = options.lockout.count();
    entry.issued_at = now;
    entry.code_deadline = now + options.ttl.count();
    entry.salt = salt;
    entry.mac = mac;
    change = Change::Put(entry.bytes(), entry.deadline(now));
    change.event = Event::kCodeIssued;
    return IssuedCode::Won(code);
  };
  return Update<IssuedCode>(entries, purpose, subject, rule);
}

Verification VerifyCode(Entries& entries, std::string_view purpose, std::string_view subject,
                        std::string_view typed) {
  const std::string code = WithoutSeparators(typed);
  const auto rule = [&](CodeEntry& entry, Millis now, Change& change) {
    if (now < entry.locked_until) {
      return Verification::Locked(milliseconds(entry.locked_until - now));
    }
    if (now > entry.code_deadline) return Verification::Invalid();
    const bool won = SameSecret(View(MacOf(entry.salt, code)), View(entry.mac));
    if (won) {
      entry.VoidCode();
      entry.ClearFailures();
    } else {
      entry.Fail(now);
    }
    change = PutEvenIfFull(entry.bytes(), entry.deadline(now));
    change.event = won                       ? Event::kCodeVerified
                   : entry.attempts_left > 0 ? Event::kCodeWrong
                                             : Event::kLockout;
    return won ? Verification::Won() : Verification::Wrong(entry.attempts_left);
  };
  return Update<Verification>(entries, purpose, subject, rule);
}

Change AssumeLockout(const Current& current, std::string& bytes) {
  std::optional<CodeEntry> entry = CodeEntry::Decode(current.value);
  // Each call on an unreadable entry is an error, which is a lockout too.
  if (!entry) return Change::SetDeadline(current.now + kFailuresLast);
  entry->attempts_left = 1;
  entry->Fail(current.now);
  bytes = entry->bytes();
  return PutEvenIfFull(bytes, entry->deadline(current.now));
}

bool ConvertCodeTimes(std::string& bytes, absl::FunctionRef<bool(Millis&)> convert) {
  std::optional<CodeEntry> entry = CodeEntry::Decode(bytes);
  if (!entry || !convert(entry->issued_at) || !convert(entry->code_deadline) ||
      !convert(entry->locked_until) || !convert(entry->failures_until)) {
    return false;
  }
  bytes = entry->bytes();
  return true;
}

}  // namespace once::internal
