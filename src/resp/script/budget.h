// Stops a script that has used up its time, memory or stack.
//
// A hook checks the budget every few instructions. That is not enough alone:
//
//  - pcall and coroutines catch errors. So once a script is stopped, every instruction raises.
//  - No hook fires inside a library function. So each one that can run long, or call back without
//    running an instruction, is our own, and calls Spend or Check.
//  - One instruction can copy megabytes. So a large allocation brings the next check forward.
//  - One instruction can read megabytes. So the larger the largest string, the more checks.

#ifndef ONCE_RESP_SCRIPT_BUDGET_H_
#define ONCE_RESP_SCRIPT_BUDGET_H_

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <new>
#include <string>
#include <utility>

#include "resp/script/lua.h"
#include "resp/time_limit.h"

namespace once::resp::script {

// LuaJIT's allocator, behind lists of free blocks. Each run of a script makes and drops the same
// few sizes, so most small allocations take a handful of instructions, and large ones no new pages.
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
      // The freed block takes a vacant place, or else evicts the others in turn.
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

class Budget {
 public:
  // Takes over the hook, the allocator and the calls to C of `lua`, which must outlive it.
  explicit Budget(lua_State* lua);

  // `lua` may be a coroutine.
  static Budget& Of(lua_State* lua);

  // Like lua_pcall for a function without arguments and one result.
  // The limit on memory holds only in here.
  int Call(int message_handler, const TimeLimit& time_limit);

  // Whether the script must stop. If so, error() is the reply that says why.
  bool Exhausted();
  bool stopped() const { return starved_ || !error_.empty(); }
  // Whether an allocation has failed, in Lua or in C++. If so, every later script is stopped too,
  // and error() may be empty.
  bool starved() const { return starved_; }
  const std::string& error() const { return error_; }

  // Raises if the script must stop.
  void Check(lua_State* lua);
  // Calls Check once enough steps have been spent. A step is a few nanoseconds of work.
  void Spend(lua_State* lua, size_t steps) {
    steps_left_ -= static_cast<int64_t>(steps);
    if (steps_left_ < 0) Check(lua);
  }
  // Raises if `bytes`, which are held outside Lua, pass the limit on memory.
  void CheckRoom(lua_State* lua, size_t bytes);

  // Stops the script for a reason found elsewhere, as in "ran out of X". The first reason stands.
  void Stop(std::string_view reason);

  const TimeLimit& time_limit() const { return time_limit_; }
  size_t memory_bytes() const { return memory_bytes_; }

 private:
  static void* Allocate(void* self, void* block, size_t old_size, size_t new_size);
  // LuaJIT would turn std::bad_alloc into an error that the script could catch, and then go on from
  // half a command. So every function in C, and the hook, is called through this.
  static int CallC(lua_State* lua, lua_CFunction function);
  void Starve();
  int UsualHookInterval() const;
  void SetHookInterval(int instructions);
  void StopForMemory();

  lua_State* const lua_;
  Allocator allocator_;
  size_t memory_bytes_;
  size_t largest_block_bytes_ = 0;  // No string has been longer. Resized blocks do not count.
  int hook_interval_ = 0;
  int64_t steps_left_ = 0;
  bool in_call_ = false;
  bool starved_ = false;
  TimeLimit time_limit_{std::chrono::milliseconds::zero()};
  const char* stack_base_ = nullptr;
  std::string error_;
};

}  // namespace once::resp::script

#endif  // ONCE_RESP_SCRIPT_BUDGET_H_
