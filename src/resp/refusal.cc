#include "resp/refusal.h"

#include <string>

#include "absl/strings/ascii.h"
#include "resp/worker.h"

namespace once::resp {
namespace {

std::string Unknown(const Call& call) {
  const Args args = call.args;
  if (call.worker.service().commands().Find(args.first(1)) != nullptr) {
    return Join({"ERR unknown subcommand '", Excerpt(args[1]), "'. Try ",
                 absl::AsciiStrToUpper(std::string(args[0])), " HELP."});
  }
  constexpr size_t kQuotedBytes = 128;
  std::string quoted;
  for (const std::string_view word : args.subspan(1)) {
    if (quoted.size() >= kQuotedBytes) break;
    quoted += Join({"'", Excerpt(word, kQuotedBytes - quoted.size()), "' "});
  }
  return Join({"ERR unknown command '", Excerpt(args[0]), "'",
               quoted.empty() ? "" : ", with args beginning with: ", quoted});
}

std::string Explain(Refusal refusal, const Command* command, const Call& call) {
  switch (refusal) {
    case Refusal::kArity:
      return WrongArity(command->name);
    case Refusal::kNoPassword:
      return "NOAUTH Authentication required.";
    case Refusal::kInMulti:
      return "ERR Command not allowed inside a transaction";
    case Refusal::kSubscribed:
      return Join({"ERR Can't execute '", command->name,
                   "': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in "
                   "this context"});
    default:
      return Unknown(call);
  }
}

}  // namespace

void Refuse(Refusal refusal, const Command* command, Call& call) {
  if (Is(call.args[0], "post") || Is(call.args[0], "host:")) {
    call.client.closing = true;  // HTTP that the parser let by, being quoted or indented.
    return;
  }
  const std::string error = Explain(refusal, command, call);
  if (command != nullptr && command->name == "exec") {
    call.client.multi.End();
    const std::string_view why = std::string_view(error).substr(error.starts_with("ERR ") ? 4 : 0);
    return call.reply.Error(Join({"EXECABORT Transaction discarded because of: ", why}));
  }
  if (call.client.multi.open()) call.client.multi.Fail();
  call.reply.Error(error);
}

}  // namespace once::resp
