// The operations on codes. A subject has one entry of `kCodeSpace` for each purpose, which holds
// both its code and its failures.

#ifndef ONCE_RULES_CODES_H_
#define ONCE_RULES_CODES_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "once/codes.h"
#include "rules/entries.h"

namespace once::internal {

// Longer text is wrong, whatever it holds.
inline constexpr std::size_t kMaxTypedBytes = 1024;

absl::Status Check(const CodeOptions& options);

// The arguments of these two have passed `CheckLabels` and `Check`.
IssuedCode IssueCode(Entries& entries, std::string_view purpose, std::string_view subject,
                     const CodeOptions& options);
Verification VerifyCode(Entries& entries, std::string_view purpose, std::string_view subject,
                        std::string_view typed);

// For an entry whose later writes were lost. Those may have spent its code or used up its attempts,
// so this voids the code and begins the next lockout. The change views `bytes`.
Change AssumeLockout(const Current& current, std::string& bytes);

// Lets `convert` change each time in a code's entry. False if it does not accept one of them, or if
// the entry's format is unknown.
[[nodiscard]] bool ConvertCodeTimes(std::string& bytes, absl::FunctionRef<bool(Millis&)> convert);

}  // namespace once::internal

#endif  // ONCE_RULES_CODES_H_
