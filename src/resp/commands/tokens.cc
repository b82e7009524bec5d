#include <optional>

#include "base/random.h"
#include "engine/tokens.h"
#include "once/token.h"
#include "resp/command.h"
#include "resp/commands/rules.h"
#include "resp/unit.h"
#include "rules/checks.h"

namespace once::resp {
namespace {

void Issue(Call& call) {
  const std::string_view owner = call.args[1];
  const std::optional<int64_t> ttl = ParseInteger(call.args[2]);
  if (!ttl) return call.reply.Error(kNotAnInteger);
  if (!Passes(call, internal::CheckIssue(owner, *ttl))) return;
  const Token token = internal::RandomToken();
  const internal::Key key = internal::TokenKey(call.transaction.engine(), token);
  call.transaction.engine().PrefetchToken(key);
  call.reply.Bulk(token.ToString());
  if (call.unit.Lock(key)) internal::IssueToken(call.transaction, key, owner, *ttl);
}

void Consume(Call& call) {
  const std::string_view owner = call.args[2];
  const Token token = internal::TokenOrNil(call.args[1]);
  const internal::Key key = internal::TokenKey(call.transaction.engine(), token);
  if (call.unit.Lock(key)) call.reply.Integer(internal::ConsumeToken(call.transaction, key, owner));
}

void Revoke(Call& call) {
  const Token token = internal::TokenOrNil(call.args[1]);
  const internal::Key key = internal::TokenKey(call.transaction.engine(), token);
  if (call.unit.Lock(key)) call.reply.Integer(call.transaction.Erase(key));
}

constexpr Command kCommands[] = {
    {"once.consume", 3, kWrite | kNamesToken, kNoKeys, Consume,
     "Spends an owner's token, and says whether this call was the one that did."},
    {"once.issue", 3, kWrite, kNoKeys, Issue, "Gives an owner a token for some milliseconds."},
    {"once.revoke", 2, kWrite | kNamesToken, kNoKeys, Revoke, "Voids a token, whoever owns it."},
};

}  // namespace

std::span<const Command> TokenCommands() { return kCommands; }

}  // namespace once::resp
