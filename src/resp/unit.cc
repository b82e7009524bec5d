#include "resp/unit.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "resp/reply.h"
#include "resp/worker.h"

namespace once::resp {

Unit::Unit(Service& service)
    : service_(service), transaction_(service.engine()), handoffs_(service.waiters()) {}

void Unit::Run(const Command& command, Call& call) {
  const Before before{call.client.database(), call.client.protocol()};
  reply_ = &call.reply;
  reply_start_ = call.reply.size();
  nested_ = false;
  labels_before_.reset();
  script_time_.reset();
  std::unique_lock<std::mutex> turn;
  try {
    if (!call.keys.empty()) Take(call.keys);
    command.run(call);

    if (state_ == State::kNeedsWholeStore) [[unlikely]] {
      Undo(call, before);
      transaction_.LockAll();
      held_ = Held::kWholeStore;
      script_time_.reset();
      command.run(call);
    }
    if (!messages_.empty()) turn = service_.broker().TakeTurn();
    if (held_ == Held::kNothing) {
      transaction_.Rollback();  // The handler may have frozen its clock.
    } else if (state_ == State::kRunning) {
      Commit(call.client);
    }
  } catch (const std::bad_alloc&) {
    // Nothing above throws after a successful commit, so the command has not committed.
    Undo(call, before);
    if (command.Has(kSteers)) throw;
    return call.reply.Error(kOutOfMemory);
  }
  if (state_ == State::kAborted) [[unlikely]] {
    Undo(call, before);
    call.reply.Error(error_);
  }
  if (!messages_.empty()) Deliver(call.client.position);
  // The upkeep waits for shards, whose holders may be waiting for the turn.
  if (turn.owns_lock()) turn.unlock();
  transaction_.DoUpkeep();
}

inline void Unit::Take(std::span<const internal::Key> keys) {
  transaction_.Lock(keys);
  held_ = Held::kSomeKeys;
}

inline void Unit::Commit(Client& client) {
  held_ = Held::kNothing;
  const absl::Status status = handoffs_.pending()
                                  ? handoffs_.Commit(transaction_, client.position)
                                  : transaction_.CommitWithoutUpkeep(client.position);
  if (!status.ok()) [[unlikely]] {
    Abort(ErrorText(status, client));
  }
}

void Unit::Undo(Call& call, Before before) {
  transaction_.Rollback();
  held_ = Held::kNothing;
  state_ = State::kRunning;
  DropMessages();
  handoffs_.Drop();
  call.reply.Truncate(reply_start_);
  call.reply.set_protocol(before.protocol);
  call.client.set_protocol(before.protocol);
  call.client.set_database(before.database);
  if (labels_before_) call.client.set_labels(*std::exchange(labels_before_, {}));
}

void Unit::KeepLabels(const Client& client) {
  if (!labels_before_) labels_before_ = client.labels();
}

bool Unit::RunNested(const Command& command, Args args, Reply& reply, const Call& outer) {
  const internal::Space space = internal::Database(outer.client.database());
  Call call{outer.worker, outer.client, *this, transaction_, reply, args, {}};
  // A script mostly passes on the first key that it was given, which is hashed and locked already.
  const bool one_key = command.keys.first == 1 && (command.keys.last == 1 || args.size() == 2);
  if (one_key && !outer.keys.empty() && outer.keys[0].space == space &&
      outer.keys[0].text == args[1]) {
    call.keys = outer.keys.first(1);
    return !interrupted() && RunNested(command, call);
  }
  absl::InlinedVector<internal::Key, 4> keys;
  command.ForEachKey(
      args, [&](std::string_view text) { keys.push_back(service_.engine().MakeKey(space, text)); });
  call.keys = keys;
  return Lock(call.keys) && RunNested(command, call);
}

bool Unit::RunNested(const Command& command, Call& call) {
  nested_ = true;
  // Freezes the clock, so that no key expires between two commands. It waits for the first
  // lock, or a long wait for that lock would show this unit keys that others have seen expire.
  if (held_ != Held::kNothing) transaction_.now();
  command.run(call);
  Meter& meter = call.worker.meter();
  const bool in_script = &call.reply != reply_;
  in_script ? meter.CountInScript(command, call.reply) : meter.Count(command, call.reply);
  if (!transaction_.status().ok()) Abort(ErrorText(transaction_.status(), call.client));
  return CheckSize(call.reply);
}

bool Unit::Lock(std::span<const internal::Key> keys) {
  if (interrupted()) return false;
  if (keys.empty() || held_ == Held::kWholeStore) return true;
  if (held_ == Held::kNothing) {
    Take(keys);
  } else if (!std::ranges::all_of(keys, [&](const auto& key) { return transaction_.Holds(key); })) {
    state_ = State::kNeedsWholeStore;
  }
  return !interrupted();
}

bool Unit::LockAll() {
  if (interrupted()) return false;
  if (held_ == Held::kNothing) {
    transaction_.LockAll();
    held_ = Held::kWholeStore;
  } else if (held_ == Held::kSomeKeys) {
    state_ = State::kNeedsWholeStore;
  }
  return !interrupted();
}

bool Unit::ScanStep(Client& client, uint64_t& cursor, size_t slots,
                    internal::Transaction::Visitor visit) {
  const bool alone = !nested_ && held_ == Held::kNothing;
  if (!alone && !LockAll()) return false;
  if (alone) transaction_.LockCursor(cursor);
  cursor = transaction_.Scan(internal::Database(client.database()), cursor, slots, visit);
  if (alone) Commit(client);
  return !interrupted();
}

void Unit::Clear(internal::Space space, bool async) {
  using Freeing = internal::Transaction::Freeing;
  // A flush frees nothing before it commits, so a store that the unit's later writes could fill has
  // its keys erased one by one.
  if (nested_ &&
      !service_.engine().HasRoom(internal::kMaxTransactionBytes, internal::Reserve::kSpare)) {
    return transaction_.Clear(space);
  }
  transaction_.Flush(space, async ? Freeing::kInBackground : Freeing::kInCommit);
}

void Unit::Abort(std::string error) {
  // A unit that must run again may have failed only because it lacked its locks.
  if (interrupted()) return;
  state_ = State::kAborted;
  error_ = std::move(error);
}

bool Unit::CheckSize(const Reply& reply) {
  const size_t limit = service_.settings().limits.reply_bytes;
  if (reply.size() - (&reply == reply_ ? reply_start_ : 0) > limit) [[unlikely]] {
    Abort("ERR the reply would be larger than the limit of " + std::to_string(limit) + " bytes");
  }
  return !interrupted();
}

size_t Unit::Publish(std::string_view channel, std::string_view payload) {
  const size_t audience = service_.broker().Count(channel);
  // A message with no audience can be dropped, since a later subscriber cannot read the locked keys
  // before the unit ends. That does not hold for a script that has yet to lock its keys.
  if (audience == 0 && (!nested_ || held_ != Held::kNothing)) return 0;
  message_bytes_ += sizeof(Message) + channel.size() + payload.size();
  if (message_bytes_ > service_.settings().limits.transaction_bytes) {
    Abort(std::string(kTransactionTooLarge));
  } else {
    messages_.push_back({std::string(channel), std::string(payload)});
  }
  return audience;
}

void Unit::Deliver(internal::Position position) {
  for (const Message& message : messages_) {
    service_.broker().Publish(message.channel, message.payload, position);
  }
  DropMessages();
}

void Unit::DropMessages() {
  ClearForReuse(messages_, 4096);
  message_bytes_ = 0;
}

std::string ErrorText(const absl::Status& status, const Client& client) {
  if (!client.native && status == internal::MemoryFullError()) {
    return "OOM command not allowed when used memory > 'maxmemory'.";
  }
  std::string message(status.message());
  if (message.starts_with("OOM ")) return message;
  return (client.native ? absl::StatusCodeToString(status.code()) : "ERR") + " " + message;
}

}  // namespace once::resp
