// Turns the four ways in which a command can give a deadline into a time on the store's clock.

#ifndef ONCE_RESP_COMMANDS_DEADLINE_H_
#define ONCE_RESP_COMMANDS_DEADLINE_H_

#include <optional>
#include <string_view>

#include "resp/command.h"

namespace once::resp {

struct TimeUnit {
  internal::Millis millis;
  bool unix_time;  // Or else counted from now.

  friend bool operator==(TimeUnit, TimeUnit) = default;
};
inline constexpr TimeUnit kSeconds{1000, false};
inline constexpr TimeUnit kMillis{1, false};
inline constexpr TimeUnit kUnixSeconds{1000, true};
inline constexpr TimeUnit kUnixMillis{1, true};

// The unit that the option EX, PX, EXAT or PXAT stands for.
constexpr std::optional<TimeUnit> UnitOfOption(std::string_view word) {
  if (Is(word, "ex")) return kSeconds;
  if (Is(word, "px")) return kMillis;
  if (Is(word, "exat")) return kUnixSeconds;
  if (Is(word, "pxat")) return kUnixMillis;
  return std::nullopt;
}

enum class Sign { kPositive, kAny };

// Writes the error if it returns false. A deadline that has been reached comes back as one before
// now, so that writing it erases the key.
[[nodiscard]] bool ReadDeadline(Call& call, std::string_view word, TimeUnit unit, Sign sign,
                                internal::Millis& result);

// Turns a deadline on the store's clock into `unit`, rounded to the nearest.
int64_t ToUnit(Call& call, internal::Millis deadline, TimeUnit unit);

}  // namespace once::resp

#endif  // ONCE_RESP_COMMANDS_DEADLINE_H_
