// LuaJIT's allocator, behind lists of small free blocks. Each run of a script makes and drops the
// same few sizes, so most allocations take a handful of instructions.

#ifndef ONCE_RESP_SCRIPT_ALLOCATOR_H_
#define ONCE_RESP_SCRIPT_ALLOCATOR_H_

#include <array>
#include <cstddef>
#include <new>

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
    return resize_(arena_, block, old_size, new_size);
  }

 private:
  static constexpr size_t kMaxFreeBytes = size_t{1} << 20;

  struct Block {
    Block* next;
  };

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
};

}  // namespace once::resp::script

#endif  // ONCE_RESP_SCRIPT_ALLOCATOR_H_
