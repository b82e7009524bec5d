#include "table/region.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <new>

namespace once::internal {
namespace {

constexpr std::size_t kHugePage = Region::kStepBytes;

// The headers of Linux 5.10 lack these two, and its kernel declines them, which costs only speed.
constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, from 5.14.
constexpr int kCollapse = 25;       // MADV_COLLAPSE, from 6.1.

std::size_t RoundUp(std::size_t bytes) { return (bytes + kHugePage - 1) / kHugePage * kHugePage; }

}  // namespace

void Populate(void* address, std::size_t bytes) {
  const std::size_t into_page = std::bit_cast<std::uintptr_t>(address) % getpagesize();
  madvise(static_cast<std::byte*>(address) - into_page, bytes + into_page, kPopulateWrite);
}

void Discard(void* address, std::size_t bytes) {
  const std::size_t page = getpagesize();
  if (std::align(page, page, address, bytes)) madvise(address, bytes / page * page, MADV_DONTNEED);
}

Region::Region(std::size_t capacity) : capacity_(RoundUp(capacity)), huge_(kHugePage) {
  mapping_ = mmap(nullptr, capacity_ + kHugePage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping_ == MAP_FAILED) throw std::bad_alloc();
  const auto address = reinterpret_cast<std::uintptr_t>(mapping_);
  data_ = static_cast<std::byte*>(mapping_) + (RoundUp(address) - address);
  // Every `madvise` here is only advice. A forked child has no use for a copy.
  madvise(data_, capacity_, MADV_NOHUGEPAGE);
  madvise(data_, capacity_, MADV_DONTFORK);
}

Region::~Region() { munmap(mapping_, capacity_ + kHugePage); }

void Region::Claim(std::size_t old_bytes, std::size_t new_bytes) {
  old_bytes = RoundUp(old_bytes);
  new_bytes = RoundUp(new_bytes);
  if (old_bytes == new_bytes) return;
  const MutexLock lock(mutex_);
  if (new_bytes > backed_) {
    if (new_bytes > capacity_ ||
        mprotect(data_ + backed_, new_bytes - backed_, PROT_READ | PROT_WRITE) != 0) {
      throw std::bad_alloc();
    }
    backed_ = new_bytes;
  }
  if (new_bytes != 0) ++claims_[new_bytes];
  if (old_bytes != 0 && --claims_[old_bytes] == 0) claims_.erase(old_bytes);
}

// Frees only one page, so that a growing shard never waits long for the mutex.
bool Region::TrimPage() {
  const MutexLock lock(mutex_);
  if (backed_ == claims_.rbegin()->first) return false;
  backed_ -= kHugePage;
  huge_ = std::min(huge_, backed_bytes());
  madvise(data_ + backed_, kHugePage, MADV_NOHUGEPAGE);
  Discard(data_ + backed_, kHugePage);
  return true;
}

void Region::Prepare(std::size_t bytes) {
  bytes = std::min(bytes, capacity_);
  Claim(prepared_, bytes);
  prepared_ = bytes;
  while (TrimPage()) continue;
  // The first 2 MiB keep small pages, so that a small table takes little memory.
  for (const std::size_t end = backed_bytes(); huge_ < end; huge_ += kHugePage) {
    for (const int advice : {MADV_HUGEPAGE, kPopulateWrite, kCollapse}) {
      madvise(data_ + huge_, kHugePage, advice);
    }
  }
}

}  // namespace once::internal
