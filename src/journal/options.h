#ifndef ONCE_JOURNAL_OPTIONS_H_
#define ONCE_JOURNAL_OPTIONS_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <thread>

#include "base/worker.h"

namespace once::journal {

using internal::ThreadStarter;
using internal::Worker;

struct Options {
  // Segments start small, so that a quiet store is small, and double as they are used up. Both are
  // multiples of the block size. A larger log record gets a segment of its own size.
  std::uint64_t min_segment_bytes = std::uint64_t{128} << 10;
  std::uint64_t max_segment_bytes = std::uint64_t{8} << 20;
  // Whether any room is kept for Room::kKept.
  bool keep_room = true;
  // Past this, Journal::congested asks callers to pause.
  std::uint64_t max_unsynced_bytes = std::uint64_t{4} << 20;
  // Groups overlap if a sync usually takes this long. Zero makes them overlap whenever they can.
  std::chrono::nanoseconds slow_sync = std::chrono::milliseconds(1);
  // One pause of a log that is being slowed: past Compaction::LimitLog, and on a full disk.
  std::function<void()> pause = [] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); };
  // Without it there are no threads, and the owner calls Journal::Prepare and Journal::Notify.
  ThreadStarter start_thread = nullptr;
  // Optional. Told how long each group took to write and sync, by one thread at a time.
  std::function<void(std::chrono::nanoseconds)> on_sync = nullptr;
};

}  // namespace once::journal

#endif  // ONCE_JOURNAL_OPTIONS_H_
