// The latest commands that ran for long, in words that give away no argument.

#ifndef ONCE_RESP_SLOW_LOG_H_
#define ONCE_RESP_SLOW_LOG_H_

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <span>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "resp/command.h"

namespace once::resp {

// Thread-safe.
class SlowLog {
 public:
  using Words = std::vector<std::string>;

  struct Entry {
    int64_t id = 0;
    int64_t unix_seconds = 0;
    std::chrono::microseconds duration{0};
    Words words;
    std::string client_address;
    std::string client_name;
  };

  // A negative threshold turns the log off.
  SlowLog(std::chrono::microseconds threshold, size_t capacity)
      : threshold_(threshold), capacity_(capacity) {}

  std::chrono::microseconds threshold() const { return threshold_.load(std::memory_order_relaxed); }
  void set_threshold(std::chrono::microseconds threshold) { threshold_ = threshold; }
  bool IsSlow(std::chrono::microseconds duration) const {
    const std::chrono::microseconds least = threshold();
    return duration >= least && least.count() >= 0;
  }

  size_t capacity() const { return capacity_; }
  void SetCapacity(size_t capacity);

  // Gives the entry its id, and drops the oldest if the log is full.
  void Add(Entry entry);
  // Newest first.
  std::vector<Entry> Latest(size_t most) const;
  size_t size() const;
  void Clear();
  // Since the start.
  int64_t added() const { return added_; }

 private:
  void Trim() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::atomic<std::chrono::microseconds> threshold_;
  std::atomic<size_t> capacity_;
  std::atomic<int64_t> added_ = 0;
  mutable internal::Mutex mutex_;
  std::list<Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

// The command's own name, even if it has been renamed, and the sizes of its arguments. A cached
// script shows its SHA-1, and EXEC the names of its commands. `call` has just run.
SlowLog::Words DescribeCall(const Command& command, const Call& call);

// `title`, and then each name among `commands` with its count, as in "GET (3 times)".
SlowLog::Words DescribeGroup(std::string title, std::span<const Command* const> commands);

}  // namespace once::resp

#endif  // ONCE_RESP_SLOW_LOG_H_
