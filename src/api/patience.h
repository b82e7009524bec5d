// How long a caller that waits for a lock or a response pauses between its tries.

#ifndef ONCE_API_PATIENCE_H_
#define ONCE_API_PATIENCE_H_

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <thread>
#include <utility>

namespace once::internal {

// The time in which waits pass. A `TestStore` has its own. Safe from any thread.
class WaitClock {
 public:
  virtual ~WaitClock() = default;
  [[nodiscard]] virtual std::chrono::nanoseconds Now() const {
    return std::chrono::steady_clock::now().time_since_epoch();
  }
  virtual void Sleep(std::chrono::milliseconds pause) { std::this_thread::sleep_for(pause); }
};

// A wait that starts now.
class Patience {
 public:
  Patience(std::shared_ptr<const WaitClock> clock, std::chrono::milliseconds wait)
      : clock_(std::move(clock)), wait_(wait), start_(clock_->Now()) {}

  // How long to pause before the next try, or nothing if the wait is over. A pause is an eighth of
  // the time so far, so short waits end promptly and long ones cost little.
  [[nodiscard]] std::optional<std::chrono::milliseconds> NextPause() {
    using std::chrono::milliseconds;
    // The pauses count too, so that a wait ends even if a test's clock stands still.
    const auto waited = std::max(std::chrono::floor<milliseconds>(clock_->Now() - start_), paused_);
    if (waited >= wait_) return std::nullopt;
    const milliseconds pause =
        std::min(std::clamp(waited / 8, milliseconds(1), milliseconds(50)), wait_ - waited);
    paused_ += pause;
    return pause;
  }

 private:
  std::shared_ptr<const WaitClock> clock_;
  std::chrono::milliseconds wait_;
  std::chrono::nanoseconds start_;
  std::chrono::milliseconds paused_{0};
};

}  // namespace once::internal

#endif  // ONCE_API_PATIENCE_H_
