#include "table/lock.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <ctime>

namespace once::internal {
namespace {

// A waiter looks less and less often, so that the holder keeps the lock's cache line.
constexpr int kLongestSpin = 128;
constexpr timespec kLongestSleep = {.tv_sec = 0, .tv_nsec = 2'000'000};

void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

}  // namespace

std::uint16_t Lock::ThisThread() {
  static std::atomic<unsigned> threads = 0;
  thread_local const auto kNumber = static_cast<std::uint16_t>(threads++ % UINT16_MAX + 1);
  return kNumber;
}

void Lock::Wait() {
  while (true) {
    for (int pauses = 2; pauses <= kLongestSpin; pauses *= 2) {
      if (held_.load(std::memory_order_relaxed) == 0 && TryAcquire()) return;
      for (int i = 0; i < pauses; ++i) Pause();
    }
    sleepers_.store(true);
    syscall(SYS_futex, &held_, FUTEX_WAIT_PRIVATE, 1, &kLongestSleep);
  }
}

void Lock::Wake() {
  if (sleepers_.exchange(false)) syscall(SYS_futex, &held_, FUTEX_WAKE_PRIVATE, INT_MAX);
}

}  // namespace once::internal
