#include "table/region.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <new>

namespace once::internal {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

std::size_t RoundUp(std::size_t bytes) { return (bytes + kHugePage - 1) / kHugePage * kHugePage; }

}  // namespace

std::size_t PhysicalMemoryBytes() {
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

Region::Region() : capacity_(RoundUp(PhysicalMemoryBytes())) {
  mapping_ = mmap(nullptr, capacity_ + kHugePage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping_ == MAP_FAILED) throw std::bad_alloc();
  const auto address = reinterpret_cast<std::uintptr_t>(mapping_);
  data_ = static_cast<std::byte*>(mapping_) + (RoundUp(address) - address);
  // Both are advice. A small table keeps small pages, and a forked child has no use for a copy.
  madvise(data_ + kHugePage, capacity_ - kHugePage, MADV_HUGEPAGE);
  madvise(data_, capacity_, MADV_DONTFORK);
}

Region::~Region() { munmap(mapping_, capacity_ + kHugePage); }

void Region::Claim(std::size_t old_bytes, std::size_t new_bytes) {
  old_bytes = RoundUp(old_bytes);
  new_bytes = RoundUp(new_bytes);
  if (old_bytes == new_bytes) return;
  const std::lock_guard lock(mutex_);
  if (new_bytes > backed_) {
    if (new_bytes > capacity_ ||
        mprotect(data_ + backed_, new_bytes - backed_, PROT_READ | PROT_WRITE) != 0) {
      throw std::bad_alloc();
    }
    backed_ = new_bytes;
  }
  ++claims_[new_bytes];
  if (old_bytes != 0 && --claims_[old_bytes] == 0) claims_.erase(old_bytes);
}

void Region::Trim() {
  // A page at a time, so that a growing shard never waits long for the mutex.
  while (true) {
    const std::lock_guard lock(mutex_);
    if (claims_.empty() || backed_ == claims_.rbegin()->first) return;
    backed_ -= kHugePage;
    madvise(data_ + backed_, kHugePage, MADV_DONTNEED);
  }
}

std::size_t Region::backed_bytes() const {
  const std::lock_guard lock(mutex_);
  return backed_;
}

}  // namespace once::internal
