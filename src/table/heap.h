// Memory for a table's boxes, which it can count exactly and pack together again.
//
// With `malloc`, a new box costs mostly its share of a page fault, and a few survivors pin the
// pages of all that went. Here blocks of one size class are cut from a span, whose pages are all
// made in one call, and usually ahead of time by the thread that calls `Tidy`.

#ifndef ONCE_TABLE_HEAP_H_
#define ONCE_TABLE_HEAP_H_

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "base/mutex.h"
#include "base/out_of_memory.h"
#include "table/large_blocks.h"
#include "table/lock.h"
#include "table/region.h"

namespace once::internal {

// Describes a span, a 64 KiB piece of memory that is cut into blocks of one size. The members start
// at zero, and the lock of the arena that took the span guards them.
struct alignas(64) Span {
  static constexpr std::size_t kBytes = 64 << 10;  // Whole pages, of any size that Linux uses.
  // Spans come in aligned chunks. The first of each holds the descriptions of all, which would
  // otherwise compete for the same few sets of the cache.
  static constexpr std::size_t kChunkBytes = Region::kStepBytes;
  static constexpr std::size_t kPerChunk = kChunkBytes / kBytes;

  [[nodiscard]] std::byte* data() {
    const std::size_t number = std::bit_cast<std::uintptr_t>(this) / sizeof(Span) % kPerChunk;
    return reinterpret_cast<std::byte*>(this - number) + number * kBytes;
  }

  Span* previous = nullptr;
  Span* next = nullptr;
  std::byte* freed = nullptr;  // A list, through the first bytes of each block.
  std::size_t cut_bytes = 0;
  std::size_t block_bytes = 0;  // In use.
  std::size_t arena = 0;
  bool condemned = false;  // Packing is moving its blocks out.
};

// Gets spans from the kernel, keeps enough of them ready, and gives the rest back. Safe from any
// thread.
class Spans {
 public:
  Spans() = default;
  ~Spans();
  Spans(const Spans&) = delete;
  Spans& operator=(const Spans&) = delete;

  // The span that `address` is in.
  static Span& Of(void* address) {
    const std::size_t offset = std::bit_cast<std::uintptr_t>(address) % Span::kChunkBytes;
    return reinterpret_cast<Span*>(static_cast<std::byte*>(address) -
                                   offset)[offset / Span::kBytes];
  }

  // Throws `std::bad_alloc`.
  Span* Take();
  void Give(Span* span);

  // Readies about as many spans as were lately taken between two calls, and gives the memory of a
  // surplus back to the kernel. One thread at a time. Throws `std::bad_alloc`.
  void Tidy(std::size_t spare_bytes);
  // Gives the memory of all the ready spans back.
  void Purge() { Retire(SIZE_MAX); }

  // Of the spans that are taken or ready.
  [[nodiscard]] std::size_t resident_bytes() const {
    return resident_.load(std::memory_order_relaxed) * Span::kBytes;
  }

 private:
  struct Stack {
    void Push(Span* span) {
      span->next = std::exchange(top, span);
      ++size;
    }
    Span* Pop() {
      --size;
      return std::exchange(top, top->next);
    }

    Span* top = nullptr;
    std::size_t size = 0;
  };

  Span* PopBare() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Retire(std::size_t most);

  Mutex mutex_;
  std::deque<Region> regions_ ABSL_GUARDED_BY(mutex_);  // Each adds an eighth to the total.
  std::atomic<std::size_t> resident_ = 0;
  std::size_t chunks_ ABSL_GUARDED_BY(mutex_) = 0;
  Stack ready_ ABSL_GUARDED_BY(mutex_);
  Stack bare_ ABSL_GUARDED_BY(mutex_);              // No memory backs these.
  std::size_t taken_ ABSL_GUARDED_BY(mutex_) = 0;   // Since the last `Tidy`.
  std::size_t demand_ ABSL_GUARDED_BY(mutex_) = 0;  // The peak of `taken_`, fading with time.
};

// Safe from any thread.
class Heap {
 public:
  // A larger block is one of the `LargeBlocks`.
  static constexpr std::size_t kLargestCut = Span::kBytes / 4;

  // The free memory that the heap keeps for speed is in proportion to `limit_bytes`.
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

  // Packing takes two steps. `CondemnSparseSpans` stops allocating from the sparsest spans, as many
  // as the gaps in the others can take in. The caller then passes every block to `Rescue`, which
  // moves it out of a condemned span and returns its address. Such a span is freed once empty.
  void CondemnSparseSpans();
  void* Rescue(void* block, std::size_t bytes) {
    return bytes <= kLargestCut && Spans::Of(block).condemned ? Move(block, bytes) : block;
  }

  // `Tidy` keeps some free memory on hand and gives the rest to the kernel. `Purge` gives it all.
  // `spare_bytes` is how far resident memory is below the limit. Only one thread at a time may
  // tidy, purge or pack.
  void Tidy(std::size_t spare_bytes = 0);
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
  // Each CPU allocates from its own arena. The lock also guards the arena's spans.
  struct alignas(64) Arena {
    Lock lock;
    std::array<Class, kClasses> classes ABSL_GUARDED_BY(lock);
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
