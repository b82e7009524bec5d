// The blocks of a `Heap` that are too large for a span. They come from `operator new`.
//
// `malloc` would keep the pages of a freed block, and blocks of changing sizes would leave gaps as
// large as themselves. So a freed block's pages go back to the kernel. The last few blocks are kept
// whole, since making pages again costs more than filling them.

#ifndef ONCE_TABLE_LARGE_BLOCKS_H_
#define ONCE_TABLE_LARGE_BLOCKS_H_

#include <atomic>
#include <bit>
#include <cstddef>
#include <memory>

namespace once::internal {

// Safe from any thread.
class LargeBlocks {
 public:
  // Up to `kept_bytes` of freed blocks are kept.
  explicit LargeBlocks(std::size_t kept_bytes);

  // As in `Heap`.
  void* Allocate(std::size_t bytes);
  void Free(void* block, std::size_t bytes);
  // Keeps the block readable after `Free`.
  static std::shared_ptr<const void> Share(const void* block);
  static std::size_t Footprint(std::size_t bytes) { return Rounded(bytes) + kOverheadBytes; }

  // `Tidy` frees the oldest of the kept blocks, and `Purge` frees them all.
  void Tidy();
  void Purge();

  [[nodiscard]] std::size_t used_bytes() const { return used_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t resident_bytes() const;

 private:
  class Kept;
  template <typename T>
  struct Allocator;

  static constexpr std::size_t kOverheadBytes = 80;  // Of `malloc`, and of sharing.

  // Rounds up by at most a thirty-second, so that blocks of nearly one size can replace each other.
  static std::size_t Rounded(std::size_t bytes) {
    return ((bytes - 1) | (std::bit_floor(bytes) / 32 - 1)) + 1;
  }

  std::shared_ptr<Kept> kept_;  // A shared block may outlive this object.
  std::atomic<std::size_t> used_ = 0;
  std::size_t peak_ = 0;  // Of `used_`, since `malloc` was last trimmed.
};

}  // namespace once::internal

#endif  // ONCE_TABLE_LARGE_BLOCKS_H_
