// Functions of glibc that the linker replaces, for this library and what is linked into it.

#include <unistd.h>

#include <cstdint>
#include <cstdlib>

extern "C" {

// Nothing of this library or of its OpenSSL is destroyed at exit, since a JVM exits while its
// threads, and those of open stores, still run.
int __wrap___cxa_atexit(void (*)(void*), void*, void*) { return 0; }

// `std::random_device` refers to this, which alone would raise the glibc needed from 2.34 to 2.36.
std::uint32_t __wrap_arc4random() {
  std::uint32_t number = 0;
  if (getentropy(&number, sizeof number) != 0) std::abort();
  return number;
}

}  // extern "C"
