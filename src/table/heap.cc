#include "table/heap.h"

#include <sched.h>

#include <cstring>
#include <new>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "table/region.h"
#include "table/types.h"

namespace once::internal {
namespace {

void Link(Span*& list, Span* span) {
  span->previous = nullptr;
  span->next = list;
  if (list != nullptr) list->previous = span;
  list = span;
}

void Unlink(Span*& list, const Span* span) {
  (span->previous != nullptr ? span->previous->next : list) = span->next;
  if (span->next != nullptr) span->next->previous = span->previous;
}

bool IsFull(const Span& span, std::size_t block_bytes) {
  return span.freed == nullptr && span.cut_bytes + block_bytes > Span::kBytes;
}

// A block that can be shared owns itself, through the pointer that comes just before it.
using Owner = std::shared_ptr<const void>;

void* AllocateShared(std::size_t bytes) {
  void* const memory = ::operator new(sizeof(Owner) + bytes);
  Populate(memory, sizeof(Owner) + bytes);
  return new (memory) Owner(memory, [](void* last) { ::operator delete(last); }) + 1;
}

}  // namespace

Heap::Heap() : arenas_(std::bit_ceil(std::thread::hardware_concurrency())) {}

void* Heap::Allocate(std::size_t bytes) {
  if (bytes >= kLeastShared) return AllocateShared(bytes);
  if (bytes > kLargestCut) return ::operator new(bytes);
  const std::size_t size = Footprint(bytes);
  const std::size_t number = static_cast<unsigned>(sched_getcpu()) & (arenas_.size() - 1);
  Arena& arena = arenas_[number];
  arena.lock.Acquire();
  const absl::Cleanup release = [&arena] { arena.lock.Release(); };

  Span*& list = arena.open[ClassOf(bytes)];
  if (list == nullptr) [[unlikely]] {
    Link(list, spans_.Take());
    list->arena = number;
    ++arena.spans;
  }
  Span& span = *list;
  std::byte* const block = span.freed != nullptr ? span.freed : span.data() + span.cut_bytes;
  ASAN_UNPOISON_MEMORY_REGION(block, size);
  if (span.freed != nullptr) {
    span.freed = Load<std::byte*>(block);
    __builtin_prefetch(span.freed, 1);
  } else {
    span.cut_bytes += size;
    // A lock waits for earlier writes, so the next block should be in cache before it is written.
    for (std::size_t at = size; at < 2 * size; at += 64) __builtin_prefetch(block + at + 63, 1);
  }
  span.block_bytes += size;
  arena.block_bytes += size;
  if (IsFull(span, size)) Unlink(list, &span);
  return block;
}

Owner Heap::Share(const void* block) { return static_cast<const Owner*>(block)[-1]; }

void Heap::Free(void* block, std::size_t bytes) {
  // The pointer must leave the memory before it frees it.
  if (bytes >= kLeastShared) return Owner(std::move(static_cast<Owner*>(block)[-1])).reset();
  if (bytes > kLargestCut) return ::operator delete(block);
  Span& span = Spans::Of(block);
  Arena& arena = arenas_[span.arena];
  arena.lock.Acquire();
  Span*& list = arena.open[ClassOf(bytes)];
  const std::size_t size = Footprint(bytes);
  if (IsFull(span, size)) Link(list, &span);
  std::memcpy(block, static_cast<const void*>(&span.freed), sizeof span.freed);
  span.freed = static_cast<std::byte*>(block);
  ASAN_POISON_MEMORY_REGION(block, size);
  span.block_bytes -= size;
  arena.block_bytes -= size;
  // A class keeps its last span, or one box that comes and goes would take and give it each time.
  const bool spare = span.block_bytes == 0 && (list != &span || span.next != nullptr);
  if (spare && !span.condemned) Unlink(list, &span);
  arena.spans -= spare ? 1 : 0;
  arena.lock.Release();
  if (spare) spans_.Give(&span);
}

Heap::Usage Heap::usage() {
  Usage usage;
  for (Arena& arena : arenas_) {
    arena.lock.Acquire();
    usage.block_bytes += arena.block_bytes;
    usage.gap_bytes += arena.spans * Span::kBytes - arena.block_bytes;
    for (const Span* const first : arena.open) {
      if (first != nullptr) usage.gap_bytes -= Span::kBytes - first->block_bytes;
    }
    arena.lock.Release();
  }
  return usage;
}

void Heap::CondemnSparseSpans() {
  for (Arena& arena : arenas_) {
    for (Span*& list : arena.open) {
      arena.lock.Acquire();
      for (Span* next = list != nullptr ? list->next : nullptr; next != nullptr;) {
        Span* const span = std::exchange(next, next->next);
        if (span->block_bytes >= Span::kBytes / 8 * 7) continue;
        Unlink(list, span);
        span->condemned = true;
        if (span->block_bytes != 0) continue;
        --arena.spans;
        spans_.Give(span);
      }
      arena.lock.Release();
    }
  }
}

}  // namespace once::internal
