// Memory for a table's boxes.
//
// With `malloc`, a new box costs mostly its share of a page fault. Here boxes of one size class
// are cut from a span, whose pages are all made in one call, and usually ahead of time by the
// thread that calls `Tidy`.

#ifndef ONCE_TABLE_HEAP_H_
#define ONCE_TABLE_HEAP_H_

#include <array>
#include <bit>
#include <cstddef>
#include <memory>
#include <vector>

#include "table/lock.h"
#include "table/spans.h"

namespace once::internal {

// Safe from any thread.
class Heap {
 public:
  // A larger block comes from `operator new`.
  static constexpr std::size_t kLargestCut = 4096;
  static constexpr std::size_t kLeastShared = 128 << 10;

  Heap();

  // Aligned to 16 bytes. Throws `std::bad_alloc`.
  void* Allocate(std::size_t bytes);
  // `bytes` is what was asked for.
  void Free(void* block, std::size_t bytes);

  // Keeps a block of at least `kLeastShared` bytes readable after `Free`.
  static std::shared_ptr<const void> Share(const void* block);

  // The memory that a block takes: at most 16 bytes, or an eighth, more than it needs.
  static std::size_t Footprint(std::size_t bytes) {
    if (bytes > kLargestCut) return bytes + kMallocHeaderBytes;
    const int shift = StepShift(bytes);
    return (((bytes - 1) >> shift) + 1) << shift;
  }

  // Of the spans that are in use. The one that each class is being cut from has no gaps.
  struct Usage {
    std::size_t block_bytes = 0;
    std::size_t gap_bytes = 0;
  };
  Usage usage();

  // Cuts no more blocks from the spans that are sparse. The caller then moves their blocks, each
  // span goes with its last, and under a seventh of the rest is gaps. One thread calls both.
  void CondemnSparseSpans();
  static bool IsCondemned(void* block, std::size_t bytes) {
    return bytes <= kLargestCut && Spans::Of(block).condemned;
  }

  // See `Spans`.
  void Tidy() { spans_.Tidy(); }

 private:
  static constexpr std::size_t kMallocHeaderBytes = 16;
  static constexpr std::size_t kClasses = 48;

  // Classes are 16 bytes apart up to 256, and then eight to each doubling.
  static int StepShift(std::size_t bytes) {
    return static_cast<int>(std::bit_width((bytes - 1) | 255)) - 4;
  }
  static std::size_t ClassOf(std::size_t bytes) {
    const int shift = StepShift(bytes);
    return static_cast<std::size_t>(shift - 4) * 8 + ((bytes - 1) >> shift);
  }

  // Each CPU allocates from its own. The lock covers the spans that it has taken, too.
  struct alignas(64) Arena {
    Lock lock;
    std::size_t spans = 0;
    std::size_t block_bytes = 0;
    std::array<Span*, kClasses> open{};  // For each class, a list of the spans with room.
  };

  Spans spans_;
  std::vector<Arena> arenas_;
};

}  // namespace once::internal

#endif  // ONCE_TABLE_HEAP_H_
