#include "resp/commands/deadline.h"

#include <algorithm>

#include "resp/worker.h"

namespace once::resp {
namespace {

using internal::Millis;

// The store's time at which `unit` counts zero.
Millis Origin(Call& call, TimeUnit unit) {
  return unit.unix_time ? -call.transaction.engine().clock().WallOffset() : call.transaction.now();
}

[[gnu::noinline]] bool ReadAnyDeadline(Call& call, std::string_view word, TimeUnit unit, Sign sign,
                                       Millis& result) {
  const std::optional<int64_t> count = ParseInteger(word);
  if (!count) {
    call.reply.Error(kNotAnInteger);
    return false;
  }
  // Wide enough that nothing here can overflow.
  const __int128_t millis = __int128_t{*count} * unit.millis;
  const __int128_t deadline = millis + Origin(call, unit);
  if ((sign == Sign::kPositive && *count <= 0) || millis < -__int128_t{internal::kNever} - 1 ||
      (unit.unix_time ? millis : deadline) > internal::kNever) {
    const std::string_view name = call.worker.service().commands().Find(call.args)->name;
    call.reply.Error(Join({"ERR invalid expire time in '", name, "' command"}));
    return false;
  }
  const Millis now = call.transaction.now();
  result = deadline <= now
               ? now - 1
               : static_cast<Millis>(std::min<__int128_t>(deadline, internal::kNever - 1));
  return true;
}

}  // namespace

bool ReadDeadline(Call& call, std::string_view word, TimeUnit unit, Sign sign, Millis& result) {
  // Nearly every deadline is a short, positive count from now, which cannot overflow.
  bool plain = !unit.unix_time && !word.empty() && word.size() <= 9 && word[0] != '0';
  Millis count = 0;
  for (size_t i = 0; plain && i < word.size(); ++i) {
    plain = word[i] >= '0' && word[i] <= '9';
    count = count * 10 + (word[i] - '0');
  }
  if (!plain) return ReadAnyDeadline(call, word, unit, sign, result);
  result = call.transaction.now() + count * unit.millis;
  return true;
}

int64_t ToUnit(Call& call, Millis deadline, TimeUnit unit) {
  const __int128_t millis = __int128_t{deadline} - Origin(call, unit);
  return static_cast<int64_t>(
      std::clamp<__int128_t>((millis + unit.millis / 2) / unit.millis, 0, internal::kNever));
}

}  // namespace once::resp
