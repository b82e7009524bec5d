// A guess at a server's time, from the replies of the last second that told it.

#ifndef ONCE_REMOTE_SERVER_CLOCK_H_
#define ONCE_REMOTE_SERVER_CLOCK_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>

#include "remote/stream.h"

namespace once::remote {

// Times are Unix microseconds. Safe from any thread.
class ServerClock {
 public:
  // The server read `now_us` for a command that left at `sent`. The command that got there
  // soonest counts, since a swap turns down a guess that is ahead of the clock.
  void Note(std::uint64_t now_us, Clock::time_point sent) {
    const std::uint64_t offset_us = now_us - Micros(sent);
    if (sent < good_until_.load() && offset_us > offset_us_) return;
    offset_us_ = offset_us;
    good_until_ = sent + kLifetime;
  }

  // What a quick command that left now would read. That is ahead of the server by the way there, so
  // a lease that starts at the guess does not start before the call that asked for it.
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

}  // namespace once::remote

#endif  // ONCE_REMOTE_SERVER_CLOCK_H_
