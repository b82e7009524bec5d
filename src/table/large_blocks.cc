#include "table/large_blocks.h"

#include <malloc.h>

#include <algorithm>
#include <new>
#include <span>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "base/mutex.h"
#include "table/region.h"

namespace once::internal {
namespace {

// Each block is owned by a shared pointer that is stored just before it. `Share` copies that.
using Owner = std::shared_ptr<const void>;

}  // namespace

// The freed blocks that are kept for reuse.
class LargeBlocks::Kept {
 public:
  explicit Kept(std::size_t most_bytes) : most_bytes_(most_bytes) {}
  ~Kept() { KeepAtMost(0, 0); }
  Kept(const Kept&) = delete;
  Kept& operator=(const Kept&) = delete;

  void* Take(std::size_t size) {
    MutexLock lock(mutex_);
    const auto found = std::ranges::find(blocks_.rbegin(), blocks_.rend(), size, &Block::size);
    if (found != blocks_.rend()) return Remove(found.base() - 1).data();
    lock.unlock();
    void* const memory = ::operator new(size);
    Populate(memory, size);
    return memory;
  }

  void Give(void* memory, std::size_t size) {
    const Block block(static_cast<std::byte*>(memory), size);
    MutexLock lock(mutex_);
    const bool keep = size <= most_bytes_ && blocks_.size() < kMostBlocks;
    if (keep) {
      ASAN_POISON_MEMORY_REGION(memory, size);
      blocks_.push_back(block);
      bytes_ += size;
    }
    lock.unlock();
    keep ? KeepAtMost(kMostBlocks - 1, most_bytes_) : Delete(block);
  }

  // Frees the oldest block, if more than this is kept. Returns whether it did.
  bool DropOneOver(std::size_t blocks, std::size_t bytes) {
    MutexLock lock(mutex_);
    if (blocks_.size() <= blocks && bytes_ <= bytes) return false;
    const Block block = Remove(blocks_.begin());
    lock.unlock();
    Delete(block);
    return true;
  }

  void KeepAtMost(std::size_t blocks, std::size_t bytes) {
    while (DropOneOver(blocks, bytes)) continue;
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_.load(std::memory_order_relaxed); }

 private:
  static constexpr std::size_t kMostBlocks = 64;
  using Block = std::span<std::byte>;
  using Blocks = absl::InlinedVector<Block, kMostBlocks>;

  static void Delete(Block block) {
    Discard(block.data(), block.size());
    ::operator delete(block.data());
  }

  Block Remove(Blocks::iterator at) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const Block block = *at;
    blocks_.erase(at);
    bytes_ -= block.size();
    ASAN_UNPOISON_MEMORY_REGION(block.data(), block.size());
    return block;
  }

  const std::size_t most_bytes_;
  Mutex mutex_;
  Blocks blocks_ ABSL_GUARDED_BY(mutex_);  // The oldest first.
  std::atomic<std::size_t> bytes_ = 0;
};

template <typename T>
struct LargeBlocks::Allocator {
  using value_type = T;

  explicit Allocator(std::shared_ptr<Kept> from) : kept(std::move(from)) {}
  template <typename Other>
  // NOLINTNEXTLINE(google-explicit-constructor): the standard asks for this conversion.
  Allocator(const Allocator<Other>& other) : kept(other.kept) {}

  T* allocate(std::size_t count) { return static_cast<T*>(kept->Take(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) { kept->Give(memory, count * sizeof(T)); }
  friend bool operator==(const Allocator&, const Allocator&) = default;

  std::shared_ptr<Kept> kept;
};

LargeBlocks::LargeBlocks(std::size_t kept_bytes) : kept_(std::make_shared<Kept>(kept_bytes)) {}

void* LargeBlocks::Allocate(std::size_t bytes) {
  struct alignas(Owner) alignas(16) Piece {
    std::byte bytes[sizeof(Owner)];
  };
  auto pieces = std::allocate_shared_for_overwrite<Piece[]>(Allocator<Piece>(kept_),
                                                            1 + Rounded(bytes) / sizeof(Piece));
  used_ += Footprint(bytes);
  void* const memory = pieces.get();
  return new (memory) Owner(std::move(pieces), memory) + 1;
}

void LargeBlocks::Free(void* block, std::size_t bytes) {
  used_ -= Footprint(bytes);
  // The pointer must leave the memory before it frees it.
  Owner(std::move(static_cast<Owner*>(block)[-1])).reset();
}

Owner LargeBlocks::Share(const void* block) { return static_cast<const Owner*>(block)[-1]; }

void LargeBlocks::Tidy() {
  kept_->DropOneOver(0, 0);
  // A freed block leaves behind the page at each of its ends, which only `malloc` can give back.
  constexpr std::size_t kWorthTrimming = 8 << 20;
  const std::size_t used = used_bytes();
  if (used + used / 4 + kWorthTrimming < peak_) {
    malloc_trim(0);
    peak_ = 0;
  }
  peak_ = std::max(peak_, used);
}

void LargeBlocks::Purge() {
  kept_->KeepAtMost(0, 0);
  Tidy();
}

std::size_t LargeBlocks::resident_bytes() const { return used_bytes() + kept_->bytes(); }

}  // namespace once::internal
