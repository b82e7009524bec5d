// Waits for a reply without sleeping, while that pays.
//
// A server on the same machine answers so soon that waking the caller is much of the wait. One
// across a network, or one that needs this CPU, does not. So each spin in vain doubles the number
// of waits that go without.

#ifndef ONCE_REMOTE_SPIN_H_
#define ONCE_REMOTE_SPIN_H_

#include <algorithm>
#include <chrono>

namespace once::remote {

// For one thread at a time.
class Spin {
 public:
  // Calls `ready` until it is true, and says whether it was. It may give up without a call.
  bool Until(auto ready) {
    if (skips_left_ > 0) {
      --skips_left_;
      return false;
    }
    const auto end = std::chrono::steady_clock::now() + kLimit;
    while (!ready()) {
      if (std::chrono::steady_clock::now() < end) continue;
      skips_left_ = skips_;
      skips_ = std::min(2 * skips_ + 1, kMostSkips);
      return false;
    }
    // Slowly, since a spin in vain costs several times what a good one saves.
    skips_ -= (skips_ + 7) / 8;
    return true;
  }

 private:
  static constexpr std::chrono::microseconds kLimit{50};
  static constexpr int kMostSkips = 1024;

  int skips_ = 0;  // After the next spin in vain.
  int skips_left_ = 0;
};

}  // namespace once::remote

#endif  // ONCE_REMOTE_SPIN_H_
