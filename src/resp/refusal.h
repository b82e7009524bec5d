// Why a client's command is neither run nor queued.

#ifndef ONCE_RESP_REFUSAL_H_
#define ONCE_RESP_REFUSAL_H_

#include <cstdint>

#include "resp/client.h"
#include "resp/command.h"

namespace once::resp {

enum class Refusal : uint8_t { kNone, kUnknown, kArity, kNoPassword, kInMulti, kSubscribed };

// Checks in Redis's order, since that decides which error a client gets.
inline Refusal FindRefusal(const Command* command, const Call& call) {
  if (command == nullptr) return Refusal::kUnknown;
  if (!command->Accepts(call.args.size())) return Refusal::kArity;
  if (!call.client.authenticated && !command->Has(kNoAuth)) return Refusal::kNoPassword;
  if (call.client.multi.open() && command->Has(kNoMulti)) return Refusal::kInMulti;
  if (call.client.only_listens() && !command->Has(kWhenSubscribed)) return Refusal::kSubscribed;
  return Refusal::kNone;
}

// Writes the error, and fails the client's open transaction.
void Refuse(Refusal refusal, const Command* command, Call& call);

}  // namespace once::resp

#endif  // ONCE_RESP_REFUSAL_H_
