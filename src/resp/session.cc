#include "resp/session.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "base/out_of_memory.h"
#include "resp/worker.h"

namespace once::resp {

namespace {

// Why a client's command is neither run nor queued.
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

std::string Unknown(const Call& call) {
  const Args args = call.args;
  if (call.worker.service().commands().Find(args.first(1)) != nullptr) {
    return Join({"ERR unknown subcommand '", Excerpt(args[1]), "'. Try ",
                 absl::AsciiStrToUpper(std::string(args[0])), " HELP."});
  }
  constexpr size_t kQuotedBytes = 128;
  std::string quoted;
  // The arguments of a mistyped ONCE.* command may hold a token, a ticket or a code.
  const bool secret = Is(args[0].substr(0, 4), "once");
  for (const std::string_view word : args.subspan(1)) {
    if (secret || quoted.size() >= kQuotedBytes) break;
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

// Writes the error, and fails the client's open transaction.
[[gnu::noinline]] void Refuse(Refusal refusal, const Command* command, Call& call) {
  if (Is(call.args[0], "post") || Is(call.args[0], "host:")) {
    call.client.closing = true;  // The parser misses HTTP that is quoted or indented.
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

void Queue(const Command& command, Call& call) {
  Multi& multi = call.client.multi;
  bool fits = false;
  if (!internal::WithinMemory([&] { fits = multi.Queue(command, call); })) [[unlikely]] {
    multi.Fail();
    return call.reply.Error(kOutOfMemory);
  }
  fits ? call.reply.Raw("+QUEUED\r\n") : call.reply.Error(kTransactionTooLarge);
}

}  // namespace

void Unread::Append(std::string_view input) {
  if (input.size() > room().size()) {
    Grow(bytes().size() + input.size(), 2 * bytes().size());
  }
  if (input.data() != room().data()) input.copy(room().data(), input.size());
  end_ += input.size();
}

void Unread::DropFront(size_t size) {
  start_ += size;
  if (start_ == end_) *this = Unread(most_bytes_);
}

void Unread::Expect(size_t size) {
  if (start_ + size <= capacity_) return;
  // Growing by at least half keeps the moves linear over many long words.
  Grow(size, bytes().size() * 3 / 2);
}

void Unread::Grow(size_t needed, size_t preferred) {
  const size_t capacity = std::max(needed, std::min(preferred, most_bytes_));
  auto memory = std::make_unique_for_overwrite<char[]>(capacity);
  end_ = bytes().copy(memory.get(), capacity);
  start_ = 0;
  memory_ = std::move(memory);
  capacity_ = capacity;
}

Session::Session(Worker& worker, Peer peer, std::function<void()> wake)
    : worker_(worker),
      client_(worker.service(), std::move(peer), std::move(wake)),
      parser_(worker.service().settings().limits),
      unread_(worker.service().settings().limits.command_bytes) {}

bool Session::has_work() const {
  return !closing() &&
         (stopped_at_budget_ || client_.subscriber.has_messages() || client_.waiter.ended());
}

bool Session::closing() const { return client_.closing || killed(); }

void Session::Feed(std::string_view input, std::string& output, size_t output_budget, Loan* loan) {
  if (closing() && !client_.waiter.ended()) return;
  if (!input.empty()) client_.NoteInput();
  Reply reply(output, client_.protocol(), loan);
  answered_bytes_ = reply.size();
  if (!internal::WithinMemory([&] { Answer(input, reply, output_budget); })) CloseForMemory(reply);
}

inline void Session::Answer(std::string_view input, Reply& reply, size_t output_budget) {
  if (client_.waiter.ended()) [[unlikely]] {
    client_.waiter.Answer(reply, client_.position);
    answered_bytes_ = reply.size();
    if (closing()) return;
  }
  if (reply.size() < output_budget) {
    WriteMessages(reply, output_budget);
    // A stream of messages must leave room for one command, which may be UNSUBSCRIBE.
    output_budget = std::max(output_budget, reply.size() + 1);
  }

  if (waiting()) [[unlikely]] {
    KeepBehindWait(input, reply);
  } else if (unread_.bytes().empty()) {
    unread_.Append(input.substr(RunCommands(input, reply, output_budget)));
  } else {
    unread_.Append(input);
    unread_.DropFront(RunCommands(unread_.bytes(), reply, output_budget));
  }
}

// Pausing a waiter's input would hide the end of it, and a push would then pop for a client that
// has gone. So a waiter that sends too much is closed.
void Session::KeepBehindWait(std::string_view input, Reply& reply) {
  if (unread_.bytes().size() + input.size() <= worker_.service().settings().limits.command_bytes) {
    return unread_.Append(input);
  }
  client_.closing = true;
  unread_.DropFront(unread_.bytes().size());
  StopWaiting();
  if (client_.waiter.ended()) return;  // A push came first, and the next Feed writes its element.
  reply.Error(
      "ERR Protocol error: the input behind a blocking pop is past client-query-buffer-limit");
}

// A command's reply is written before it commits, so no command that lacks one has had an effect.
void Session::CloseForMemory(Reply& reply) {
  client_.closing = true;
  worker_.batch().Clear();
  unread_.DropFront(unread_.bytes().size());
  reply.Truncate(answered_bytes_);
  if (waiting()) return;  // A push may have popped for it, so the error would not be true.
  if (!internal::WithinMemory([&] { reply.Error(kOutOfMemory); })) reply.Truncate(answered_bytes_);
}

std::span<char> Session::RoomForLongWord() {
  constexpr size_t kLongBytes = 64 << 10;
  constexpr size_t kBytesAfterWord = 64 << 10;
  constexpr size_t kMostAtOnce = 1 << 20;
  // A client may announce a length and never send it, so the buffer is at most this many times what
  // has arrived.
  constexpr size_t kMostGrowth = 32;
  const size_t wanted = parser_.announced() + kBytesAfterWord;
  const size_t arrived = unread_.bytes().size();
  if (parser_.announced() < arrived + kLongBytes || wanted > kMostGrowth * arrived) return {};
  if (!internal::WithinMemory([&] { unread_.Expect(wanted); })) return {};
  return unread_.room().first(std::min(wanted - arrived, kMostAtOnce));
}

size_t Session::RunCommands(std::string_view input, Reply& reply, size_t output_budget) {
  Batch& batch = worker_.batch();
  Unit& unit = worker_.unit();
  const absl::Cleanup end_input = [this] { worker_.meter().EndInput(); };
  stopped_at_budget_ = false;
  size_t used = 0;
  Parser::Status status = Parser::Status::kCommand;
  while (status == Parser::Status::kCommand && used < input.size()) {
    status = batch.Fill(parser_, input.substr(used), client_.authenticated, client_.database());
    worker_.meter().StartBatch(client_);
    const absl::Cleanup end_batch = [this] { worker_.meter().EndBatch(); };
    size_t done = 0;
    for (const Batch::Item& item : batch.items()) {
      if (reply.size() >= output_budget) [[unlikely]] {
        stopped_at_budget_ = true;
        parser_.Restart();
        return used + done;
      }
      const auto keys = batch.keys(item, client_.database());
      Call call{worker_, client_,          unit, unit.transaction(),
                reply,   batch.args(item), keys, item.request};
      Dispatch(item.command, call);
      answered_bytes_ = reply.size();
      if (client_.closing) return input.size();
      if (WriteMessages(reply, output_budget)) worker_.meter().Skip();
      done = item.end;
      if (waiting()) [[unlikely]] {
        parser_.Restart();
        return used + done;
      }
    }
    used += batch.used();
  }
  batch.Clear();
  if (status == Parser::Status::kError) reply.Error(parser_.error());
  client_.closing = status == Parser::Status::kError || status == Parser::Status::kHttp;
  return client_.closing ? input.size() : used;
}

[[gnu::always_inline]] inline void Session::Dispatch(const Command* command, Call& call) {
  Meter& meter = worker_.meter();
  if (const Refusal refusal = FindRefusal(command, call); refusal != Refusal::kNone) [[unlikely]] {
    Refuse(refusal, command, call);
    return meter.Refused(command, call.reply);
  }
  client_.NoteCommand(*command);
  Multi& multi = client_.multi;
  if (multi.open() && !command->Has(kNotQueued)) {
    Queue(*command, call);
    return call.reply.has_error() ? meter.Refused(command, call.reply) : meter.Skip();
  }
  call.unit.Run(*command, call);
  meter.Ran(*command, call);
  if (multi.ran()) multi.End();
}

inline bool Session::WriteMessages(Reply& reply, size_t output_budget) {
  if (!client_.subscriber.has_messages()) return false;
  client_.subscriber.Drain(reply, output_budget, client_.position);
  return true;
}

}  // namespace once::resp
