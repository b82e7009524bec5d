#include "store/random.h"

#include <openssl/rand.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "store/process.h"

namespace once::internal {
namespace {

// A call to OpenSSL costs as much as 7 KiB of its output.
struct Buffer {
  ForkGuard guard;
  std::size_t left = 0;
  std::array<Bits, 1024> bits;
};

}  // namespace

Bits RandomBits() {
  thread_local const std::unique_ptr<Buffer> kOwned = std::make_unique<Buffer>();
  Buffer& buffer = *kOwned;
  if (buffer.left == 0 || buffer.guard.forked()) [[unlikely]] {
    if (RAND_bytes(reinterpret_cast<unsigned char*>(buffer.bits.data()), sizeof buffer.bits) != 1) {
      std::fputs("once: the random generator failed\n", stderr);
      std::abort();
    }
    buffer.guard = ForkGuard();
    buffer.left = buffer.bits.size();
  }
  return buffer.bits[--buffer.left];
}

}  // namespace once::internal
