// The 64 KiB pieces of memory that a `Heap` cuts up: getting them from the kernel, keeping enough
// of them ready, and giving the rest back.

#ifndef ONCE_TABLE_SPANS_H_
#define ONCE_TABLE_SPANS_H_

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>

#include "absl/base/config.h"
#include "table/region.h"

#ifdef ABSL_HAVE_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif

namespace once::internal {

// Describes a span. Its members are the taker's to use, and start at zero.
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
  bool condemned = false;
};

// Safe from any thread.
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
  void Tidy();
  // Gives the memory of all the ready spans back.
  void Purge() { Retire(SIZE_MAX); }

  // Of the spans that are taken or ready.
  [[nodiscard]] std::size_t resident_bytes() const {
    return resident_.load(std::memory_order_relaxed) * Span::kBytes;
  }

 private:
  struct Stack {
    void Push(Span* span);
    Span* Pop();

    Span* top = nullptr;
    std::size_t size = 0;
  };

  Span* PopBare();
  void Retire(std::size_t most);

  std::mutex mutex_;
  std::deque<Region> regions_;  // Each an eighth as large as all before it.
  std::atomic<std::size_t> resident_ = 0;
  std::size_t chunks_ = 0;
  Stack ready_;
  Stack bare_;              // No memory backs these.
  std::size_t taken_ = 0;   // Since the last `Tidy`.
  std::size_t demand_ = 0;  // The most of those, fading with time.
};

}  // namespace once::internal

#endif  // ONCE_TABLE_SPANS_H_
