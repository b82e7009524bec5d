// Decides from the times of recent syncs whether several should be under way at once.
//
// With one at a time, a call waits for the rest of the present sync and then for its own. A cloud
// disk is slow but takes several at once, so there a call need wait for little more than its own.
// On a fast disk the extra syncs cost more CPU time than they save, and on a disk that queues them
// they make every call slower.

#ifndef ONCE_JOURNAL_OVERLAP_H_
#define ONCE_JOURNAL_OVERLAP_H_

#include <chrono>
#include <cstdint>

namespace once::journal {

class Overlap {
 public:
  using Duration = std::chrono::nanoseconds;

  // See Options::slow_sync.
  explicit Overlap(Duration slow_sync) : slow_sync_(slow_sync) {}

  // A group of this size was written and synced. It began `alone` if no other was under way.
  void Note(std::uint64_t group_bytes, Duration took, bool alone);

  bool pays() const;
  // The least time from the start of one sync to the start of one that overlaps it.
  Duration spacing() const;

 private:
  static constexpr std::uint64_t kShortestPause = 256;

  const Duration slow_sync_;
  // Running medians, of the syncs that began alone and of the others.
  Duration alone_ = std::chrono::microseconds(200);
  Duration crowded_ = alone_;
  // After overlapping has made syncs slower, it stops for a number of syncs.
  std::uint64_t pause_left_ = 0;
  std::uint64_t next_pause_ = kShortestPause;
};

}  // namespace once::journal

#endif  // ONCE_JOURNAL_OVERLAP_H_
