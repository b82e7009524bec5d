#include "base/random.h"

#include <openssl/rand.h>

#include <cstdio>
#include <cstdlib>
#include <memory>

namespace once::internal {

RandomPool& RandomPool::OfThisThread() {
  // On the heap, so that threads that never draw do not pay for it.
  thread_local const auto pool = std::make_unique<RandomPool>();
  return *pool;
}

void RandomPool::Refill() {
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bits_.data()), sizeof bits_) != 1) {
    std::fputs("once: the random generator failed\n", stderr);
    std::abort();
  }
  guard_ = ForkGuard();
  used_ = 0;
}

}  // namespace once::internal
