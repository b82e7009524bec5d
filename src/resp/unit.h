// The atomic unit: one command from a client, with all that it runs if it is EXEC or a script.

#ifndef ONCE_RESP_UNIT_H_
#define ONCE_RESP_UNIT_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "engine/transaction.h"
#include "resp/client.h"
#include "resp/command.h"
#include "resp/service.h"
#include "resp/time_limit.h"
#include "resp/waiters.h"

namespace once::resp {

// Locks are taken once, in order, so that units cannot deadlock. A unit that holds some and turns
// out to need others is interrupted: its writes, messages and reply are discarded, and it runs
// again with the whole store to itself. A handler must therefore take its locks before it does
// anything that a rollback would not undo.
//
// An error reply undoes nothing, as in Redis. Only Abort, a failed commit and a failed
// allocation do, and then the unit's whole reply is that one error.
class Unit {
 public:
  explicit Unit(Service& service);

  internal::Transaction& transaction() { return transaction_; }

  // Runs a client's command and commits it. It throws std::bad_alloc, having committed nothing, if
  // it cannot write the error, or if the command has kSteers. The connection must then close, or
  // the commands behind a refused MULTI, WATCH or SELECT would run without it.
  void Run(const Command& command, Call& call);

  // Runs a command as a part of `outer`, in the client's current database. `args` must fit the
  // arity. Returns false if the unit is interrupted: the caller must then return promptly, and
  // what it writes no longer matters.
  [[nodiscard]] bool RunNested(const Command& command, Args args, Reply& reply, const Call& outer);
  // The same for a call whose keys are made and locked.
  [[nodiscard]] bool RunNested(const Command& command, Call& call);

  // Locks keys that the command's row cannot declare. Returns false if the unit is interrupted.
  [[nodiscard]] bool Lock(std::span<const internal::Key> keys);
  [[nodiscard]] bool Lock(const internal::Key& key) { return Lock({&key, 1}); }
  [[nodiscard]] bool LockAll();
  bool holds_locks() const { return held_ != Held::kNothing; }

  // Scans a little of the client's database, and moves `cursor` on. Outside a transaction or a
  // script it holds one shard, and only for this step. False means interrupted.
  [[nodiscard]] bool ScanStep(Client& client, uint64_t& cursor, size_t slots,
                              internal::Transaction::Visitor visit);

  // Deletes a database's keys, and makes room for the unit's later writes. Unless `async`, their
  // memory is free by the end of the unit. Needs LockAll.
  void Clear(internal::Space space, bool async);

  // The one limit for all that the unit's scripts take to compile and run, since it holds its locks
  // through all of them. It starts with the first call, and afresh if the unit runs again.
  const TimeLimit& script_time() {
    if (!script_time_) script_time_.emplace(service_.settings().limits.script_time);
    return *script_time_;
  }

  // Call before changing the client's labels, so that they can be put back.
  void KeepLabels(const Client& client);

  // Interrupts the unit for good. `error` starts with its code.
  void Abort(std::string error);
  bool interrupted() const { return state_ != State::kRunning; }

  // Aborts and returns false if `reply` has outgrown the limit. For handlers that write in a loop.
  [[nodiscard]] bool CheckSize(const Reply& reply);

  // Sends the message if the unit commits. Returns how many subscriptions it has now.
  size_t Publish(std::string_view channel, std::string_view payload);

  // Call after a push to a list, or anything else that may have put one under `key`. The unit then
  // ends by popping for the clients that wait there.
  void NotePush(const internal::Key& key) { handoffs_.NotePush(key); }
  // Inside EXEC or a script, a command cannot wait.
  bool may_wait() const { return !nested_; }
  // In place of a reply: once the unit has committed, the client waits for a push to any of the
  // call's keys, which are absent.
  void Wait(Call& call, internal::End end, WaitClock::time_point deadline) {
    handoffs_.Enlist(call.client.waiter, call.keys, end, deadline);
  }

 private:
  enum class State { kRunning, kNeedsWholeStore, kAborted };
  enum class Held { kNothing, kSomeKeys, kWholeStore };
  struct Message {
    std::string channel;
    std::string payload;
  };

  struct Before {
    int database;
    Protocol protocol;
  };

  void Take(std::span<const internal::Key> keys);
  void Commit(Client& client);
  void Undo(Call& call, Before before);
  void Deliver(internal::Position position);
  void DropMessages();

  Service& service_;
  internal::Transaction transaction_;
  Handoffs handoffs_;
  State state_ = State::kRunning;
  Held held_ = Held::kNothing;
  bool nested_ = false;
  const Reply* reply_ = nullptr;
  size_t reply_start_ = 0;
  std::string error_;
  std::vector<Message> messages_;
  size_t message_bytes_ = 0;
  std::optional<Labels> labels_before_;
  std::optional<TimeLimit> script_time_;
};

// The error reply, starting with its code, for a failure of the store. A client that has sent
// ONCE.HELLO gets the name of the status's code in place of ERR.
std::string ErrorText(const absl::Status& status, const Client& client);

}  // namespace once::resp

#endif  // ONCE_RESP_UNIT_H_
