// One connection's side of the Redis protocol: bytes in, bytes out, no sockets.
//
//   Service service(store, settings);   // one for the server
//   Worker worker(service);             // one for each thread
//   Session session(worker, {.address = "127.0.0.1:50312"}, wake);
//
//   session.Feed(bytes_read, output, budget);
//   // Once the journal has synced session.position(), send `output`. Then:
//   if (session.closing()) Close();
//   else if (session.has_work()) session.Feed({}, output, budget);
//   else Read();

#ifndef ONCE_RESP_SESSION_H_
#define ONCE_RESP_SESSION_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "resp/client.h"
#include "resp/parser.h"
#include "resp/worker.h"

namespace once::resp {

// A connection's input that has not run yet. It holds no memory while it is empty.
class Unread {
 public:
  // The buffer grows past `most_bytes` only as far as it must, so that the server's limit on the
  // memory of all clients need not be much more than one command.
  explicit Unread(size_t most_bytes) : most_bytes_(most_bytes) {}

  std::string_view bytes() const { return {memory_.get() + start_, end_ - start_}; }
  size_t capacity() const { return capacity_; }
  // The free space after the bytes. Input that was read into it is appended without a copy.
  std::span<char> room() { return {memory_.get() + end_, capacity_ - end_}; }

  void Append(std::string_view input);
  void DropFront(size_t size);
  // Makes room for `size` bytes in all, which saves doubling up to it.
  void Expect(size_t size);

 private:
  void Grow(size_t needed, size_t preferred);

  size_t most_bytes_;
  std::unique_ptr<char[]> memory_;
  size_t start_ = 0;
  size_t end_ = 0;
  size_t capacity_ = 0;
};

// Used only on its worker's thread.
class Session {
 public:
  // `wake` is called from any thread, under a lock, when messages start to wait for this session,
  // when killed() turns true, and when a push ends its wait. It should only arrange for a look
  // at closing() and has_work() on the worker's thread. It must not throw, and is not called after
  // the destructor has returned.
  Session(Worker& worker, Peer peer, std::function<void()> wake);

  // Runs the commands that `input` completes and appends their replies to `output`, along with
  // the messages that wait. Stops soon after `output` has `output_budget` bytes. What is left of
  // `input` is copied, so the caller may reuse its buffer. `loan` is as for a Reply.
  //
  // It does not throw. If memory runs out, either one command is undone and gets an OOM error, or
  // the session starts closing. The output then answers every command that has had an effect.
  void Feed(std::string_view input, std::string& output, size_t output_budget,
            Loan* loan = nullptr);

  // While a long word is arriving, returns a buffer to read it into, so that Feed need not copy it.
  // At other times the buffer is empty.
  std::span<char> RoomForLongWord();

  // Whether Feed has more to write without new input: it stopped at the budget, messages wait, or a
  // blocking pop has its answer.
  bool has_work() const;

  // Whether a blocking pop has yet to be answered. Meanwhile Feed only stores its input.
  bool waiting() const { return client_.waiter.active(); }
  // When to call TimeOut, or kNoTimeout.
  WaitClock::time_point wait_deadline() const { return client_.waiter.deadline(); }
  void TimeOut() { client_.waiter.TimeOut(); }
  // For a connection that is ending: no later push pops for it. If an earlier one has, the next
  // Feed writes that element, even if the session is closing.
  void StopWaiting() { client_.waiter.Leave(); }

  // No output so far may be sent before the journal has synced this. It never goes back.
  internal::Position position() const { return client_.position; }

  // Whether to send the output so far and then close. Feed does nothing more.
  bool closing() const;
  // Whether to close without waiting for the client to read: it is too far behind its messages, or
  // CLIENT KILL chose it.
  bool killed() const { return client_.killed(); }

  bool authenticated() const { return client_.authenticated; }
  bool native() const { return client_.native; }
  bool subscribed() const { return client_.subscriber.count() > 0; }

  // The memory held for input that has not run yet, and for MULTI, WATCH and a blocking pop.
  size_t input_bytes() const { return unread_.capacity(); }
  size_t transaction_bytes() const { return client_.multi.bytes() + client_.waiter.bytes(); }

 private:
  void Answer(std::string_view input, Reply& reply, size_t output_budget);
  void KeepBehindWait(std::string_view input, Reply& reply);
  void CloseForMemory(Reply& reply);
  // Returns how much of `input` it used.
  size_t RunCommands(std::string_view input, Reply& reply, size_t output_budget);
  inline void Dispatch(const Command* command, Call& call);
  // Returns false if none waited.
  bool WriteMessages(Reply& reply, size_t output_budget);

  Worker& worker_;
  Client client_;
  Parser parser_;
  Unread unread_;
  size_t answered_bytes_ = 0;  // Where the last whole reply of this Feed ends.
  bool stopped_at_budget_ = false;
};

}  // namespace once::resp

#endif  // ONCE_RESP_SESSION_H_
