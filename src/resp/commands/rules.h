// What the ONCE.* commands share: checking arguments, and running a rule on one entry.

#ifndef ONCE_RESP_COMMANDS_RULES_H_
#define ONCE_RESP_COMMANDS_RULES_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "resp/command.h"
#include "resp/unit.h"
#include "rules/checks.h"
#include "rules/keys.h"

namespace once::resp {

// Replies with the error, if there is one.
inline bool Passes(Call& call, const absl::Status& status) {
  if (!status.ok()) call.reply.Error(ErrorText(status, call.client));
  return status.ok();
}

// Reads a TTL or a lease, or else replies with the error.
inline std::optional<internal::Millis> ReadTtl(Call& call, std::string_view name,
                                               std::string_view word) {
  const std::optional<int64_t> ms = ParseInteger(word);
  if (!ms) call.reply.Error(kNotAnInteger);
  return ms && Passes(call, internal::CheckTtl(name, *ms)) ? ms : std::nullopt;
}

// Runs `rule` on the entry that the first argument names. The rule gives a `Decision`, and writes
// the reply.
void DecideOn(Call& call, internal::Space space, auto rule) {
  const internal::Key key = call.transaction.engine().MakeKey(space, call.args[1]);
  call.transaction.engine().Prefetch(key);
  if (!call.unit.Lock(key)) return;
  call.transaction.Apply(key, [&](const internal::Current& current) {
    return rule(current).value_or(internal::Change::Keep());
  });
}

// Replies with the fencing number that the winner takes, or with nil for a refusal.
inline void WriteFence(Reply& reply, const internal::Current& current,
                       const internal::Decision& decision) {
  decision ? reply.Integer(static_cast<int64_t>(current.fence)) : reply.Null();
}

}  // namespace once::resp

#endif  // ONCE_RESP_COMMANDS_RULES_H_
