// Guesses at a server's time and entries, which let an update skip its read. The server checks
// every guess, so one that is wrong or out of date does no harm.

#ifndef ONCE_REMOTE_GUESSES_H_
#define ONCE_REMOTE_GUESSES_H_

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/mutex.h"
#include "remote/stream.h"
#include "rules/rule.h"

namespace once::remote {

// Guesses a server's time from the replies of the last second that contained it.
// Times are Unix microseconds. Safe from any thread.
class ServerClock {
 public:
  // The server read `now_us` for a command that left at `sent`. The smallest offset is kept,
  // since a swap refuses a guess that is ahead of the server's clock.
  void Note(std::uint64_t now_us, Clock::time_point sent) {
    const std::uint64_t offset_us = now_us - Micros(sent);
    if (sent < good_until_.load() && offset_us > offset_us_) return;
    offset_us_ = offset_us;
    good_until_ = sent + kLifetime;
  }

  // The time that a command sent now would read on arrival. It includes the journey to the server,
  // so a lease that starts at this time does not start before the call that asked for it.
  [[nodiscard]] std::optional<std::uint64_t> Guess() const {
    const Clock::time_point now = Clock::now();
    if (now >= good_until_.load()) return std::nullopt;
    return Micros(now) + offset_us_;
  }

 private:
  // Two clocks drift apart by well under a millisecond in this time.
  static constexpr std::chrono::seconds kLifetime{1};

  static std::uint64_t Micros(Clock::time_point time) {
    return std::chrono::floor<std::chrono::microseconds>(time.time_since_epoch()).count();
  }

  std::atomic<std::uint64_t> offset_us_ = 0;
  std::atomic<Clock::time_point> good_until_{};
};

// The small entries that this process last read or wrote. Safe from any thread. It skips an entry
// that another thread is using, since in a forked child that thread would never finish.
class RecentEntries {
 public:
  // The entry was `current`, and `change` has been made to it.
  void Note(std::string_view key, const internal::Current& current, const internal::Change& change);
  void Forget(std::string_view key) { Note(key, {}, internal::Change::Erase()); }

  // The entry as last noted, or an absent one if it is unknown or has expired by `now`. The result
  // views `value`.
  internal::Current Recall(std::string_view key, internal::Millis now, std::string& value);

 private:
  // Enough for a running request, with an HTTP route as its note.
  static constexpr std::size_t kMaxValueBytes = 512;

  struct Entry {
    internal::Mutex mutex;
    std::size_t hash ABSL_GUARDED_BY(mutex) = 0;  // Of the key.
    internal::Millis deadline ABSL_GUARDED_BY(mutex) = 0;
    std::string value ABSL_GUARDED_BY(mutex);
  };

  std::array<Entry, 4096> entries_;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_GUESSES_H_
