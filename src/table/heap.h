// Memory for a table's boxes, which it can count exactly and pack together again.
//
// With `malloc`, a new box costs mostly its share of a page fault, and a few survivors pin the
// pages of all that went. Here blocks of one size class are cut from a span, whose pages are all
// made in one call, and usually ahead of time by the thread that calls `Tidy`.

#ifndef ONCE_TABLE_HEAP_H_
#define ONCE_TABLE_HEAP_H_

#include <array>
#include <bit>
#include <cstddef>
#include <vector>

#include "base/out_of_memory.h"
#include "table/large_blocks.h"
#include "table/lock.h"
#include "table/spans.h"

namespace once::internal {

// Safe from any thread.
class Heap {
 public:
  // A larger block is one of the `LargeBlocks`.
  static constexpr std::size_t kLargestCut = Span::kBytes / 4;

  // What it keeps on hand for speed is in proportion to `limit_bytes`.
  explicit Heap(std::size_t limit_bytes);

  // Aligned to 16 bytes. Throws `std::bad_alloc`.
  void* Allocate(std::size_t bytes);
  // `bytes` is what was asked for. Never throws.
  void Free(void* block, std::size_t bytes);

  // The memory that a block takes: at most 16 bytes or an eighth more than it needs, or a quarter
  // more between 8 and 16 KiB.
  static std::size_t Footprint(std::size_t bytes) {
    if (bytes > kLargestStepped) [[unlikely]] {
      if (bytes > kLargestCut) return LargeBlocks::Footprint(bytes);
      return Span::kBytes / BlocksPerSpan(bytes) / 16 * 16;
    }
    const int shift = StepShift(bytes);
    return (((bytes - 1) >> shift) + 1) << shift;
  }

  struct Usage {
    std::size_t block_bytes = 0;
    std::size_t gap_bytes = 0;  // What packing the blocks together would free.
  };
  Usage usage();
  [[nodiscard]] std::size_t resident_bytes() const {
    return spans_.resident_bytes() + large_.resident_bytes();
  }

  // Packing takes two steps. The first picks the sparsest spans, as many as the gaps in the others
  // can take in, and cuts no more blocks from them. The caller then passes every block to the
  // second, which returns where the block now is. Each of those spans goes with its last block.
  void CondemnSparseSpans();
  void* Rescue(void* block, std::size_t bytes) {
    return bytes <= kLargestCut && Spans::Of(block).condemned ? Move(block, bytes) : block;
  }

  // The first keeps some free memory on hand and gives the rest back, and the second gives it all
  // back. One thread at a time calls these and packs.
  void Tidy();
  void Purge();

 private:
  // Up to this size, classes are 16 bytes apart up to 256, and then eight to each doubling. Above
  // it there is a class for each number of blocks that a span can hold, from 15 down to 4.
  static constexpr std::size_t kLargestStepped = 4096;
  static constexpr std::size_t kClasses = 60;

  static int StepShift(std::size_t bytes) {
    return static_cast<int>(std::bit_width((bytes - 1) | 255)) - 4;
  }
  static std::size_t BlocksPerSpan(std::size_t bytes) {
    return Span::kBytes / ((bytes + 15) & ~15);
  }
  static std::size_t ClassOf(std::size_t bytes) {
    if (bytes > kLargestStepped) [[unlikely]] {
      return kClasses + 3 - BlocksPerSpan(bytes);
    }
    const int shift = StepShift(bytes);
    return static_cast<std::size_t>(shift - 4) * 8 + ((bytes - 1) >> shift);
  }

  // The spans of one size class in one arena.
  struct Class {
    [[nodiscard]] std::size_t spare_spans() const;

    Span* open = nullptr;  // A list of those with room.
    std::size_t size = 0;  // Of a block.
    std::size_t spans = 0;
    std::size_t blocks = 0;
  };
  // Each CPU allocates from its own. The lock covers the spans that it has taken, too.
  struct alignas(64) Arena {
    Lock lock;
    std::array<Class, kClasses> classes;
  };

  void* Cut(std::size_t arena_number, std::size_t bytes);
  void* Move(void* block, std::size_t bytes);
  void Condemn(Class& sized);

  Spans spans_;
  LargeBlocks large_;
  std::vector<Arena> arenas_;
};

}  // namespace once::internal

#endif  // ONCE_TABLE_HEAP_H_
