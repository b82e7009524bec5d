#include "table/heap.h"

#include <sched.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <thread>

#include "base/types.h"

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

// An arena keeps a span open in each class, which may come to 4 MiB.
std::size_t ArenasFor(std::size_t limit_bytes) {
  constexpr std::size_t kLimitPerArena = 64 << 20;
  return std::min<std::size_t>(
      std::bit_ceil(std::thread::hardware_concurrency()),
      std::bit_floor(std::max<std::size_t>(limit_bytes / kLimitPerArena, 1)));
}

}  // namespace

Heap::Heap(std::size_t limit_bytes)
    : large_(std::min<std::size_t>(limit_bytes / 16, 128 << 20)), arenas_(ArenasFor(limit_bytes)) {}

inline void* Heap::Cut(std::size_t arena_number, std::size_t bytes) {
  const std::size_t size = Footprint(bytes);
  Arena& arena = arenas_[arena_number];
  arena.lock.Acquire();
  const ReleaseOnExit release(arena.lock);

  Class& sized = arena.classes[ClassOf(bytes)];
  if (sized.open == nullptr) [[unlikely]] {
    Link(sized.open, spans_.Take());
    sized.open->arena = arena_number;
    sized.size = size;
    ++sized.spans;
  }
  Span& span = *sized.open;
  std::byte* const block = span.freed != nullptr ? span.freed : span.data() + span.cut_bytes;
  ASAN_UNPOISON_MEMORY_REGION(block, size);
  if (span.freed != nullptr) {
    span.freed = Load<std::byte*>(block);
    __builtin_prefetch(span.freed, 1);
  } else {
    span.cut_bytes += size;
    // Taking a lock waits for earlier writes, so load the next block before anyone writes to it.
    for (std::size_t at = 0; at < std::min(size, kLargestStepped); at += 64) {
      __builtin_prefetch(block + size + at + 63, 1);
    }
  }
  span.block_bytes += size;
  ++sized.blocks;
  if (IsFull(span, size)) Unlink(sized.open, &span);
  return block;
}

void* Heap::Allocate(std::size_t bytes) {
  if (bytes > kLargestCut) return large_.Allocate(bytes);
  return Cut(static_cast<unsigned>(sched_getcpu()) & (arenas_.size() - 1), bytes);
}

void Heap::Free(void* block, std::size_t bytes) {
  if (bytes > kLargestCut) return large_.Free(block, bytes);
  Span& span = Spans::Of(block);
  Arena& arena = arenas_[span.arena];
  arena.lock.Acquire();
  Class& sized = arena.classes[ClassOf(bytes)];
  const std::size_t size = sized.size;
  ONCE_ASSERT(size == Footprint(bytes) && span.block_bytes >= size);
  if (IsFull(span, size)) Link(sized.open, &span);
  std::memcpy(block, static_cast<const void*>(&span.freed), sizeof span.freed);
  span.freed = static_cast<std::byte*>(block);
  ASAN_POISON_MEMORY_REGION(block, size);
  span.block_bytes -= size;
  --sized.blocks;
  // A class keeps its last span, or one box that comes and goes would take and give it each time.
  const bool spare = span.block_bytes == 0 && (sized.open != &span || span.next != nullptr);
  if (spare && !span.condemned) Unlink(sized.open, &span);
  sized.spans -= spare ? 1 : 0;
  arena.lock.Release();
  if (spare) spans_.Give(&span);
}

std::size_t Heap::Class::spare_spans() const {
  return spans == 0 ? 0 : spans - std::min(spans, blocks / (Span::kBytes / size) + 1);
}

Heap::Usage Heap::usage() {
  Usage usage{.block_bytes = large_.used_bytes()};
  for (Arena& arena : arenas_) {
    arena.lock.Acquire();
    for (const Class& sized : arena.classes) {
      usage.block_bytes += sized.blocks * sized.size;
      usage.gap_bytes += sized.spare_spans() * Span::kBytes;
    }
    arena.lock.Release();
  }
  return usage;
}

void Heap::CondemnSparseSpans() {
  for (Arena& arena : arenas_) {
    for (std::size_t number = 0; number < kClasses; ++number) {
      arena.lock.Acquire();
      Condemn(arena.classes[number]);
      arena.lock.Release();
    }
  }
}

void Heap::Condemn(Class& sized) {
  // How many spans to pick from each sixteenth of fullness, the emptiest first.
  std::array<std::size_t, 16> picks{};
  const auto picks_like = [&picks](const Span* span) -> std::size_t& {
    return picks[span->block_bytes * picks.size() / Span::kBytes];
  };
  std::size_t wanted = sized.spare_spans();
  if (wanted == 0) return;
  for (const Span* span = sized.open; span != nullptr; span = span->next) ++picks_like(span);
  for (std::size_t& count : picks) {
    count = std::min(count, wanted);
    wanted -= count;
  }
  for (Span* next = sized.open; next != nullptr;) {
    Span* const span = std::exchange(next, next->next);
    if (picks_like(span) == 0) continue;
    --picks_like(span);
    Unlink(sized.open, span);
    span->condemned = true;
    if (span->block_bytes != 0) continue;
    --sized.spans;
    spans_.Give(span);
  }
}

void* Heap::Move(void* block, std::size_t bytes) {
  void* const moved = std::memcpy(Cut(Spans::Of(block).arena, bytes), block, bytes);
  Free(block, bytes);
  return moved;
}

void Heap::Tidy(std::size_t spare_bytes) {
  large_.Tidy();
  spans_.Tidy(spare_bytes);
}

void Heap::Purge() {
  large_.Purge();
  spans_.Purge();
}

Spans::~Spans() {
  for (const Region& region : regions_) {
    ASAN_UNPOISON_MEMORY_REGION(region.data(), region.backed_bytes());
  }
}

Span* Spans::PopBare() {
  if (bare_.size == 0) {
    constexpr std::size_t kFirstBytes = 64 << 20;
    if (regions_.empty() || regions_.back().backed_bytes() == regions_.back().capacity()) {
      regions_.emplace_back(std::max(kFirstBytes, chunks_ * Span::kChunkBytes / 8));
    }
    Region& region = regions_.back();
    const std::size_t end = region.backed_bytes();
    region.Claim(end, end + Span::kChunkBytes);
    ++chunks_;
    void* const chunk = region.data() + end;
    for (std::size_t number = Span::kPerChunk - 1; number > 0; --number) {
      bare_.Push(new (static_cast<Span*>(chunk) + number) Span());
    }
  }
  ++resident_;
  return bare_.Pop();
}

Span* Spans::Take() {
  MutexLock lock(mutex_);
  ++taken_;
  const bool ready = ready_.size > 0;
  Span* const span = ready ? ready_.Pop() : PopBare();
  lock.unlock();
  if (!ready) Populate(span->data(), Span::kBytes);
  *span = {};
  return span;
}

void Spans::Give(Span* span) {
  const MutexLock lock(mutex_);
  ready_.Push(span);
}

void Spans::Tidy(std::size_t spare_bytes) {
  MutexLock lock(mutex_);
  const std::size_t taken = std::exchange(taken_, 0);
  demand_ = std::max(taken, demand_ * 7 / 8);
  // Ready spans lie idle for a moment when a burst stops, so near the limit they are kept to a
  // sixteenth of all spans.
  const std::size_t most = std::max(chunks_ * Span::kPerChunk / 16, spare_bytes / 2 / Span::kBytes);
  const std::size_t wanted = std::min(taken + taken / 2, most);
  for (std::size_t ready = ready_.size; ready < wanted; ++ready) {
    Span* const span = PopBare();
    lock.unlock();
    Populate(span->data(), Span::kBytes);
    lock.lock();
    ready_.Push(span);
  }
  // The surplus goes back an eighth at a time, in case it is wanted again.
  const std::size_t kept = std::min(2 * demand_, ready_.size);
  const std::size_t surplus = ready_.size - kept;
  lock.unlock();
  Retire((surplus + 7) / 8);
}

void Spans::Retire(std::size_t most) {
  MutexLock lock(mutex_);
  for (; most > 0 && ready_.size > 0; --most) {
    Span* const span = ready_.Pop();
    lock.unlock();
    Discard(span->data(), Span::kBytes);
    lock.lock();
    bare_.Push(span);
    --resident_;
  }
}

}  // namespace once::internal
