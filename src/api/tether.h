// Lets a guard or a lease outlive its store. Closing the store cuts their tethers and waits for the
// calls under way, and later calls fail.
//
// They do not share in owning the store, since one in a callback would then keep a folder locked
// after its last `Store` had gone.

#ifndef ONCE_API_TETHER_H_
#define ONCE_API_TETHER_H_

#include <array>
#include <atomic>
#include <memory>

#include "base/process.h"

namespace once::internal {

struct alignas(64) Tether {
  std::atomic<int> pins = 0;
  std::atomic<bool> cut = false;
};

// Holds up the cutting of a tether, unless that has begun. It lives on the stack.
class Pin {
 public:
  // `tether` must outlive the pin. A null one is never cut.
  explicit Pin(Tether* tether);
  ~Pin();
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;

  [[nodiscard]] bool holds() const { return tether_ == nullptr || !tether_->cut; }

  // How many pins this thread has on `tether`.
  static int OfThisThread(const Tether& tether);

 private:
  Tether* tether_;
  const Pin* outer_;
};

// A store has many, so that its threads do not all count on one cache line. Safe from any thread.
class Tethers {
 public:
  Tethers();

  [[nodiscard]] const std::shared_ptr<Tether>& ForThisThread() const;

  // Returns when no other thread has a pin that holds.
  void Cut();

 private:
  ForkGuard fork_guard_;
  std::array<std::shared_ptr<Tether>, 64> tethers_;
};

}  // namespace once::internal

#endif  // ONCE_API_TETHER_H_
