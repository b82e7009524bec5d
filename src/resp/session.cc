#include "resp/session.h"

#include <algorithm>
#include <utility>

#include "base/out_of_memory.h"
#include "resp/refusal.h"

namespace once::resp {

Session::Session(Worker& worker, Peer peer, std::function<void()> wake)
    : worker_(worker),
      client_(worker.service(), std::move(peer), std::move(wake)),
      parser_(worker.service().settings().limits) {}

bool Session::has_work() const {
  return !closing() && (stopped_at_budget_ || client_.subscriber.has_messages());
}

bool Session::closing() const { return client_.closing || overflowed(); }

bool Session::overflowed() const { return client_.subscriber.overflowed(); }

void Session::Feed(std::string_view input, std::string& output, size_t output_budget, Loan* loan) {
  if (closing()) return;
  if (!input.empty()) client_.NoteInput();
  Reply reply(output, client_.protocol(), loan);
  answered_bytes_ = reply.size();
  if (!internal::WithinMemory([&] { Answer(input, reply, output_budget); })) CloseForMemory(reply);
}

inline void Session::Answer(std::string_view input, Reply& reply, size_t output_budget) {
  if (reply.size() < output_budget) {
    WriteMessages(reply, output_budget);
    // A stream of messages must leave room for one command, which may be UNSUBSCRIBE.
    output_budget = std::max(output_budget, reply.size() + 1);
  }

  if (unread_.bytes().empty()) {
    unread_.Append(input.substr(RunCommands(input, reply, output_budget)));
  } else {
    unread_.Append(input);
    unread_.DropFront(RunCommands(unread_.bytes(), reply, output_budget));
  }
}

// A command's reply is written before it commits, so no command that lacks one has had an effect.
void Session::CloseForMemory(Reply& reply) {
  client_.closing = true;
  worker_.batch().Clear();
  unread_ = {};
  reply.Truncate(answered_bytes_);
  if (!internal::WithinMemory([&] { reply.Error(kOutOfMemory); })) reply.Truncate(answered_bytes_);
}

std::span<char> Session::RoomForLongWord() {
  constexpr size_t kLongBytes = 64 << 10;
  constexpr size_t kBytesAfterWord = 64 << 10;
  constexpr size_t kMostAtOnce = 1 << 20;
  // An announcement is believed only in proportion to what has really arrived.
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
  stopped_at_budget_ = false;
  size_t used = 0;
  Parser::Status status = Parser::Status::kCommand;
  while (status == Parser::Status::kCommand && used < input.size()) {
    status = batch.Fill(parser_, input.substr(used), client_.authenticated, client_.database());
    size_t done = 0;
    for (const Batch::Item& item : batch.items()) {
      if (reply.size() >= output_budget) [[unlikely]] {
        stopped_at_budget_ = true;
        parser_.Restart();
        return used + done;
      }
      const auto keys = batch.keys(item, client_.database());
      Call call{worker_, client_, unit, unit.transaction(), reply, batch.args(item), keys};
      Dispatch(item.command, call);
      answered_bytes_ = reply.size();
      if (client_.closing) return input.size();
      WriteMessages(reply, output_budget);
      done = item.end;
    }
    used += batch.used();
  }
  batch.Clear();
  if (status == Parser::Status::kError) reply.Error(parser_.error());
  client_.closing = status == Parser::Status::kError || status == Parser::Status::kHttp;
  return client_.closing ? input.size() : used;
}

inline void Session::Dispatch(const Command* command, Call& call) {
  if (const Refusal refusal = FindRefusal(command, call); refusal != Refusal::kNone) [[unlikely]] {
    return Refuse(refusal, command, call);
  }
  client_.NoteCommand(*command);
  Multi& multi = client_.multi;
  if (multi.open() && !command->Has(kNotQueued)) {
    bool fits = false;
    if (!internal::WithinMemory([&] { fits = multi.Queue(*command, call); })) [[unlikely]] {
      multi.Fail();
      return call.reply.Error(kOutOfMemory);
    }
    return fits ? call.reply.Raw("+QUEUED\r\n") : call.reply.Error(kTransactionTooLarge);
  }
  call.unit.Run(*command, call);
  if (multi.ran()) multi.End();
}

inline void Session::WriteMessages(Reply& reply, size_t output_budget) {
  if (client_.subscriber.has_messages()) {
    client_.subscriber.Drain(reply, output_budget, client_.position);
  }
}

}  // namespace once::resp
