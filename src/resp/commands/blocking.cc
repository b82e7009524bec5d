// BLPOP and BRPOP. resp/waiters.h says how a wait ends.

#include <chrono>
#include <cmath>
#include <optional>

#include "resp/command.h"
#include "resp/commands/lookup.h"
#include "resp/floats.h"
#include "resp/unit.h"
#include "resp/waiters.h"

namespace once::resp {
namespace {

using internal::End;

// In milliseconds, of which 0 means no limit. For a bad one, writes the error and returns nothing.
std::optional<int64_t> ReadTimeout(Call& call) {
  const auto refuse = [&](std::string_view error) {
    call.reply.Error(error);
    return std::nullopt;
  };
  const std::optional<long double> seconds = ParseLongDouble(call.args.back());
  if (!seconds) return refuse("ERR timeout is not a float or out of range");
  const long double millis = std::ceil(*seconds * 1000);
  if (millis < 0) return refuse("ERR timeout is negative");
  if (millis > 0 && millis > static_cast<long double>(INT64_MAX - call.transaction.now())) {
    return refuse("ERR timeout is out of range");
  }
  return static_cast<int64_t>(millis);
}

WaitClock::time_point DeadlineAfter(std::chrono::milliseconds timeout) {
  // The clock counts nanoseconds, so a much longer time would overflow it.
  constexpr std::chrono::years kLongest{100};
  return timeout.count() == 0 || timeout > kLongest ? kNoTimeout : WaitClock::now() + timeout;
}

template <End kEnd>
void BlockingPop(Call& call) {
  const std::optional<int64_t> timeout = ReadTimeout(call);
  if (!timeout) return;
  for (const internal::Key& key : call.keys) {
    const MaybeEntry entry = call.transaction.Get(key);
    if (!entry) continue;
    if (!CheckType(call, entry, internal::Type::kList)) return;
    call.reply.Array(2);
    call.reply.Bulk(key.text);
    return PopElement(call.transaction, key, entry->collection(), kEnd,
                      [&](std::string_view element) { call.reply.Bulk(element); });
  }
  if (!call.unit.may_wait()) return call.reply.NullArray();
  call.unit.Wait(call, kEnd, DeadlineAfter(std::chrono::milliseconds(*timeout)));
}

constexpr KeyRange kKeysBeforeTimeout{1, -2, 1};

constexpr Command kCommands[] = {
    {"blpop", -3, kWrite | kBlocks, kKeysBeforeTimeout, BlockingPop<End::kFront>,
     "Takes the first element of a list, and waits for one if need be."},
    {"brpop", -3, kWrite | kBlocks, kKeysBeforeTimeout, BlockingPop<End::kBack>,
     "Takes the last element of a list, and waits for one if need be."},
};

}  // namespace

std::span<const Command> BlockingCommands() { return kCommands; }

}  // namespace once::resp
