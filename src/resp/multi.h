// What a connection has watched, and what it has queued since MULTI.

#ifndef ONCE_RESP_MULTI_H_
#define ONCE_RESP_MULTI_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/transaction.h"
#include "engine/watch.h"
#include "resp/command.h"

namespace once::resp {

// Ending a watch takes its key's lock, so End, Unwatch and the destructor need a thread that holds
// none.
class Multi {
 public:
  explicit Multi(size_t limit_bytes) : limit_bytes_(limit_bytes) {}

  bool open() const { return open_; }
  void Open() { open_ = true; }
  // Forgets the queue and the watches.
  void End();

  // Makes the next EXEC run nothing. What is queued from now on is not kept.
  void Fail();
  bool failed() const { return failed_; }

  // These two return false, having called Fail, if the limit would be passed.
  [[nodiscard]] bool Queue(const Command& command, const Call& call);
  [[nodiscard]] bool Watch(const Call& call);
  void Unwatch();

  // Runs the queue as a part of `exec`, and writes EXEC's reply.
  void Run(Call& exec);
  // Whether Run has been called. The session then calls End, once the unit has released its locks.
  bool ran() const { return ran_; }

  // The queued commands, in order.
  std::vector<const Command*> commands() const;
  size_t bytes() const { return queued_bytes_ + watched_bytes_; }

 private:
  struct Queued {
    const Command* command;
    size_t words;
    size_t keys;
  };
  struct Watched {
    Watched(internal::Transaction& transaction, const internal::Key& watched);

    internal::Watch watch;
    internal::Key key;  // It has no text, and serves only for locking.
    internal::Millis deadline;
  };

  bool Admit(size_t& account, size_t more_bytes);
  void ClearQueue();
  void PointAtText();
  bool WatchedKeyChanged(internal::Transaction& transaction) const;

  const size_t limit_bytes_;
  size_t queued_bytes_ = 0;
  size_t watched_bytes_ = 0;
  bool open_ = false;
  bool failed_ = false;
  bool ran_ = false;

  // The words and keys of all the commands in a row. `text_` moves as it grows, so only
  // the sizes of their views are valid until PointAtText.
  std::vector<Queued> queue_;
  std::string text_;
  std::vector<std::string_view> words_;
  std::vector<internal::Key> keys_;
  std::map<uint64_t, Watched> watched_;  // By the hash, which stands for the key as in a Watch.
};

}  // namespace once::resp

#endif  // ONCE_RESP_MULTI_H_
