#include "table/spans.h"

#include <algorithm>
#include <new>
#include <utility>

namespace once::internal {

void Spans::Stack::Push(Span* span) {
  span->next = std::exchange(top, span);
  ++size;
}

Span* Spans::Stack::Pop() {
  --size;
  return std::exchange(top, top->next);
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
  std::unique_lock lock(mutex_);
  ++taken_;
  const bool ready = ready_.size > 0;
  Span* const span = ready ? ready_.Pop() : PopBare();
  lock.unlock();
  if (!ready) Populate(span->data(), Span::kBytes);
  *span = {};
  return span;
}

void Spans::Give(Span* span) {
  const std::lock_guard lock(mutex_);
  ready_.Push(span);
}

void Spans::Tidy() {
  std::unique_lock lock(mutex_);
  const std::size_t taken = std::exchange(taken_, 0);
  demand_ = std::max(taken, demand_ * 7 / 8);
  // A burst that stops leaves these idle for a moment, so they stay a small part of the whole.
  const std::size_t wanted = std::min(taken + taken / 2, chunks_ * Span::kPerChunk / 16);
  for (std::size_t ready = ready_.size; ready < wanted; ++ready) {
    Span* const span = PopBare();
    lock.unlock();
    Populate(span->data(), Span::kBytes);
    lock.lock();
    ready_.Push(span);
  }
  // An eighth at a time, in case it is wanted again.
  const std::size_t kept = std::min(2 * demand_, ready_.size);
  const std::size_t surplus = ready_.size - kept;
  lock.unlock();
  Retire((surplus + 7) / 8);
}

void Spans::Retire(std::size_t most) {
  std::unique_lock lock(mutex_);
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
