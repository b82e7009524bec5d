// One range of address space that grows and shrinks at its end. It never moves, so an address
// in it can be worked out, and prefetched, without a lock.

#ifndef ONCE_TABLE_REGION_H_
#define ONCE_TABLE_REGION_H_

#include <atomic>
#include <cstddef>
#include <map>

#include "absl/base/config.h"
#include "base/mutex.h"

#ifdef ABSL_HAVE_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif

namespace once::internal {

// Each user claims the region from its start up to some size. Memory backs the largest claim.
// Safe from any thread. Throws `std::bad_alloc`.
class Region {
 public:
  // Its address and its sizes are multiples of this, which is a huge page.
  static constexpr std::size_t kStepBytes = 2 << 20;

  explicit Region(std::size_t capacity);
  ~Region();
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

  // Replaces a claim; zero bytes is no claim. New memory reads as zeros.
  void Claim(std::size_t old_bytes, std::size_t new_bytes);

  // Claims `bytes` ahead of need, returns unclaimed memory to the kernel, and backs the rest with
  // huge pages. Clearing a huge page can take milliseconds, so a user that touches memory before
  // this call gets small pages. Only one thread at a time may call it.
  void Prepare(std::size_t bytes);

  [[nodiscard]] std::size_t backed_bytes() const { return backed_.load(std::memory_order_relaxed); }

 private:
  bool TrimPage();

  std::byte* data_;
  void* mapping_;
  std::size_t capacity_;
  std::size_t prepared_ = 0;
  std::size_t huge_;  // The end of the huge pages.

  Mutex mutex_;
  std::map<std::size_t, std::size_t> claims_ ABSL_GUARDED_BY(mutex_);  // Counts, by size.
  std::atomic<std::size_t> backed_ = 0;
};

// Makes the pages of a range in one call, which costs half as much as a fault for each.
void Populate(void* address, std::size_t bytes);
// Gives the kernel back the pages that lie wholly in a range. They read as zeros afterwards.
void Discard(void* address, std::size_t bytes);

}  // namespace once::internal

#endif  // ONCE_TABLE_REGION_H_
