#include "resp/script/budget.h"

#include <algorithm>
#include <string>

#include "resp/script/limits.h"

namespace once::resp::script {
namespace {

constexpr int kInstructionsPerCheck = 64;
constexpr size_t kBytesReadPerCheck = 64 * kMiB;
constexpr int64_t kStepsPerCheck = 1024;
constexpr size_t kLargeAllocationBytes = size_t{64} << 10;
// LuaJIT cannot collect garbage inside an allocation, so there is room to reach the next check.
constexpr size_t kRefusedAboveBytes = 2 * kMaxMemoryBytes;

size_t BytesInUse(lua_State* lua) {
  return static_cast<size_t>(lua_gc(lua, LUA_GCCOUNT, 0)) * 1024 +
         static_cast<size_t>(lua_gc(lua, LUA_GCCOUNTB, 0));
}

}  // namespace

Budget::Budget(lua_State* lua) : lua_(lua), allocator_(lua), memory_bytes_(BytesInUse(lua)) {
  lua_setallocf(lua_, Allocate, this);
  Protect(lua_, [&] {
    lua_pushlightuserdata(lua_, reinterpret_cast<void*>(CallC));
    luaJIT_setmode(lua_, -1, LUAJIT_MODE_WRAPCFUNC | LUAJIT_MODE_ON);
  });
}

Budget& Budget::Of(lua_State* lua) {
  void* self = nullptr;
  lua_getallocf(lua, &self);
  return *static_cast<Budget*>(self);
}

int Budget::Call(int message_handler, const TimeLimit& time_limit) {
  error_.clear();
  time_limit_ = time_limit;
  stack_base_ = static_cast<const char*>(__builtin_frame_address(0));
  SetHookInterval(memory_bytes_ > kMaxMemoryBytes ? 1 : UsualHookInterval());
  in_call_ = true;
  const int status = lua_pcall(lua_, 0, 1, message_handler);
  in_call_ = false;
  return status;
}

bool Budget::Exhausted() {
  if (stopped()) return true;
  if (time_limit_.passed()) {
    Stop("ran past its time limit of " + std::to_string(time_limit_.allowed().count()) + " ms");
  } else if (static_cast<const char*>(__builtin_frame_address(0)) + kMaxStackBytes < stack_base_) {
    Stop("nested its calls too deeply");
  }
  return stopped();
}

void Budget::Check(lua_State* lua) {
  if (memory_bytes_ > kMaxMemoryBytes && !stopped()) {
    lua_gc(lua, LUA_GCCOLLECT, 0);
    if (memory_bytes_ > kMaxMemoryBytes) StopForMemory();
  }
  if (Exhausted()) {
    lua_pushnil(lua);
    RaiseTop(lua);
  }
  steps_left_ = kStepsPerCheck;
  SetHookInterval(UsualHookInterval());
}

void Budget::CheckRoom(lua_State* lua, size_t bytes) {
  if (bytes > kMaxMemoryBytes) StopForMemory();
  Spend(lua, 1);
}

void Budget::Stop(std::string_view reason) {
  if (stopped()) return;
  error_.append("ERR Script stopped and its writes undone: it ").append(reason);
  steps_left_ = 0;
  SetHookInterval(1);
}

void Budget::Starve() {
  starved_ = true;
  steps_left_ = 0;
  SetHookInterval(1);
}

int Budget::CallC(lua_State* lua, lua_CFunction function) {
  int results = 0;
  if (internal::WithinMemory([&] { results = function(lua); })) return results;
  Of(lua).Starve();
  lua_pushnil(lua);
  RaiseTop(lua);
}

void Budget::StopForMemory() {
  Stop("needed more than " + std::to_string(kMaxMemoryBytes / kMiB) + " MiB of memory");
}

void* Budget::Allocate(void* self, void* block, size_t old_size, size_t new_size) {
  Budget& budget = *static_cast<Budget*>(self);
  const size_t total = budget.memory_bytes_ - old_size + new_size;
  if (new_size > budget.largest_block_bytes_ && block == nullptr) [[unlikely]] {
    budget.largest_block_bytes_ = new_size;
  }
  if ((new_size >= kLargeAllocationBytes || total > kMaxMemoryBytes) && new_size > old_size &&
      budget.in_call_) [[unlikely]] {
    if (total > kRefusedAboveBytes) {
      if (!internal::WithinMemory([&] { budget.StopForMemory(); })) budget.Starve();
      return nullptr;
    }
    budget.steps_left_ = 0;
    budget.SetHookInterval(1);
  }
  void* const result = budget.allocator_.Resize(block, old_size, new_size);
  if (result != nullptr || new_size == 0) {
    budget.memory_bytes_ = total;
  } else {
    budget.Starve();
  }
  return result;
}

int Budget::UsualHookInterval() const {
  const size_t longest_string = std::min(largest_block_bytes_, memory_bytes_);
  if (longest_string <= kBytesReadPerCheck / kInstructionsPerCheck) return kInstructionsPerCheck;
  return std::max(1, static_cast<int>(kBytesReadPerCheck / longest_string));
}

// In LuaJIT one hook serves all coroutines, and it may be set at any moment.
void Budget::SetHookInterval(int instructions) {
  if (instructions == hook_interval_) return;
  hook_interval_ = instructions;
  const lua_Hook hook = [](lua_State* lua, lua_Debug*) {
    CallC(lua, [](lua_State* same) {
      Of(same).Check(same);
      return 0;
    });
  };
  lua_sethook(lua_, hook, LUA_MASKCOUNT, instructions);
}

}  // namespace once::resp::script
