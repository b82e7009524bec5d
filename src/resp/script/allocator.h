// LuaJIT's allocator, behind lists of free blocks. Each run of a script makes and drops the same
// few sizes, so most small allocations take a handful of instructions, and large ones no new pages.

#ifndef ONCE_RESP_SCRIPT_ALLOCATOR_H_
#define ONCE_RESP_SCRIPT_ALLOCATOR_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <new>
#include <utility>

#include "resp/script/lua.h"

namespace once::resp::script {

class Allocator {
 public:
  // The caller points the allocations of `lua`, which must outlive this, at Resize.
  explicit Allocator(lua_State* lua) : lua_(lua), resize_(lua_getallocf(lua, &arena_)) {}
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;

  // LuaJIT gives its arena back to the system only if it closes with its own allocator.
  ~Allocator() {
    for (size_t size = 0; size < free_.size(); ++size) {
      while (free_[size] != nullptr) resize_(arena_, Take(size), size, 0);
    }
    for (const Large& large : large_) resize_(arena_, large.block, large.size, 0);
    lua_setallocf(lua_, resize_, arena_);
  }

  // As lua_Alloc.
  void* Resize(void* block, size_t old_size, size_t new_size) {
    if (block == nullptr && new_size < free_.size() && free_[new_size] != nullptr) {
      return Take(new_size);
    }
    if (new_size == 0 && old_size >= sizeof(Block) && old_size < free_.size() &&
        free_bytes_ < kMaxFreeBytes) {
      free_[old_size] = new (block) Block{free_[old_size]};
      free_bytes_ += old_size;
      return nullptr;
    }
    if (std::max(old_size, new_size) >= kLargeBytes) [[unlikely]] {
      return ResizeLarge(block, Rounded(old_size), Rounded(new_size));
    }
    return resize_(arena_, block, old_size, new_size);
  }

 private:
  static constexpr size_t kMaxFreeBytes = size_t{1} << 20;
  // From this size on, LuaJIT maps each block afresh, and the page faults outweigh a copy into it.
  static constexpr size_t kLargeBytes = size_t{128} << 10;
  static constexpr size_t kMaxKeptBytes = size_t{2} << 20;

  struct Block {
    Block* next;
  };

  struct Large {
    void* block = nullptr;
    size_t size = 0;
  };

  // So that large blocks of about the same size can stand in for each other.
  static size_t Rounded(size_t size) {
    if (size < kLargeBytes || size > kMaxKeptBytes) return size;
    return (size + kLargeBytes - 1) / kLargeBytes * kLargeBytes;
  }

  void* ResizeLarge(void* block, size_t old_size, size_t new_size) {
    if (block == nullptr) {
      const auto kept = std::ranges::find(large_, new_size, &Large::size);
      if (kept != large_.end()) return std::exchange(*kept, {}).block;
    } else if (new_size == 0 && old_size <= kMaxKeptBytes) {
      // It takes a vacant place, or else the places in turn.
      auto place = std::ranges::find(large_, nullptr, &Large::block);
      if (place == large_.end()) place = large_.begin() + evictions_++ % large_.size();
      const Large evicted = std::exchange(*place, {block, old_size});
      return resize_(arena_, evicted.block, evicted.size, 0);
    }
    return resize_(arena_, block, old_size, new_size);
  }

  void* Take(size_t size) {
    free_bytes_ -= size;
    Block* const block = free_[size];
    free_[size] = block->next;
    return block;
  }

  lua_State* const lua_;
  void* arena_ = nullptr;
  const lua_Alloc resize_;
  std::array<Block*, 160> free_ = {};  // By exact size.
  size_t free_bytes_ = 0;
  std::array<Large, 4> large_;
  size_t evictions_ = 0;
};

}  // namespace once::resp::script

#endif  // ONCE_RESP_SCRIPT_ALLOCATOR_H_
