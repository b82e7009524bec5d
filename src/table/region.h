// One range of address space for all of a table's slots. It never moves, so a bucket's address
// can be worked out, and prefetched, without a lock.

#ifndef ONCE_TABLE_REGION_H_
#define ONCE_TABLE_REGION_H_

#include <cstddef>
#include <map>
#include <mutex>

namespace once::internal {

// Each user claims the region from its start up to some size. Memory backs the largest claim, in
// huge pages where the kernel has them. Safe from any thread. Throws `std::bad_alloc`.
class Region {
 public:
  Region();
  ~Region();
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;

  [[nodiscard]] std::byte* data() const { return data_; }

  // Replaces a claim; zero bytes is no claim. New memory reads as zeros.
  void Claim(std::size_t old_bytes, std::size_t new_bytes);

  // Returns unclaimed memory to the kernel.
  void Trim();

  [[nodiscard]] std::size_t backed_bytes() const;

 private:
  std::byte* data_;
  void* mapping_;
  std::size_t capacity_;

  mutable std::mutex mutex_;
  std::map<std::size_t, std::size_t> claims_;  // How many there are of each size.
  std::size_t backed_ = 0;
};

std::size_t PhysicalMemoryBytes();

}  // namespace once::internal

#endif  // ONCE_TABLE_REGION_H_
