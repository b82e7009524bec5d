// Loading memory ahead of a write to it.

#ifndef ONCE_BASE_PREFETCH_H_
#define ONCE_BASE_PREFETCH_H_

namespace once::internal {

// Takes the object's first cache line away from other cores, so that the write need not wait for
// them a second time. The object need not be in mapped memory.
[[gnu::always_inline]] inline void PrefetchToWrite(const auto& object) {
#if defined(__x86_64__)
  // The builtin prefetches only for reading, unless the whole build targets a newer processor.
  asm volatile("prefetchw (%0)" : : "r"(&object));
#else
  __builtin_prefetch(&object, 1);
#endif
}

}  // namespace once::internal

#endif  // ONCE_BASE_PREFETCH_H_
